package web

import (
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) phoneMovePage(r *site.Request, move auth.PhoneMove) (templ.Component, error) {
	o, err := p.auth.Overview(r.Ctx(), r.Session)
	if err != nil {
		return nil, err
	}
	phone, _ := o.One(auth.Phone)
	view := templates.PhoneMove{
		Lost:         move.Suspend,
		NewApp:       move.NewApp,
		NewNumber:    move.NewNumber,
		TextsStayOff: phone.TextsOff,
		CoolingOff:   p.auth.Policy().CoolingOff,
	}
	if len(o.Changes) > 0 && auth.ChangeNumber.Waits(o.Account) {
		view.NumberWaits = o.CoolingUntil
	}
	for _, kind := range []auth.Kind{auth.Phone, auth.TOTP, auth.Passkey} {
		for _, c := range o.Live(kind) {
			if !c.Disowned() {
				view.Factors = append(view.Factors, credentialView(c))
			}
		}
	}
	return templates.PhoneMovePage(view), nil
}

func (p pages) showPhoneMove(r *site.Request) error {
	var move auth.PhoneMove
	if f, err := p.auth.Flow(r.Ctx(), r.Browser); err == nil && f.SessionID == r.Session.ID {
		move = f.Draft.Move // they came back to correct it
	}
	page, err := p.phoneMovePage(r, move)
	if err != nil {
		return err
	}
	return r.Show(http.StatusOK, page)
}

func (p pages) movePhone(r *site.Request) error {
	move := auth.PhoneMove{
		Suspend:   r.Request().PostForm["lost"],
		NewNumber: strings.TrimSpace(r.Field("phone")),
		NewApp:    r.Field("new_app") != "",
	}
	f, err := p.auth.MovePhone(r.Ctx(), r.Browser, r.Session, move)
	if err == nil {
		return goToStep(r, f)
	}
	page, pageErr := p.phoneMovePage(r, move)
	if pageErr != nil {
		return pageErr
	}
	return r.Again(err, site.Fields{Identifier: "phone"}, page)
}
