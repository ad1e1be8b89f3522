package admin

import (
	"net/url"
	"strconv"

	"github.com/a-h/templ"

	"holdfast/auth/admin"
	"holdfast/templates"
)

func disputeView(d admin.Dispute) templates.AdminDispute {
	return templates.AdminDispute{
		ID: strconv.FormatInt(d.ID, 10), AccountID: d.AccountID, Account: d.Username, Kind: string(d.Kind),
		At: d.At, Settled: d.Settled, SettledBy: d.SettledBy, Reason: d.Reason,
	}
}

func (c console) showDisputes(r *request) error {
	settled := r.QueryParam("show") == "settled"
	page, err := c.admin.Disputes(r.Ctx(), r.actor, settled, cursor(r))
	return show(r, err, templates.AdminDisputesPage(views(page.Items, disputeView), settled, paging(r, page)))
}

func (c console) disputePage(r *request, details admin.DisputeDetails, form url.Values) templ.Component {
	view := disputeView(details.Dispute)
	for _, v := range details.Values {
		view.Values = append(view.Values, templates.AdminDisputed{Role: string(v.Role), Kind: v.Kind, Value: v.Value})
	}
	return templates.AdminDisputePage(view, c.profileView(r, details.Profile), form)
}

func (c console) showDispute(r *request) error {
	details, err := c.admin.Dispute(r.Ctx(), r.actor, number(r.Param("id")))
	return show(r, err, c.disputePage(r, details, nil))
}

func (c console) settle(r *request) error {
	details, err := c.admin.Dispute(r.Ctx(), r.actor, number(r.Param("id")))
	if err != nil {
		return err
	}
	form := r.HTTP().PostForm
	if err := c.admin.Settle(r.Ctx(), r.actor, details.ID, form["stolen"], form.Get("reason")); err != nil {
		return show(r, err, c.disputePage(r, details, form))
	}
	return r.GoDone("/admin/users/"+details.AccountID, "The dispute is settled.")
}
