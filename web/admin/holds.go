package admin

import (
	"strconv"
	"strings"

	"holdfast/auth/admin"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

func (c console) holdView(h admin.Hold) templates.AdminHold {
	return templates.AdminHold{
		ID: strconv.FormatInt(h.ID, 10), AccountID: h.AccountID, Account: h.Username,
		Reason: string(h.Reason), Lane: string(h.Lane), Factor: string(h.Factor), Source: h.Source, Key: h.Key,
		Started: h.Started, Ends: h.Ends, Followed: h.Followed, Live: h.Live(c.site.Clock()),
		Released: h.Released, ReleasedBy: h.ReleasedBy, ReleaseWhy: h.ReleaseWhy, OnStaff: h.OnStaff,
		Verification: h.Verification(),
	}
}

// showHolds has both lists, until a later page of one is asked for.
func (c console) showHolds(r *request) error {
	view := templates.AdminHolds{
		Done:    r.Done(),
		Search:  relink(r, r.Page.Path),
		Query:   r.QueryParams(),
		Reasons: templates.AdminOptions("Any reason", limits.Reasons),
		Lanes:   templates.AdminOptions("Any lane", limits.Lanes),
	}
	for _, list := range []string{"live", "past"} {
		if only := r.QueryParam("list"); only != "" && only != list {
			continue
		}
		q := admin.HoldSearch{
			For:    r.QueryParam("q"),
			Reason: r.QueryParam("cause"),
			Lane:   r.QueryParam("lane"),
			Period: r.QueryParam("period"),
			Past:   list == "past",
		}
		page, err := c.admin.Holds(r.Ctx(), r.actor, q, cursor(r))
		if err != nil {
			return show(r, err, templates.AdminHoldsPage(view))
		}
		count, err := c.admin.CountHolds(r.Ctx(), r.actor, q)
		if err != nil {
			return err
		}
		view.Lists = append(view.Lists, templates.AdminHoldList{
			Count:  count.Holds,
			Whole:  count.Whole,
			Live:   !q.Past,
			Holds:  views(page.Items, c.holdView),
			Paging: paging(r, page, "list", list),
		})
	}
	return show(r, nil, templates.AdminHoldsPage(view))
}

func (c console) showHold(r *request) error { return c.holdPage(r, nil) }

func (c console) holdPage(r *request, releaseErr error) error {
	story, err := c.admin.Hold(r.Ctx(), r.actor, number(r.Param("id")))
	if err != nil {
		return err
	}
	hold, led := c.holdView(story.Hold), views(story.Events, eventView)
	page := templates.AdminHoldPage(hold, led, r.Field("reason"), cameFrom(r))
	return show(r, releaseErr, page)
}

func (c console) releaseHold(r *request) error {
	if err := c.admin.ReleaseHold(r.Ctx(), r.actor, number(r.Param("id")), r.Field("reason")); err != nil {
		return c.holdPage(r, err)
	}
	return r.GoDone(cameFrom(r), "The hold is released.")
}

// cameFrom is the search or the account's page that a release returns to.
func cameFrom(r *request) string {
	back := site.LocalPath(r.FormValue("back"))
	if !strings.HasPrefix(back, "/admin/") {
		return "/admin/holds"
	}
	return back
}
