package web

import (
	"errors"
	"net/http"
	"regexp"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) linkPage(r *site.Request) (templ.Component, error) {
	r.RecallNext()
	info, err := p.auth.ShowLink(r.Ctx(), r.Param("token"), undoFrom(r))
	switch {
	case err != nil:
		return nil, err
	case info.Purpose == auth.UndoLink:
		return templates.UndoLinkPage(info.Username, p.planView(info.Plan)), nil
	case info.Purpose == auth.CancelLiftingLink:
		return templates.CallOffLiftingPage(info.Username, info.Lifts, proofsView(info.Proofs)), nil
	}
	return templates.LinkPage(templates.LinkView{
		Purpose:    string(info.Purpose),
		Username:   info.Username,
		Email:      info.Email,
		Recovery:   templates.Recovery(info.Recovery),
		Cancelling: r.QueryParam("cancel") != "",
	}), nil
}

// leadingToken leaves out whatever a phone or a carrier has added to a link.
var leadingToken = regexp.MustCompile(`^[A-Za-z0-9]{1,64}`)

// openTextedLink leads to the link's own page. A template has the link's fixed part even when
// its message has no token, and that leads to the sign-in page.
func openTextedLink(r *site.Request) error {
	token := leadingToken.FindString(r.QueryString())
	if token == "" {
		return r.Go("/login")
	}
	return r.Go(auth.LinkPath + token)
}

func (p pages) showLink(r *site.Request) error {
	page, err := p.linkPage(r)
	if err != nil {
		return err
	}
	return r.Show(http.StatusOK, page)
}

// linkOutcomes are the pages after the links that begin no flow.
var linkOutcomes = map[auth.LinkPurpose]templates.Outcome{
	auth.ConfirmLink:        templates.EmailConfirmed,
	auth.CancelLiftingLink:  templates.LiftingCalledOff,
	auth.CancelRecoveryLink: templates.RecoveryCancelled,
}

func (p pages) useLink(r *site.Request) error {
	if r.Field("cancel") != "" {
		if err := p.auth.CancelRecoveryByLink(r.Ctx(), r.Browser, r.Param("token")); err != nil {
			return err
		}
		return r.ShowOutcome(templates.RecoveryCancelled)
	}
	if from := undoFrom(r); from != 0 {
		f, err := p.auth.UndoByLink(r.Ctx(), r.Browser, r.Param("token"), from)
		return p.proceed(r, f, err)
	}
	purpose, f, err := p.auth.UseLink(r.Ctx(), r.Browser, r.Param("token"))
	if _, early := errors.AsType[*limits.Refusal](err); early && f == nil {
		page, pageErr := p.linkPage(r)
		if pageErr != nil {
			return pageErr
		}
		return r.Again(err, site.Fields{}, page)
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
	return goToSent(r, linkSentPath)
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
