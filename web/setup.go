package web

import (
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
	return r.Show(http.StatusOK, p.signUpPage(""))
}

func (p pages) signUp(r *site.Request) error {
	contact := r.Field("identifier")
	f, err := p.auth.BeginSignUp(r.Ctx(), r.Client, contact)
	switch {
	case err != nil:
		return r.Again(err, site.Fields{Identifier: "identifier"}, p.signUpPage(contact))
	case f == nil:
		r.KeepNext()
		return r.ShowOutcome(templates.ConfirmationSent)
	}
	return goToStep(r, f)
}

func (p pages) detailsPage(r *site.Request, f *auth.Flow) (templ.Component, error) {
	details := templates.Details{Username: f.Draft.Username, Password: f.Draft.NeedsPassword, FirstAdmin: f.Draft.Admin && f.AccountID == ""}
	if f.AccountID == "" {
		details.AskUsername, details.Username = true, r.Field("username")
	}
	return templates.DetailsPage(details), nil
}

func (p pages) setDetails(r *site.Request) error {
	f, err := p.auth.SetDetails(r.Ctx(), r.Client, r.Field("username"), r.Field("password"))
	return p.stepResult(r, f, err, auth.StepDetails, p.detailsPage, site.Fields{Username: "username", Password: "password"})
}

func (p pages) showEnrolPhone(r *site.Request) error {
	return p.inFlow(func(r *site.Request) error {
		f, err := p.auth.Flow(r.Ctx(), r.Client)
		if err != nil {
			return err
		}
		if !p.auth.CanEnrolPhone(f) {
			return auth.ErrNoFlow
		}
		return r.Show(http.StatusOK, templates.EnrolPhonePage(string(f.Phone)))
	})(r)
}

func (p pages) enrolPhone(r *site.Request) error {
	f, err := p.auth.EnrolPhone(r.Ctx(), r.Client, r.Field("phone"))
	if err != nil {
		return r.Again(err, site.Fields{Identifier: "phone"}, templates.EnrolPhonePage(r.Field("phone")))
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
	f, err := p.auth.ConfirmTOTP(r.Ctx(), r.Client, r.Field("code"))
	return p.stepResult(r, f, err, auth.StepFactor, p.factorPage, site.Fields{Code: "code"})
}

// promptNewPasskey serves enrolment and, behind its guard, the account page.
func (p pages) promptNewPasskey(r *site.Request) error {
	ceremony, err := p.auth.PromptNewPasskey(r.Ctx(), r.Client, r.Session)
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, ceremony)
}

func (p pages) enrolPasskey(r *site.Request) error {
	f, err := p.auth.SaveNewPasskey(r.Ctx(), r.Client, nil, r.Field("state"), r.Field("credential"))
	return p.stepResult(r, f, err, auth.StepFactor, p.factorPage, site.Fields{})
}

// recoveryCodesPage needs the session too, so that signing out elsewhere hides the codes.
func (p pages) recoveryCodesPage(r *site.Request, f *auth.Flow) (templ.Component, error) {
	if err := r.LoadSession(); err != nil || r.Session.AccountID != f.AccountID {
		return nil, auth.ErrLink
	}
	return templates.RecoveryCodesPage(f.Draft.RecoveryCodes), nil
}
