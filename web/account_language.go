package web

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"holdfast/templates"
	"holdfast/templates/translate"
	"holdfast/web/site"
)

func (p pages) languagePage() templ.Component { return templates.LanguagePage(p.languages.Languages()) }

func (p pages) showLanguage(r *site.Request) error { return r.Show(http.StatusOK, p.languagePage()) }

func (p pages) setLanguage(r *site.Request) error {
	tag := r.Field("language")
	if !slices.ContainsFunc(p.languages.Languages(), func(l *translate.Printer) bool { return l.Tag() == tag }) {
		return site.ErrBadRequest
	}
	if err := p.auth.SetLanguage(r.Ctx(), r.Browser, r.Session, tag); err != nil {
		return r.Again(err, site.Fields{}, p.languagePage())
	}
	return r.GoDone("/account", "saved")
}
