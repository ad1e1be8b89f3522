package web

import (
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) showDispute(r *site.Request) error {
	return r.Show(http.StatusOK, templates.BeginDisputePage(""))
}

func (p pages) beginDispute(r *site.Request) error {
	identifier := r.Field("identifier")
	f, err := p.auth.BeginDispute(r.Ctx(), r.Client, identifier)
	if err != nil {
		return r.Again(err, site.Fields{Identifier: "identifier"}, templates.BeginDisputePage(identifier))
	}
	return goToStep(r, f)
}

func names(kinds []auth.Kind) []string {
	all := make([]string, len(kinds))
	for i, kind := range kinds {
		all[i] = string(kind)
	}
	return all
}

func (p pages) disputePage(r *site.Request, _ *auth.Flow) (templ.Component, error) {
	d, err := p.auth.Dispute(r.Ctx(), r.Client)
	return templates.DisputePage(templates.Dispute{
		Username: d.Username, Frozen: d.Frozen, Enough: d.Enough(),
		Undoable: changeViews(d.Undoable), Proven: names(d.Proven), Missing: names(d.Missing),
	}), err
}

func (p pages) undo(r *site.Request) error {
	f, err := p.auth.Undo(r.Ctx(), r.Client)
	return p.proceed(r, f, err)
}

func (p pages) unfreeze(r *site.Request) error {
	f, err := p.auth.Unfreeze(r.Ctx(), r.Client, r.Field("password"))
	return p.stepResult(r, f, err, auth.StepDispute, p.disputePage, site.Fields{Password: "password"})
}
