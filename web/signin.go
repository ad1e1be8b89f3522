package web

import (
	"errors"
	"net/http"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

var signInFields = site.Fields{Identifier: "identifier", Password: "password"}

func (p pages) showSignIn(r *site.Request) error {
	var form templates.SignIn
	if r.Request().URL.RawQuery != "" {
		form.Done, form.Again = r.QueryParam("done"), r.QueryParam("again") != ""
	}
	if r.LoadSession() != nil {
		form.Again = false
	} else if !form.Again {
		return r.GoOn()
	} else if p.auth.Mode == auth.PasswordMode {
		form.Identifier = r.Session.Username
	}
	r.KeepNext()
	return r.Show(http.StatusOK, form.Page())
}

func (p pages) signIn(r *site.Request) error {
	form := templates.SignIn{Identifier: r.Field("identifier"), Remember: r.Field("remember") != ""}
	var f *auth.Flow
	var err error
	if p.auth.Mode == auth.CodeMode {
		f, err = p.auth.SignInWithPhone(r.Ctx(), r.Client, form.Identifier, limits.Factor(r.Field("factor")), form.Remember)
	} else {
		f, err = p.auth.SignInWithPassword(r.Ctx(), r.Client, form.Identifier, r.Field("password"), form.Remember)
	}
	if f != nil {
		return p.proceed(r, f, err)
	}
	if errors.As(err, new(*limits.Wrong)) {
		_ = r.LoadSession() // someone who is signing in afresh keeps their account's language
	}
	form.NoTexts = errors.Is(err, auth.ErrNoTexts)
	return r.Again(err, signInFields, form.Page())
}

func (p pages) puzzle(r *site.Request) error {
	if !r.Page.Has.Work {
		return auth.ErrNotOffered
	}
	puzzle, err := p.auth.Puzzle(r.Ctx(), r.Client, r.QueryParam("identifier"))
	if err != nil {
		return err
	}
	if puzzle == nil {
		return r.NoContent(http.StatusNoContent)
	}
	return r.JSON(http.StatusOK, puzzle)
}

func (p pages) promptPasskey(alone bool) site.Handler {
	return func(r *site.Request) error {
		ceremony, err := p.auth.PromptPasskey(r.Ctx(), r.Client, alone)
		if err != nil {
			return err
		}
		return r.JSON(http.StatusOK, ceremony)
	}
}

func (p pages) signInWithPasskey(r *site.Request) error {
	f, err := p.auth.UsePasskey(r.Ctx(), r.Client, true, r.Field("remember") != "", r.Field("state"), r.Field("credential"))
	if err != nil {
		return r.Again(err, signInFields, templates.SignInPage(templates.SignIn{}))
	}
	return goToStep(r, f)
}

func (p pages) signOut(r *site.Request) error {
	if err := p.auth.SignOut(r.Ctx(), r.Client, r.Session); err != nil {
		return err
	}
	return r.Go("/login?done=signed_out")
}
