package simulate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/auth/apikey"
)

const apiPrefix = "/api/v1"

// keyFloods shows that nothing shared can be used up by one API key, even one with every permission.
func keyFloods(s *study) []Row {
	var floods []*flood
	s.play(inPasswordMode(func(w *world) {
		for _, route := range w.server.Routes {
			chosen := len(s.floodedPaths) == 0 || slices.Contains(s.floodedPaths, route.Path)
			if route.TakesKey && chosen {
				f := &flood{method: route.Methods[0], path: route.Path, costly: route.Costly, byKey: true}
				floods = append(floods, f)
			}
		}
		for _, f := range floods {
			w.flood(f, s.floodRequests, func() attacker { return w.newKeyFlooder(f, s.floodRequests/2) })
			w.sleep(2 * day)
		}
	}))
	return under(fmt.Sprintf("Each of %d API routes flooded by one key", len(floods)), s.harmsOf("key_", floods)...)
}

// keyFlooder attacks one route with a key.
type keyFlooder struct {
	*browser
	flood    *flood
	key      string
	api      description
	victim   string     // the name of the mailbox that it aims mail at
	users    []*account // whom it acts on
	ids      []string   // of things that the route's path can name
	requests int
}

func (w *world) newKeyFlooder(f *flood, users int) *keyFlooder {
	x := &keyFlooder{browser: w.stranger(), flood: f, victim: w.newName("victim")}
	var may []string
	for _, p := range apikey.Permissions {
		may = append(may, string(p))
	}
	var err error
	x.key, err = w.server.Admin.AddAPIKey(w.ctx, operator, w.newName("flooder"), may, "a flood")
	w.check(err)
	w.check(json.Unmarshal([]byte(x.get(apiPrefix+"/openapi.json").page), &x.api))
	if !f.costly {
		users = 1
	}
	for range users {
		x.users = append(x.users, w.newAccount())
	}
	x.renew()
	return x
}

// renew gets something for the path to name: a new one of the key's own making, if it can make one.
func (x *keyFlooder) renew() {
	collection, _, namesOne := strings.Cut(x.flood.path, "/:")
	if !namesOne {
		return
	}
	created := struct{ ID string }{ID: "1"}
	if x.api.has(http.MethodPost, collection) {
		r := x.receive(x.flood.String(), serve(x.w.server.Site, x.next(http.MethodPost, collection)))
		x.w.check(json.Unmarshal([]byte(r.page), &created))
	}
	x.ids = []string{created.ID}
	if path.Base(collection) == "users" {
		for _, user := range x.users {
			x.ids = append(x.ids, user.id, created.ID)
		}
	}
}

func (x *keyFlooder) volley(requests int, meanwhile func()) {
	next := func() *http.Request { return x.next(x.flood.method, x.flood.path) }
	x.sendAtOnce(x.flood.String(), requests, next, meanwhile)
}

// burst does not wait when it is told to: a refusal for one user says nothing of the next.
func (x *keyFlooder) burst(requests int) {
	for ; requests > 0 && x.w.goesOn(); requests-- {
		x.receive(x.flood.String(), serve(x.w.server.Site, x.next(x.flood.method, x.flood.path)))
		x.w.sleep(time.Millisecond)
	}
}

// next makes a request with the fields that the description lists, and values that keep changing.
func (x *keyFlooder) next(method, route string) *http.Request {
	x.requests++
	n := x.requests
	values := map[string]string{
		"username": x.w.newName("flooder"), "name": "Name " + strconv.Itoa(n), "reason": "a reason",
		"email": fmt.Sprintf("%s+%d@example.com", x.victim, n), "phone": x.w.newPhone(),
		"user": x.users[n%len(x.users)].id, "text": "Pay " + strconv.Itoa(n), "code": "000000",
		"address": x.w.newAddress().String(),
	}
	leftOut := []string{"email", "phone"}[n%2] // so that neither's limit hides the other's
	fields := map[string]string{}
	for _, name := range x.api.fieldsOf(method, route) {
		isSpared := name == leftOut && strings.HasPrefix(route, apiPrefix+"/users")
		if value, known := values[name]; known && !isSpared {
			fields[name] = value
		}
	}
	body, err := json.Marshal(fields)
	x.w.check(err)
	if len(x.ids) > 0 {
		route = parameter.ReplaceAllString(route, x.ids[n%len(x.ids)])
	}
	r := x.request(method, route, nil)
	r.Header.Set("Authorization", "Bearer "+x.key)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Idempotency-Key", strconv.Itoa(n))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}

// description is the part of the OpenAPI description that says what each operation takes.
type description struct {
	Paths map[string]map[string]struct {
		RequestBody struct {
			Content map[string]struct{ Schema schema }
		}
	}
	Components struct{ Schemas map[string]schema }
}

type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]json.RawMessage
}

func describedPath(route string) string {
	return strings.ReplaceAll(strings.TrimPrefix(route, apiPrefix), ":id", "{id}")
}

func (d description) has(method, route string) bool {
	_, found := d.Paths[describedPath(route)][strings.ToLower(method)]
	return found
}

func (d description) fieldsOf(method, route string) []string {
	body := d.Paths[describedPath(route)][strings.ToLower(method)].RequestBody.Content["application/json"].Schema
	return slices.Collect(maps.Keys(d.Components.Schemas[path.Base(body.Ref)].Properties))
}
