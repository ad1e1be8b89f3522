package admin

import (
	"strconv"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func disputeView(d auth.Case) templates.AdminDispute {
	return templates.AdminDispute{
		ID: strconv.FormatInt(d.ID, 10), AccountID: d.AccountID, Account: d.Username, Kind: string(d.Kind),
		At: d.At, Settled: d.Settled, SettledBy: d.SettledBy, Reason: d.Reason,
	}
}

func (c console) showDisputes(r *site.Request) error {
	settled := r.QueryParam("show") == "settled"
	page, err := c.auth.Cases(r.Ctx(), settled, cursor(r))
	return show(r, err, templates.AdminDisputesPage(views(page.Items, disputeView), settled, paging(r, page)))
}

func (c console) showDispute(r *site.Request) error {
	file, err := c.auth.Case(r.Ctx(), number(r.Param("id")))
	return show(r, err, templates.AdminDisputePage(disputeView(file.Case), c.profileView(file.Profile), nil))
}

func (c console) settle(r *site.Request) error {
	file, err := c.auth.Case(r.Ctx(), number(r.Param("id")))
	if err != nil {
		return err
	}
	form := r.Request().PostForm
	if err := c.auth.Settle(r.Ctx(), actor(r), file.ID, form["stolen"], form.Get("reason")); err != nil {
		return show(r, err, templates.AdminDisputePage(disputeView(file.Case), c.profileView(file.Profile), form))
	}
	return r.Go("/admin/users/" + file.AccountID + "?done=settle")
}
