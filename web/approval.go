package web

import (
	"errors"
	"net/http"
	"net/url"

	"holdfast/auth"
	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) approvalRoutes() []site.Route {
	const path = auth.ApprovalPath + ":id"
	return []site.Route{
		site.Get(path, onApproval(p.showApproval)),
		site.Post(path, site.StoresSends, site.BySession, onApproval(p.approveWithCode)),
		site.Post(path+"/text", site.StoresSends, site.BySession, onApproval(p.textApprovalCode)),
		site.Post(path+"/method", site.StoresSends, site.BySession, onApproval(p.chooseApprovalFactor)),
		site.Ask(path+"/passkey/options", onApproval(p.promptApprovalPasskey)),
		site.Post(path+"/passkey", site.Stores, site.BySession, onApproval(p.approveWithPasskey)),
		// Each of these works once for an approval, and an intruder must not be able to spend them.
		site.Post(path+"/decline", site.Stores, site.Waived, onApproval(p.declineApproval)),
		site.Post(path+"/report", site.Stores, site.Waived, onApproval(p.reportApproval)),
	}
}

func approvalPath(r *site.Request) string { return auth.ApprovalPath + url.PathEscape(r.Param("id")) }

// onApproval sends a visitor who is signed out to sign in and back, whether or not the approval
// exists. One whom another tab or the clock has overtaken is shown how it now stands.
func onApproval(h site.Handler) site.Handler {
	return func(r *site.Request) error {
		err := site.SignedIn(h)(r)
		if err == nil {
			return nil
		}
		switch problem.Of(err) {
		case auth.ErrNoSession:
			justEnded := r.Session != nil // so the sign-in page may still take it for live
			return r.Go(site.SignInURL(approvalPath(r), justEnded))
		case auth.ErrNoApproval:
			return r.Show(http.StatusNotFound, templates.NoApprovalPage(site.SignInURL(approvalPath(r), true)))
		case auth.ErrApprovalEnded, auth.ErrNoFlow, auth.ErrCoolingOff, auth.ErrBrowserCooling:
			return r.Go(approvalPath(r))
		}
		return err
	}
}

// approvalView also readies the page for what it describes: a hold, and forms that lead to the app.
func (p pages) approvalView(r *site.Request) (templates.Approval, error) {
	review, err := p.auth.ReviewApproval(r.Ctx(), r.Browser, r.Session, r.Param("id"))
	if err != nil {
		return templates.Approval{}, err
	}
	if review.ReturnURL != "" {
		r.LeadsAway()
	}
	view := templates.Approval{
		Path:         approvalPath(r),
		App:          review.App,
		Text:         review.Text,
		Status:       string(review.Status),
		Reported:     review.Reported,
		Due:          review.Due,
		ReturnURL:    review.WayBack(),
		CoolingUntil: review.CoolingUntil,
		Approvable:   review.Flow != nil,
	}
	if !view.Approvable {
		return view, nil
	}
	if review.Hold != nil {
		r.ShowWait(*review.Hold)
	}
	view.Step = p.verifyView(review.Flow)
	view.Step.CodeAt = review.CodeAt
	text, err := p.auth.ApprovalDelivery(r.Ctx(), r.Browser, review.Flow)
	view.Step.Text = deliveryView(text)
	return view, err
}

func (p pages) showApproval(r *site.Request) error {
	view, err := p.approvalView(r)
	if err != nil {
		return err
	}
	view.Step.Done = r.Done()
	status := http.StatusOK
	if !view.CoolingUntil.IsZero() && !view.Reported {
		status = http.StatusForbidden
	}
	return r.Show(status, templates.ApprovalPage(view))
}

// approvalAgain shows the page after an error in sending a text, or else in checking a factor.
func (p pages) approvalAgain(r *site.Request, err error, sending bool) error {
	view, viewErr := p.approvalView(r)
	if viewErr != nil {
		return errors.Join(viewErr, err)
	}
	if !view.Approvable {
		return errors.Join(auth.ErrApprovalEnded, err)
	}
	view.Step.Sending = sending
	return r.Again(err, site.Fields{Code: "code"}, templates.ApprovalPage(view))
}

// leaveApproval follows the person's own answer. Nothing else ever redirects to the app's address.
func leaveApproval(r *site.Request, approval *auth.Approval) error {
	if approval.ReturnURL == "" {
		return r.Go(approvalPath(r))
	}
	return r.Redirect(http.StatusSeeOther, approval.WayBack())
}

func (p pages) approveWithCode(r *site.Request) error {
	form := auth.CodeForm{Factor: limits.Factor(r.Field("factor")), Code: r.Field("code"), Next: r.Field("next_code")}
	approval, err := p.auth.ApproveWithCode(r.Ctx(), r.Browser, r.Session, r.Param("id"), form)
	if err != nil {
		return p.approvalAgain(r, err, false)
	}
	return leaveApproval(r, approval)
}

func (p pages) textApprovalCode(r *site.Request) error {
	r.Browser.BySecond = asksForSecond(r)
	err := p.auth.TextApprovalCode(r.Ctx(), r.Browser, r.Session, r.Param("id"))
	switch {
	case err != nil:
		return p.approvalAgain(r, err, true)
	case r.Field("again") != "":
		return r.GoDone(approvalPath(r), "resent")
	}
	return r.Go(approvalPath(r))
}

func (p pages) chooseApprovalFactor(r *site.Request) error {
	err := p.auth.ChooseApprovalFactor(r.Ctx(), r.Browser, r.Session, r.Param("id"), limits.Factor(r.Field("factor")))
	if err != nil {
		return p.approvalAgain(r, err, true)
	}
	return r.Go(approvalPath(r))
}

func (p pages) promptApprovalPasskey(r *site.Request) error {
	ceremony, err := p.auth.PromptApprovalPasskey(r.Ctx(), r.Browser, r.Session, r.Param("id"))
	return sendCeremony(r, ceremony, err)
}

func (p pages) approveWithPasskey(r *site.Request) error {
	approval, err := p.auth.ApproveWithPasskey(r.Ctx(), r.Browser, r.Session, r.Param("id"), passkeyForm(r))
	if err != nil {
		return p.approvalAgain(r, err, false)
	}
	return leaveApproval(r, approval)
}

func (p pages) declineApproval(r *site.Request) error {
	approval, err := p.auth.DeclineApproval(r.Ctx(), r.Browser, r.Session, r.Param("id"))
	if err != nil {
		return err
	}
	return leaveApproval(r, approval)
}

// reportApproval stays here, since the page has more to offer than the app has.
func (p pages) reportApproval(r *site.Request) error {
	if _, err := p.auth.ReportApproval(r.Ctx(), r.Browser, r.Session, r.Param("id")); err != nil {
		return err
	}
	return r.Go(approvalPath(r))
}
