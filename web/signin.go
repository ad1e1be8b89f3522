package web

import (
	"errors"
	"net/http"
	"slices"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

var signInFields = site.Fields{Identifier: "identifier", Password: "password"}

// passwordFormPath has the password form in either mode.
const passwordFormPath = "/login/password"

func (p pages) showSignIn(r *site.Request) error {
	var form templates.SignIn
	var askedAgain bool
	if r.Request().URL.RawQuery != "" {
		form.Done = r.QueryParam("done")
		form.Identifier = r.LoginHint()
		askedAgain = r.QueryParam("again") != ""
	}
	signedIn, _ := r.HasSession() // the form can be shown even while the database is away
	if signedIn && !askedAgain {
		return r.GoOn()
	}
	form.Again = signedIn
	form.ByPassword = r.Page.Path == passwordFormPath
	if signedIn && r.QueryParam("by") != "phone" {
		form.ByPassword = form.ByPassword || r.Session.Staff() || slices.Contains(r.Session.Methods, "password")
	}
	if signedIn && (form.ByPassword || p.auth.Mode == auth.PasswordMode) {
		form.Identifier = r.Session.Username
	}
	r.KeepNext()
	return r.Show(http.StatusOK, form.Page())
}

func (p pages) signIn(r *site.Request) error {
	form := templates.SignIn{Identifier: r.Field("identifier"), Remember: r.Field("remember") != ""}
	form.ByPassword = r.Page.Path == passwordFormPath
	f, err := p.takeFirstStep(r, form)
	if f != nil {
		return p.proceed(r, f, err)
	}
	if limits.IsWrong(err) {
		_ = r.LoadSession() // someone who is signing in afresh keeps their account's language
		form.NoCountry = p.auth.MayLackCountry(form.Identifier)
	}
	form.NoTexts = errors.Is(err, auth.ErrNoTexts) || errors.Is(err, auth.ErrNotTextable)
	return r.Again(err, signInFields, form.Page())
}

func (p pages) takeFirstStep(r *site.Request, form templates.SignIn) (*auth.Flow, error) {
	if p.auth.Mode == auth.CodeMode && !form.ByPassword {
		return p.auth.SignInWithPhone(r.Ctx(), r.Browser, auth.PhoneForm{
			Number: form.Identifier, Factor: limits.Factor(r.Field("factor")), Remember: form.Remember,
		})
	}
	return p.auth.SignInWithPassword(r.Ctx(), r.Browser, auth.PasswordForm{
		Identifier: form.Identifier, Password: r.Field("password"), Remember: form.Remember,
	})
}

func (p pages) puzzle(r *site.Request) error {
	if !r.Page.Has.Work {
		return auth.ErrNotOffered
	}
	puzzle, err := p.auth.Puzzle(r.Ctx(), r.Browser, r.QueryParam("identifier"))
	if err != nil {
		return err
	}
	if puzzle == nil {
		return r.NoContent(http.StatusNoContent)
	}
	return r.JSON(http.StatusOK, puzzle)
}

func (p pages) promptPasskeyAlone(r *site.Request) error {
	ceremony, err := p.auth.PromptPasskeyAlone(r.Ctx(), r.Browser)
	return sendCeremony(r, ceremony, err)
}

// sendCeremony answers the script that is about to show a passkey prompt.
func sendCeremony(r *site.Request, ceremony auth.Ceremony, err error) error {
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, ceremony)
}

func passkeyForm(r *site.Request) auth.PasskeyForm {
	return auth.PasskeyForm{State: r.Field("state"), Response: r.Field("credential")}
}

func (p pages) signInWithPasskey(r *site.Request) error {
	form := templates.SignIn{Remember: r.Field("remember") != ""}
	f, err := p.auth.SignInWithPasskey(r.Ctx(), r.Browser, passkeyForm(r), form.Remember)
	if err != nil {
		return r.Again(err, signInFields, form.Page())
	}
	return goToStep(r, f)
}

func (p pages) signOut(r *site.Request) error {
	if err := p.auth.SignOut(r.Ctx(), r.Browser, r.Session); err != nil {
		return err
	}
	return r.Go("/login?done=signed_out")
}
