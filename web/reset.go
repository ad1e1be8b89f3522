package web

import (
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) showReset(r *site.Request) error {
	return r.Show(http.StatusOK, templates.ResetPage(""))
}

func (p pages) beginReset(r *site.Request) error {
	identifier := r.Field("identifier")
	if err := p.auth.BeginReset(r.Ctx(), r.Browser, identifier); err != nil {
		return r.Again(err, site.Fields{Identifier: "identifier"}, templates.ResetPage(identifier))
	}
	r.KeepNext()
	return goToSent(r, linkSentPath)
}

func (p pages) newPasswordPage(_ *site.Request, f *auth.Flow) (templ.Component, error) {
	return templates.NewPasswordPage(f.Draft.Username), nil
}

func (p pages) finishReset(r *site.Request) error {
	f, err := p.auth.FinishReset(r.Ctx(), r.Browser, r.Field("password"))
	return p.stepResult(r, f, err, auth.StepNewPassword, p.newPasswordPage, site.Fields{Password: "password"})
}
