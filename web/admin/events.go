package admin

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/internal/db"
	"holdfast/templates"
	"holdfast/web/site"
)

func eventView(e auth.Event) templates.AdminEvent {
	return templates.AdminEvent{
		At: e.At, Kind: string(e.Kind), Detail: e.Detail,
		AccountID: e.AccountID, Account: e.Username, Actor: e.Actor, Address: e.Address, Browser: e.Browser,
	}
}

func eventSearch(r *site.Request) auth.EventSearch {
	return auth.EventSearch{
		Account: r.QueryParam("q"), Kind: r.QueryParam("kind"), Address: r.QueryParam("address"),
		From: r.QueryParam("from"), To: r.QueryParam("to"), Administered: r.QueryParam("admins") != "",
	}
}

func (c console) showEvents(r *site.Request) error {
	kinds, err := c.auth.EventKinds(r.Ctx())
	if err != nil {
		return err
	}
	view := templates.AdminEvents{Query: r.QueryParams(), Kinds: templates.AdminOptions("Any kind", kinds), KeptFor: c.auth.Retention.KeepFor}
	page, err := c.auth.Events(r.Ctx(), eventSearch(r), cursor(r))
	if err == nil {
		view.Events, view.Paging, view.ExportURL = views(page.Items, eventView), paging(r, page), relink(r, "/admin/events/export")
	}
	return show(r, err, templates.AdminEventsPage(view))
}

// stallLimit ends an export that has made no progress for this long.
const stallLimit = time.Minute

// download gives a long reply more time for as long as it keeps moving.
type download struct{ *echo.Response }

func (d download) deadline(in time.Duration) {
	_ = http.NewResponseController(d.Writer).SetWriteDeadline(time.Now().Add(in)) // if the connection has gone, writing says so
}

func (d download) Write(p []byte) (int, error) {
	d.deadline(stallLimit)
	return d.Response.Write(p)
}

func (c console) exportEvents(r *site.Request) error {
	if _, err := c.auth.Events(r.Ctx(), eventSearch(r), db.Cursor{Most: 1}); err != nil {
		return c.showEvents(r)
	}
	out := download{r.Response()}
	out.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	out.Header().Set(echo.HeaderContentDisposition, `attachment; filename="events.csv"`)
	if out.WriteHeader(http.StatusOK); r.Request().Method == http.MethodHead {
		return nil
	}
	err := c.auth.ExportEvents(r.Ctx(), eventSearch(r), out)
	if err != nil {
		out.deadline(-stallLimit) // breaks the download, so that half a log never passes for the whole
		c.site.Log.Warn("export of events cut short", "error", err)
	}
	return err
}
