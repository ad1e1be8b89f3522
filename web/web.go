// Package web is Holdfast's HTTP side. It turns forms into calls on package auth
// and the results into pages. This package has the pages that everyone uses;
// package site has what all pages share.
package web

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/static"
	"holdfast/templates/translate"
	"holdfast/web/api"
	"holdfast/web/site"
)

// Options are what the site needs, and what it serves besides pages.
type Options struct {
	Site   site.Options
	Admin  *admin.Service
	API    api.Options
	SSO    *sso.Service
	Apps   *apps.Current
	Health Health
	Files  []*static.File // the operator's logo and theme
}

type pages struct {
	auth      *auth.Service
	sso       *sso.Service
	apps      *apps.Current
	languages *translate.Catalog
}

// New returns the whole site.
func New(o Options) (*site.Router, error) {
	s, err := site.New(o.Site)
	if err != nil {
		return nil, err
	}
	p := pages{auth: o.Site.Auth, sso: o.SSO, apps: o.Apps, languages: o.Site.Languages}
	return s.Serve(p.routes(s, o), o.Health.Count)
}

// Guarded serves a handler that is not the site's, such as the metrics, so that its panics are logged too.
func Guarded(log *slog.Logger, handler http.Handler) http.Handler {
	router := site.NewRouter(log)
	router.Any("/*", echo.WrapHandler(handler))
	return router
}
