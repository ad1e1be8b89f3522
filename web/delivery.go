package web

import (
	"net/http"
	"net/url"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

// The pages that follow a form which sends a link. A reload of them sends nothing.
const (
	linkSentPath         = "/login/sent"
	confirmationSentPath = "/signup/sent"
)

func deliveryView(d auth.Delivery) templates.Delivery {
	return templates.Delivery{Ticket: d.Ticket, Progress: string(d.Progress)}
}

// delivery answers the script that follows a message.
func (p pages) delivery(r *site.Request) error {
	d, err := p.auth.Delivery(r.Ctx(), r.Browser, r.QueryParam("of"))
	if err != nil {
		return err
	}
	return r.String(http.StatusOK, string(d.Progress))
}

// goToSent redirects to a page that says that a link was sent.
func goToSent(r *site.Request, path string) error {
	if r.Browser.Sent != "" {
		path += "?of=" + url.QueryEscape(r.Browser.Sent)
	}
	return r.Go(r.Page.Carry(path))
}

func (p pages) showLinkSent(r *site.Request) error {
	d, err := p.auth.Delivery(r.Ctx(), r.Browser, r.QueryParam("of"))
	if err != nil {
		return err
	}
	return r.Show(http.StatusOK, templates.LinkSentPage(deliveryView(d)))
}

func (p pages) showConfirmationSent(r *site.Request) error {
	d, err := p.auth.Delivery(r.Ctx(), r.Browser, r.QueryParam("of"))
	if err != nil {
		return err
	}
	if d.Ticket == "" { // its link has expired by now
		return r.Go(r.Page.Carry("/signup"))
	}
	return r.Show(http.StatusOK, templates.ConfirmationSentPage(deliveryView(d)))
}
