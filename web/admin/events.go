package admin

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/auth/admin"
	"holdfast/internal/db"
	"holdfast/templates"
)

func eventView(e admin.Event) templates.AdminEvent {
	return templates.AdminEvent{
		At: e.At, Kind: string(e.Kind), Detail: e.Detail, Deleted: e.Deleted,
		AccountID: e.AccountID, Account: e.Username, Actor: e.Actor, Address: e.Address, Browser: e.Browser,
	}
}

func eventSearch(r *request) admin.EventSearch {
	return admin.EventSearch{
		Account: r.QueryParam("q"), Kind: r.QueryParam("kind"), Address: r.QueryParam("address"),
		By:   r.QueryParam("by"),
		From: r.QueryParam("from"), To: r.QueryParam("to"), Administered: r.QueryParam("admins") != "",
	}
}

func (c console) showEvents(r *request) error {
	kinds, err := c.admin.EventKinds(r.Ctx(), r.actor)
	if err != nil {
		return err
	}
	view := templates.AdminEvents{
		Query:   r.QueryParams(),
		Kinds:   templates.AdminOptions("Any kind", kinds),
		KeptFor: c.site.Auth.Retention.KeepFor,
	}
	page, err := c.admin.Events(r.Ctx(), r.actor, eventSearch(r), cursor(r))
	if err == nil {
		view.Events = views(page.Items, eventView)
		view.Paging = paging(r, page)
		view.ExportURL = relink(r, "/admin/events/export")
	}
	return show(r, err, templates.AdminEventsPage(view))
}

// stallLimit ends an export that has made no progress for this long.
const stallLimit = time.Minute

// download gives a long reply more time for as long as it keeps moving.
type download struct{ *echo.Response }

func (d download) deadline(in time.Duration) {
	// If the connection has gone, writing says so.
	_ = http.NewResponseController(d.Writer).SetWriteDeadline(time.Now().Add(in))
}

func (d download) Write(p []byte) (int, error) {
	d.deadline(stallLimit)
	return d.Response.Write(p)
}

func (c console) exportEvents(r *request) error {
	if _, err := c.admin.Events(r.Ctx(), r.actor, eventSearch(r), db.Cursor{Most: 1}); err != nil {
		return c.showEvents(r)
	}
	out := download{r.Response()}
	out.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	out.Header().Set(echo.HeaderContentDisposition, `attachment; filename="events.csv"`)
	out.WriteHeader(http.StatusOK)
	if r.HTTP().Method == http.MethodHead {
		return nil
	}
	err := c.admin.ExportEvents(r.Ctx(), r.actor, eventSearch(r), out)
	if err != nil {
		out.deadline(-stallLimit) // breaks the download, so that half a log never passes for the whole
		c.site.Log.Warn("export of events cut short", "error", err)
	}
	return err
}
