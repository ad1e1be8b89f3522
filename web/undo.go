package web

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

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

func proofsView(proofs auth.Proofs) templates.Proofs {
	return templates.Proofs{
		Trusted:  names(proofs.Trusted),
		Disowned: names(proofs.Disowned),
		AtOnce:   proofs.LiftAtOnce(),
		InTheEnd: proofs.LiftInTheEnd(),
	}
}

func changeViews(changes []auth.Change) []templates.Change {
	views := make([]templates.Change, len(changes))
	for i, c := range changes {
		views[i] = templates.Change{Kind: string(c.Kind), At: c.At, About: credentialViews(c.About), From: c.From}
	}
	return views
}

func (p pages) planView(plan auth.Plan) templates.UndoPlan {
	return templates.UndoPlan{
		From:          plan.From,
		KeepAll:       plan.KeepAll,
		Undone:        changeViews(plan.Undone),
		Kept:          changeViews(plan.Kept),
		Erased:        credentialViews(plan.Erased),
		Disowned:      credentialViews(plan.Disowned),
		Taken:         credentialViews(plan.Taken),
		LeavesFactor:  plan.LeavesFactor,
		VoidsPassword: plan.VoidsPassword,
		TextsStayOff:  plan.TextsStayOff,
		Renames:       plan.Renames,
		Name:          plan.Name,
		Proofs:        proofsView(plan.Proofs),
		LiftWait:      p.auth.Policy().LiftWait,
	}
}

// undoFrom is how far a page was asked to show an undo, or its form to go. It is 0 if neither says.
func undoFrom(r *site.Request) int64 {
	version, _ := strconv.ParseInt(cmp.Or(r.Field("from"), r.QueryParam("from")), 10, 64)
	return version
}

func (p pages) showFreeze(r *site.Request) error {
	plan, err := p.auth.PlanFreeze(r.Ctx(), r.Session, undoFrom(r))
	if err != nil {
		return err
	}
	return r.Show(http.StatusOK, templates.FreezePage(p.planView(plan)))
}

func (p pages) freeze(r *site.Request) error {
	if err := p.auth.Freeze(r.Ctx(), r.Browser, r.Session, undoFrom(r)); err != nil {
		return err
	}
	return r.ShowOutcome(templates.Frozen)
}

func (p pages) undoReviewPage(r *site.Request, _ *auth.Flow) (templ.Component, error) {
	review, err := p.auth.UndoReview(r.Ctx(), r.Browser, undoFrom(r))
	return templates.UndoReviewPage(templates.UndoReview{
		Username: review.Username,
		Frozen:   review.Frozen,
		Plan:     p.planView(review.Plan),
		Chosen:   undoFrom(r) != 0,
		Lift: templates.LiftReview{
			Shown:         proofsView(review.Shown),
			All:           proofsView(review.All),
			CanLift:       review.CanLift(),
			Wait:          p.auth.Policy().LiftWait,
			Ready:         review.Lifting.Ready,
			CalledOff:     review.Lifting.CalledOff,
			NeedsPassword: review.NeedsPassword,
			Confirms:      credentialViews(review.Confirms),
			Unshown:       credentialViews(review.Unshown),
			LeavesFactor:  review.LeavesFactor,
		},
	}), err
}

func (p pages) undo(r *site.Request) error {
	f, err := p.auth.Undo(r.Ctx(), r.Browser, undoFrom(r))
	return p.proceed(r, f, err)
}

func (p pages) callOffLifting(r *site.Request) error {
	f, err := p.auth.CallOffLifting(r.Ctx(), r.Browser)
	return p.proceed(r, f, err)
}

func (p pages) unfreeze(r *site.Request) error {
	f, err := p.auth.Unfreeze(r.Ctx(), r.Browser, r.Field("password"))
	if errors.As(err, new(*limits.Refusal)) {
		return r.Again(err, site.Fields{}, templates.ShareSpentPage())
	}
	return p.stepResult(r, f, err, auth.StepUndo, p.undoReviewPage, site.Fields{Password: "password"})
}
