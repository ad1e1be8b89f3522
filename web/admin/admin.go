// Package admin is the console.
package admin

import (
	"holdfast/auth"
	"holdfast/web/site"
)

type console struct {
	auth *auth.Service
}

// Serve adds the console's routes.
func Serve(s *site.Site) {
	c := console{auth: s.Auth}
	s.Get("/admin", guarded(func(r *site.Request) error { return r.Go("/admin/holds") }))
	s.Get("/admin/holds", guarded(c.showHolds))
	s.Post("/admin/holds/:id/release", guarded(c.releaseHold))
}

func guarded(h site.Handler) site.Handler {
	return site.SignedIn(func(r *site.Request) error {
		if err := r.Session.MayView(); err != nil {
			return err
		}
		return h(r)
	})
}
