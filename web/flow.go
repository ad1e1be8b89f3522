package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/web/site"
)

var stepPaths = map[auth.Step]string{
	auth.StepVerify:        "/login/verify",
	auth.StepDetails:       "/setup",
	auth.StepPhone:         "/setup/phone",
	auth.StepFactor:        "/setup/factor",
	auth.StepRecoveryCodes: "/setup/recovery-codes",
	auth.StepNewPassword:   "/reset/password",
	auth.StepUndo:          "/undo/review",
	auth.StepRecover:       "/recover/start",
}

// goToStep redirects to the page that a flow waits on, or to where it leads when done.
func goToStep(r *site.Request, f *auth.Flow) error {
	switch {
	case f.Step != auth.Done:
		return r.Go(r.Page.Carry(stepPaths[f.Step]))
	case f.Purpose == auth.Confirming || f.Draft.Move.Begun:
		return r.GoDone("/account", "saved")
	case f.Purpose == auth.Adding:
		return r.GoDone("/account", "added")
	case f.Purpose == auth.Undoing:
		return goOnOr(r, "/login?done=unfrozen")
	}
	return r.GoOn()
}

// goOnOr leads someone who is signed in on to where they were heading, and anyone else to path.
func goOnOr(r *site.Request, path string) error {
	signedIn, err := r.HasSession()
	switch {
	case err != nil:
		return err
	case signedIn:
		return r.GoOn()
	}
	return r.Go(r.Page.Carry(path))
}

// proceed follows an operation that may have sent a text: on to the flow's page, or,
// if the text was refused, to the code page with the reason.
func (p pages) proceed(r *site.Request, f *auth.Flow, err error) error {
	switch {
	case err == nil:
		return goToStep(r, f)
	case f != nil && f.Step == auth.StepVerify:
		return p.verifyAgain(r, f, err, true)
	}
	return err
}

// inFlow catches up with another tab that has moved the flow on, or finished it.
func (p pages) inFlow(h site.Handler) site.Handler {
	return func(r *site.Request) error {
		err := h(r)
		if err == nil || problem.Of(err) != auth.ErrNoFlow {
			return err
		}
		return p.catchUp(r)
	}
}

func (p pages) catchUp(r *site.Request) error {
	f, err := p.auth.Flow(r.Ctx(), r.Browser)
	if err == nil {
		return goToStep(r, f)
	}
	if !errors.Is(err, auth.ErrNoFlow) {
		return err
	}
	signedIn, err := r.HasSession()
	switch {
	case err != nil:
		return err
	case signedIn:
		return r.GoOn()
	case r.Request().Method == http.MethodPost:
		return auth.ErrNoFlow
	}
	return r.Go(r.Page.Carry("/login"))
}

// stepPage makes the page of a flow's step.
type stepPage func(*site.Request, *auth.Flow) (templ.Component, error)

func (p pages) showStep(step auth.Step, page stepPage) site.Handler {
	return p.inFlow(func(r *site.Request) error {
		shown, err := p.pageOfStep(r, step, page)
		if err != nil {
			return err
		}
		return r.Show(http.StatusOK, shown)
	})
}

func (p pages) pageOfStep(r *site.Request, step auth.Step, page stepPage) (templ.Component, error) {
	f, err := p.auth.Flow(r.Ctx(), r.Browser, step)
	if err != nil {
		return nil, err
	}
	keepLanguage(r, f)
	return page(r, f)
}

// keepLanguage shows a step to someone who is signed in in their account's language.
// An undo stays in the browser's, since an intruder may have chosen the account's,
// and a stranger's page looks up no session, so that refusing one stays cheap.
func keepLanguage(r *site.Request, f *auth.Flow) {
	mayBeSignedIn := f.Purpose == auth.Adding || f.Visitor.Lane != limits.Stranger
	if mayBeSignedIn && f.Purpose != auth.Undoing {
		_ = r.LoadSession() // without one, the browser's language stands
	}
}

// stepResult follows a step's form: on to the next step, or back to this one with the problem.
func (p pages) stepResult(
	r *site.Request, f *auth.Flow, err error, step auth.Step, page stepPage, fields site.Fields,
) error {
	if err == nil || f != nil && f.Step == auth.StepVerify {
		return p.proceed(r, f, err)
	}
	shown, pageErr := p.pageOfStep(r, step, page)
	if pageErr != nil {
		return errors.Join(pageErr, err)
	}
	return r.Again(err, fields, shown)
}

// abandon is "cancel".
func (p pages) abandon(r *site.Request) error {
	if err := p.auth.Abandon(r.Ctx(), r.Browser); err != nil {
		return err
	}
	return goOnOr(r, "/login")
}
