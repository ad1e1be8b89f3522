// Package admin is the console. Its pages call the same operations as the commands.
package admin

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/internal/db"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

type console struct {
	auth *auth.Service
	site *site.Site
}

// Serve adds the console's routes.
func Serve(s *site.Site) {
	c := console{auth: s.Auth, site: s}
	get := func(path string, h site.Handler) { s.Get("/admin"+path, c.guarded(h)) }
	post := func(path string, h site.Handler) { s.Post("/admin"+path, c.guarded(h)) }

	get("", c.showDashboard)
	get("/holds", c.showHolds)
	get("/holds/:id", c.showHold)
	post("/holds/:id/release", c.releaseHold)
	get("/users", c.showUsers)
	get("/users/new", c.showInvite)
	post("/users/new", c.invite)
	get("/users/:id", c.showUser)
	for _, a := range c.actions() {
		get("/users/:id/"+a.Name, c.showAction(a))
		post("/users/:id/"+a.Name, c.takeAction(a))
	}
	get("/disputes", c.showDisputes)
	get("/disputes/:id", c.showDispute)
	post("/disputes/:id", c.settle)
	get("/events", c.showEvents)
	get("/events/export", c.exportEvents)
}

func (c console) guarded(h site.Handler) site.Handler {
	return site.SignedIn(func(r *site.Request) error {
		if err := r.Session.MayView(); err != nil {
			return err
		}
		r.Page.Printer = c.site.Languages.Match() // the console is in English only
		err := h(r)
		if errors.Is(err, limits.ErrNoHold) || errors.Is(err, auth.ErrNoDispute) {
			return echo.ErrNotFound
		}
		return err
	})
}

// mendable are the errors that leave a form on the page, with the field to blame.
var mendable = []struct {
	err    error
	field  string
	status int
}{
	{auth.ErrNoReason, "reason", http.StatusBadRequest},
	{auth.ErrName, "name", http.StatusBadRequest},
	{auth.ErrGroup, "groups", http.StatusBadRequest},
	{limits.ErrUsername, "username", http.StatusBadRequest},
	{errUnconfirmed, "username", http.StatusBadRequest},
	{limits.ErrEmail, "email", http.StatusBadRequest},
	{limits.ErrPhone, "phone", http.StatusBadRequest},
	{auth.ErrNameTaken, "username", http.StatusConflict},
	{auth.ErrEmailTaken, "email", http.StatusConflict},
	{auth.ErrPhoneTaken, "phone", http.StatusConflict},
	{auth.ErrLastAdmin, "", http.StatusConflict},
	{auth.ErrRecovering, "", http.StatusConflict},
	{limits.ErrHoldEnded, "", http.StatusConflict},
}

// show renders a page, along with err if the administrator can put that right.
func show(r *site.Request, err error, page templ.Component) error {
	if err == nil {
		return r.Show(http.StatusOK, page)
	}
	var status int
	var field string
	if errors.As(err, new(auth.SearchError)) {
		status = http.StatusBadRequest
	} else if errors.As(err, new(auth.Conflict)) {
		status = http.StatusConflict
	}
	for _, m := range mendable {
		if errors.Is(err, m.err) {
			status, field = m.status, m.field
		}
	}
	if status == 0 {
		return err
	}
	r.Page.Problems = append(r.Page.Problems, templates.Problem{Field: field, Message: templates.AdminLabel(err.Error())})
	return r.Show(status, page)
}

func actor(r *site.Request) auth.Actor { return auth.Administrator(r.Session) }

// number reads an id. What is not a number finds nothing.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

const pageLength = 50

func cursor(r *site.Request) db.Cursor {
	return db.Cursor{Before: number(r.QueryParam("before")), Most: pageLength}
}

// relink is a path with this request's search, at its start, and any further names and values.
func relink(r *site.Request, path string, pairs ...string) string {
	query := r.Request().URL.Query()
	for _, name := range []string{"before", "after", "list", "done"} {
		query.Del(name)
	}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func paging[T any](r *site.Request, page db.Page[T], pairs ...string) (p templates.AdminPaging) {
	if cursor(r).Before > 0 {
		p.First = relink(r, r.Page.Path)
	}
	if page.Next != 0 {
		p.Next = relink(r, r.Page.Path, append(pairs, "before", strconv.FormatInt(page.Next, 10))...)
		p.Short = len(page.Items) < pageLength
	}
	return p
}

func views[T, View any](items []T, view func(T) View) []View {
	return db.Convert(db.Page[T]{Items: items}, view).Items
}
