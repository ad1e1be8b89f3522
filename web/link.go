package web

import (
	"errors"
	"net/http"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func changeViews(changes []auth.Change) []templates.Change {
	views := make([]templates.Change, len(changes))
	for i, c := range changes {
		views[i] = templates.Change{Kind: string(c.Kind), At: c.At}
	}
	return views
}

func (p pages) linkView(r *site.Request) (templates.LinkView, error) {
	r.RecallNext()
	info, err := p.auth.ShowLink(r.Ctx(), r.Param("token"))
	return templates.LinkView{
		Purpose:  string(info.Purpose),
		Username: info.Username,
		Email:    info.Email,
		Recovery: templates.Recovery(info.Recovery),
		Changes:  changeViews(info.Changes),
	}, err
}

func (p pages) showLink(r *site.Request) error {
	view, err := p.linkView(r)
	if err != nil {
		return err
	}
	view.Cancelling = r.QueryParam("cancel") != ""
	return r.Show(http.StatusOK, templates.LinkPage(view))
}

// linkOutcomes are the pages after the links that begin no flow.
var linkOutcomes = map[auth.LinkPurpose]templates.Outcome{
	auth.ConfirmLink:        templates.EmailConfirmed,
	auth.CancelRecoveryLink: templates.RecoveryCancelled,
}

func (p pages) useLink(r *site.Request) error {
	if r.Field("cancel") != "" {
		if err := p.auth.CancelRecoveryByLink(r.Ctx(), r.Browser, r.Param("token")); err != nil {
			return err
		}
		return r.ShowOutcome(templates.RecoveryCancelled)
	}
	purpose, f, err := p.auth.UseLink(r.Ctx(), r.Browser, r.Param("token"))
	if _, early := errors.AsType[*limits.Refusal](err); early && f == nil {
		view, viewErr := p.linkView(r)
		if viewErr != nil {
			return viewErr
		}
		return r.Again(err, site.Fields{}, templates.LinkPage(view))
	}
	switch {
	case f != nil || err != nil:
		return p.proceed(r, f, err)
	case purpose == auth.VouchLink:
		return r.Go(r.Page.Carry("/login?done=vouched"))
	}
	return r.ShowOutcome(linkOutcomes[purpose])
}

func (p pages) showAskLink(r *site.Request) error {
	return r.Show(http.StatusOK, templates.AskLinkPage("", ""))
}

func (p pages) askLink(r *site.Request) error {
	form := auth.LinkForm{Identifier: r.Field("identifier"), Undoing: r.Field("undo") != ""}
	if err := p.auth.SendLink(r.Ctx(), r.Browser, form); err != nil {
		page := templates.AskLinkPage(form.Identifier, "")
		if form.Undoing {
			page = templates.BeginUndoPage(form.Identifier)
		}
		return r.Again(err, site.Fields{Identifier: "identifier"}, page)
	}
	r.KeepNext()
	return r.ShowOutcome(templates.LinkSent)
}

func (p pages) vouchWithRecoveryCode(r *site.Request) error {
	identifier := r.Field("identifier")
	f, err := p.auth.VouchWithRecoveryCode(r.Ctx(), r.Browser, identifier, r.Field("code"))
	switch {
	case f != nil:
		return p.proceed(r, f, err)
	case err != nil:
		fields := site.Fields{Identifier: "code-identifier", Code: "code"}
		return r.Again(err, fields, templates.AskLinkPage("", identifier))
	}
	return r.Go(r.Page.Carry("/login?done=vouched"))
}
