package web

import (
	"errors"
	"net/http"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

// verifyView describes a flow's code page. For a stranger it holds only what follows
// from what they typed.
func (p pages) verifyView(f *auth.Flow) templates.Verify {
	v := templates.Verify{
		Purpose: string(f.Purpose), Factor: string(f.Factor), Pair: f.Pair, NewNumber: f.NewNumber,
		Phone: string(f.Phone), Sent: f.SMS.Sent(), ResendAt: f.SMS.Again.Until, CanSkip: f.Visitor.CanSkip(),
	}
	v.SecondGateway = p.auth.SecondGateway(f)
	v.BySecond = f.SMS.BySecond
	v.MayUseApp = f.MayUseApp()
	if f.Visitor.Lane == limits.Stranger {
		v.Stranger = true
		v.Typed = string(f.Visitor.Typed)
		v.Phone = v.Typed
	}
	v.MovesPhone = f.Draft.Move.NewNumber != ""
	if f.FollowsText() {
		v.Text.Ticket = auth.FlowsText
	}
	switch f.Detour {
	case auth.ByMail:
		v.MailFor = f.Draft.Username
	case auth.ByInvitation:
		v.Invited = true
	}
	if f.IsBlind {
		v.Blind = true
		v.MayBeTexted = f.Blind.Texted
		v.Phone = ""
	}
	if challenge := f.Challenge(); challenge.Tries > 0 {
		v.Expires = challenge.Expires
	}
	for _, factor := range f.Offers {
		if factor != f.Factor {
			v.Others += string(factor) + " "
		}
	}
	return v
}

// followText tells a code page what became of its text, if it may know.
func (p pages) followText(r *site.Request, f *auth.Flow, view *templates.Verify) error {
	if f.Factor != limits.SMS || !f.FollowsText() {
		return nil
	}
	text, err := p.auth.Delivery(r.Ctx(), r.Browser, auth.FlowsText)
	view.Text = deliveryView(text)
	return err
}

func (p pages) showVerify(r *site.Request) error {
	f, standing, err := p.auth.Verifying(r.Ctx(), r.Browser)
	if err != nil {
		return err
	}
	if f.Step != auth.StepVerify {
		return goToStep(r, f)
	}
	keepLanguage(r, f)
	view := p.verifyView(f)
	view.Done = r.Done()
	if err := p.followText(r, f, &view); err != nil {
		return err
	}
	if standing.Hold != nil {
		r.ShowWait(*standing.Hold)
	}
	view.CodeAt = p.auth.CodeDelay(r.Ctx(), f)
	return r.Show(http.StatusOK, view.Page())
}

// verifyAgain shows the code page after an error in sending a text, or else in checking a code.
func (p pages) verifyAgain(r *site.Request, f *auth.Flow, err error, sending bool) error {
	if f == nil || errors.Is(err, auth.ErrNoFlow) {
		return err
	}
	keepLanguage(r, f)
	view := p.verifyView(f)
	view.Sending = sending
	refused := errors.As(err, new(*limits.Refusal))
	if sending || !refused { // a code's refusal says by itself how long to wait
		view.CodeAt = p.auth.CodeDelay(r.Ctx(), f)
	}
	if !refused { // a refusal costs no query
		if err := p.followText(r, f, &view); err != nil {
			return err
		}
	}
	return r.Again(err, site.Fields{Code: "code"}, view.Page())
}

func (p pages) verify(r *site.Request) error {
	form := auth.CodeForm{Factor: limits.Factor(r.Field("factor")), Code: r.Field("code"), Next: r.Field("next_code")}
	f, err := p.auth.Verify(r.Ctx(), r.Browser, form)
	if errors.Is(err, auth.ErrNumberInUse) {
		return p.enrolPhoneAgain(r, err, "")
	}
	if err != nil {
		return p.verifyAgain(r, f, err, false)
	}
	return goToStep(r, f)
}

func asksForSecond(r *site.Request) bool { return r.Field("by") == "second" }

func (p pages) resend(r *site.Request) error {
	r.Browser.BySecond = asksForSecond(r)
	f, err := p.auth.Resend(r.Ctx(), r.Browser)
	if err != nil {
		return p.verifyAgain(r, f, err, true)
	}
	return r.GoDone(r.Page.Carry("/login/verify"), "resent")
}

func (p pages) choose(r *site.Request) error {
	f, err := p.auth.Choose(r.Ctx(), r.Browser, limits.Factor(r.Field("factor")))
	return p.proceed(r, f, err)
}

func (p pages) promptPasskey(r *site.Request) error {
	ceremony, err := p.auth.PromptPasskey(r.Ctx(), r.Browser)
	return sendCeremony(r, ceremony, err)
}

func (p pages) verifyPasskey(r *site.Request) error {
	f, err := p.auth.VerifyPasskey(r.Ctx(), r.Browser, passkeyForm(r))
	if err == nil {
		return goToStep(r, f)
	}
	f, flowErr := p.auth.Flow(r.Ctx(), r.Browser)
	if flowErr != nil {
		return errors.Join(flowErr, err)
	}
	f.Factor = limits.Passkey
	return p.verifyAgain(r, f, err, false)
}
