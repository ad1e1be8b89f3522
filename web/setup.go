package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) signUpPage(contact string) templ.Component {
	byEmail, byPhone := p.auth.SignUpContacts()
	return templates.SignUpPage(contact, byEmail, byPhone)
}

func (p pages) showSignUp(r *site.Request) error {
	if !p.auth.SignUp {
		return auth.ErrNotOffered
	}
	if !p.auth.HasOneScreen() {
		return r.Show(http.StatusOK, p.signUpPage(""))
	}
	signedIn, _ := r.HasSession() // the form can be shown even while the database is away
	if signedIn {                 // and so would be sent on by the sign-in page
		return r.Show(http.StatusOK, templates.SignIn{}.Page())
	}
	return r.Go(r.Page.Carry("/login"))
}

func (p pages) signUp(r *site.Request) error {
	if p.auth.HasOneScreen() {
		return p.signIn(r)
	}
	contact := r.Field("identifier")
	f, err := p.auth.BeginSignUp(r.Ctx(), r.Browser, contact)
	switch {
	case err != nil:
		return r.Again(err, site.Fields{Identifier: "identifier"}, p.signUpPage(contact))
	case f == nil:
		r.KeepNext()
		return goToSent(r, confirmationSentPath)
	}
	return goToStep(r, f)
}

func (p pages) detailsPage(r *site.Request, f *auth.Flow) (templ.Component, error) {
	details := templates.Details{Username: f.Draft.Username, Password: f.Draft.NeedsPassword}
	if f.AccountID == "" {
		details.FirstAdmin = f.Draft.Admin
		details.AskUsername = true
		details.Username = r.Field("username")
	}
	return templates.DetailsPage(details), nil
}

func (p pages) setDetails(r *site.Request) error {
	f, err := p.auth.SetDetails(r.Ctx(), r.Browser, r.Field("username"), r.Field("password"))
	fields := site.Fields{Username: "username", Password: "password"}
	return p.stepResult(r, f, err, auth.StepDetails, p.detailsPage, fields)
}

func (p pages) showEnrolPhone(r *site.Request) error {
	f, err := p.auth.Flow(r.Ctx(), r.Browser)
	if err != nil {
		return err
	}
	if !p.auth.CanEnrolPhone(f) {
		return auth.ErrNoFlow
	}
	return r.Show(http.StatusOK, templates.EnrolPhonePage(string(f.Phone), f.MayUseApp()))
}

func (p pages) enrolPhone(r *site.Request) error {
	f, err := p.auth.EnrolPhone(r.Ctx(), r.Browser, r.Field("phone"))
	if err != nil {
		return p.enrolPhoneAgain(r, err, r.Field("phone"))
	}
	return goToStep(r, f)
}

func (p pages) enrolPhoneAgain(r *site.Request, err error, number string) error {
	f, flowErr := p.auth.Flow(r.Ctx(), r.Browser)
	if flowErr != nil {
		return flowErr
	}
	return r.Again(err, site.Fields{Identifier: "phone"}, templates.EnrolPhonePage(number, f.MayUseApp()))
}

func (p pages) returnToApp(r *site.Request) error {
	f, err := p.auth.ReturnToApp(r.Ctx(), r.Browser)
	if err != nil {
		return err
	}
	return goToStep(r, f)
}

func (p pages) factorPage(_ *site.Request, f *auth.Flow) (templ.Component, error) {
	key, err := p.auth.NewTOTP(f)
	if err != nil {
		return nil, err
	}
	return templates.FactorPage(templates.NewFactor{
		Secret: key.Secret(), Address: key.URL(), First: f.Purpose == auth.Enrolling, Phone: p.auth.CanEnrolPhone(f),
	}), nil
}

func (p pages) confirmTOTP(r *site.Request) error {
	f, err := p.auth.ConfirmTOTP(r.Ctx(), r.Browser, r.Field("code"))
	return p.stepResult(r, f, err, auth.StepFactor, p.factorPage, site.Fields{Code: "code"})
}

func (p pages) promptFirstPasskey(r *site.Request) error {
	ceremony, err := p.auth.PromptFirstPasskey(r.Ctx(), r.Browser)
	return sendCeremony(r, ceremony, err)
}

func (p pages) enrolPasskey(r *site.Request) error {
	f, err := p.auth.EnrolPasskey(r.Ctx(), r.Browser, passkeyForm(r))
	return p.stepResult(r, f, err, auth.StepFactor, p.factorPage, site.Fields{})
}

func (p pages) recoveryCodesPage(r *site.Request, f *auth.Flow) (templ.Component, error) {
	offer, err := p.auth.CodesOnOffer(r.Ctx(), f)
	return templates.RecoveryCodesPage(templates.NewCodes{
		Codes:    offer.Codes,
		Mark:     offer.Mark,
		Username: offer.Username,
		Host:     p.auth.BaseURL.Host,
		First:    f.Purpose == auth.Enrolling,
	}), err
}

func (p pages) saveRecoveryCodes(r *site.Request) error {
	err := p.auth.SaveRecoveryCodes(r.Ctx(), r.Browser, r.Field("set"))
	if errors.Is(err, auth.ErrUnsavedCodes) {
		_ = r.LoadSession() // for the language
	}
	if err != nil {
		return err
	}
	return goOnOr(r, "/login")
}
