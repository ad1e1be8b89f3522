package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) showUndo(r *site.Request) error {
	return r.Show(http.StatusOK, templates.BeginUndoPage(""))
}

func (p pages) beginUndo(r *site.Request) error {
	identifier := r.Field("identifier")
	f, err := p.auth.BeginUndo(r.Ctx(), r.Browser, identifier)
	if err != nil {
		return r.Again(err, site.Fields{Identifier: "identifier"}, templates.BeginUndoPage(identifier))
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

func (p pages) undoReviewPage(r *site.Request, _ *auth.Flow) (templ.Component, error) {
	review, err := p.auth.UndoReview(r.Ctx(), r.Browser)
	return templates.UndoReviewPage(templates.UndoReview{
		Username: review.Username,
		Frozen:   review.Frozen,
		Enough:   review.Enough(),
		Undoable: changeViews(review.Undoable),
		Proven:   names(review.Proven),
		Missing:  names(review.Missing),
	}), err
}

func (p pages) undo(r *site.Request) error {
	f, err := p.auth.Undo(r.Ctx(), r.Browser)
	return p.proceed(r, f, err)
}

func (p pages) unfreeze(r *site.Request) error {
	f, err := p.auth.Unfreeze(r.Ctx(), r.Browser, r.Field("password"))
	if errors.As(err, new(*limits.Refusal)) {
		return r.Again(err, site.Fields{}, templates.ShareSpentPage())
	}
	return p.stepResult(r, f, err, auth.StepUndo, p.undoReviewPage, site.Fields{Password: "password"})
}
