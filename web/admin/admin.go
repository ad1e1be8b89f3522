// Package admin is the console. Its pages call the same operations as the commands.
package admin

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"

	"holdfast/auth/admin"
	"holdfast/internal/db"
	"holdfast/internal/problem"
	"holdfast/templates"
	"holdfast/web/site"
)

type console struct {
	admin *admin.Service
	site  *site.Site
}

// request is a visit by someone who may use the console.
type request struct {
	*site.Request
	actor admin.Actor
}

// HTTP is the request as it came. The embedded field hides Echo's method of the same name.
func (r *request) HTTP() *http.Request { return r.Request.Request() }

type handler func(*request) error

// Routes returns the console's part of the route table.
func Routes(s *site.Site, service *admin.Service) (routes []site.Route) {
	c := console{admin: service, site: s}
	get := func(path string, h handler) { routes = append(routes, site.Get("/admin"+path, c.guarded(h))) }
	post := func(path string, h handler) {
		routes = append(routes, site.Post("/admin"+path, site.StoresSends, site.BySession, c.guarded(h)))
	}

	get("", c.showDashboard)
	get("/holds", c.showHolds)
	get("/holds/:id", c.showHold)
	post("/holds/:id/release", c.releaseHold)
	get("/users", c.showUsers)
	get("/users/new", needing(admin.Users, c.showInvite))
	post("/users/new", c.invite)
	get("/users/:id", c.showUser)
	get("/users/:id/link", c.showLink)
	for _, a := range c.actions() {
		get("/users/:id/"+a.Name, c.showAction(a))
		post("/users/:id/"+a.Name, c.takeAction(a))
	}
	get("/disputes", c.showDisputes)
	get("/disputes/:id", c.showDispute)
	post("/disputes/:id", c.settle)
	get("/events", c.showEvents)
	get("/events/export", c.exportEvents)
	get("/keys", c.showKeys)
	get("/keys/new", needing(admin.Keys, c.showNewKey))
	post("/keys/new", c.makeKey)
	get("/keys/:name/revoke", c.showRevokeKey)
	post("/keys/:name/revoke", c.revokeKey)
	return routes
}

func (c console) guarded(h handler) site.Handler {
	return site.SignedIn(func(r *site.Request) error {
		actor, err := admin.Administrator(r.Session)
		if err != nil {
			return err
		}
		r.Page.Printer = c.site.Languages.Match() // the console is in English only
		r.Page.UTC = true                         // as its charts, filters and exports are
		err = h(&request{Request: r, actor: actor})
		if errors.Is(err, admin.ErrForbidden) {
			return r.Show(http.StatusForbidden, templates.AdminForbiddenPage())
		}
		return err
	})
}

// needing keeps a form from someone whom its operation would refuse.
func needing(p admin.Permission, h handler) handler {
	return func(r *request) error {
		if !r.actor.May(p) {
			return admin.ErrForbidden
		}
		return h(r)
	}
}

// show renders a page, along with err if the administrator can put that right.
func show(r *request, err error, page templ.Component) error {
	if err == nil {
		return r.Show(http.StatusOK, page)
	}
	p := problem.Of(err)
	if p.Status != http.StatusBadRequest && p.Status != http.StatusConflict {
		return err
	}
	shown := templates.Problem{Field: string(p.Field), Message: templates.AdminSentence(err.Error())}
	r.Page.Problem = shown
	return r.Show(p.Status, page)
}

// number reads an id. What is not a number finds nothing.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

const pageLength = 50

func cursor(r *request) db.Cursor {
	return db.Cursor{Before: number(r.QueryParam("before")), Most: pageLength}
}

// relink is a path with this request's search, at its start, and any further names and values.
func relink(r *request, path string, pairs ...string) string {
	query := r.HTTP().URL.Query()
	for _, name := range []string{"before", "after", "list"} {
		query.Del(name)
	}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func paging[T any](r *request, page db.Page[T], pairs ...string) (p templates.AdminPaging) {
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
