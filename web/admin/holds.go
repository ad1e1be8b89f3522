package admin

import (
	"net/http"
	"strconv"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (c console) showHolds(r *site.Request) error {
	live, past, err := c.auth.Holds(r.Ctx(), 100)
	if err != nil {
		return err
	}
	views := func(holds []auth.Hold) (all []templates.AdminHold) {
		for _, h := range holds {
			all = append(all, templates.AdminHold{ID: strconv.FormatInt(h.ID, 10), Account: h.Username, Reason: string(h.Reason), Lane: string(h.Lane), Ends: h.Ends})
		}
		return all
	}
	return r.Show(http.StatusOK, templates.AdminHoldsPage(views(live), views(past)))
}

func (c console) releaseHold(r *site.Request) error {
	id, _ := strconv.ParseInt(r.Param("id"), 10, 64)
	if err := c.auth.ReleaseHold(r.Ctx(), auth.Administrator(r.Session), id, r.Field("reason")); err != nil {
		return err
	}
	return r.Go("/admin/holds")
}
