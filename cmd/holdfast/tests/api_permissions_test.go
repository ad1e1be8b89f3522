package tests

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
)

const everyPermission = "read,support,users,approvals,verifications"

var because = object{"reason": "a reason"}

// permissionOf is written out by hand, so that no operation gets or changes its permission unnoticed.
// Whatever is under /approvals or /verifications needs the permission of that name.
var permissionOf = map[string]string{
	"GET /users":                       "read",
	"GET /users/{id}":                  "read",
	"GET /holds":                       "read",
	"GET /holds/{id}":                  "read",
	"GET /disputes":                    "read",
	"GET /disputes/{id}":               "read",
	"GET /events":                      "read",
	"GET /status":                      "read",
	"POST /holds/{id}/release":         "support",
	"POST /users/{id}/sign-out":        "support",
	"POST /users/{id}/freeze":          "support",
	"POST /users":                      "users",
	"PATCH /users/{id}":                "users",
	"DELETE /users/{id}":               "users",
	"POST /users/{id}/invite":          "users",
	"POST /users/{id}/disable":         "users",
	"POST /users/{id}/enable":          "users",
	"POST /users/{id}/cancel-deletion": "users",
}

type describedOperation struct{ method, path, needs string }

func (op describedOperation) String() string { return op.method + " " + op.path }

func (op describedOperation) on(id string) string { return strings.ReplaceAll(op.path, "{id}", id) }

// describedOperations reads the OpenAPI description, which needs no key.
func describedOperations(s *server) (all []describedOperation) {
	s.t.Helper()
	var description struct {
		Paths map[string]map[string]struct{ Security []map[string][]string }
	}
	reply := (&backend{t: s.t, URL: s.URL}).Get("/openapi.json").Want(http.StatusOK)
	if err := json.Unmarshal([]byte(reply.Body), &description); err != nil {
		s.t.Fatal(err)
	}
	for path, methods := range description.Paths {
		for method, op := range methods {
			all = append(all, describedOperation{strings.ToUpper(method), path, op.Security[0]["key"][0]})
		}
	}
	return all
}

func TestTheDescriptionHasEveryRouteOfTheAPI(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	var served, described []string
	for _, route := range s.router().Routes() {
		path, isAPI := strings.CutPrefix(route.Path, "/api/v1")
		if isAPI && path != "/openapi.json" {
			served = append(served, route.Method+" "+strings.ReplaceAll(path, ":id", "{id}"))
		}
	}
	for _, op := range describedOperations(s.server) {
		described = append(described, op.String())
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served: %q\ndescribed: %q", served, described)
	}
	for op := range permissionOf {
		if !slices.Contains(served, op) {
			t.Errorf("%s is not served", op)
		}
	}
}

func TestEveryOperationNeedsItsPermissionAndNoOther(t *testing.T) {
	t.Parallel()
	s, administrator := startConsole(t, "LIMITS_SOURCE_FAILURES=1000")
	backends := map[string]*backend{}
	for _, p := range apikey.Permissions {
		backends[string(p)] = s.Backend(string(p), string(p))
	}
	var cookies []string
	for _, c := range administrator.Cookies() {
		cookies = append(cookies, c.Name+"="+c.Value)
	}
	noKey := &backend{t: t, URL: s.URL}
	for _, op := range describedOperations(s) {
		wanted, listed := permissionOf[op.String()]
		if subject := strings.Split(op.path, "/")[1]; subject == "approvals" || subject == "verifications" {
			wanted, listed = subject, true
		}
		if !listed || op.needs != wanted {
			t.Errorf("%s is described as needing %q, want %q", op, op.needs, wanted)
		}
		noKey.Call(op.method, op.on("1"), because, "Cookie", strings.Join(cookies, "; ")).
			WantProblem(http.StatusUnauthorized, "wrong_key")
		for held, b := range backends {
			reply := b.Call(op.method, op.on("1"), because)
			switch {
			case held != wanted:
				reply.WantProblem(http.StatusForbidden, "not_permitted")
			case !slices.Contains([]int{200, 400, 404, 422}, reply.Status):
				t.Errorf("%s with %s got %d: %s", op, held, reply.Status, reply.Body)
			}
		}
	}
}

func TestNoKeyActsOnAnyoneWhoMayUseTheConsole(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"--admin", "--support"} {
		s := startLife(t)
		s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP) // so that the owner is not the last
		s.AddOwner(role)
		guessIntoHold(s.server)
		id, leaked := s.UserID("owner"), s.Backend("leaked", everyPermission)
		for _, op := range describedOperations(s.server) {
			if op.method != http.MethodGet && strings.HasPrefix(op.path, "/users/{id}") {
				leaked.Call(op.method, op.on(id), because).WantProblem(http.StatusForbidden, "forbidden")
			}
		}
		leaked.Post("/holds/1/release", because).WantProblem(http.StatusForbidden, "forbidden")
		if n := s.count("SELECT COUNT(*) FROM events WHERE actor = 'key (leaked)'"); n != 0 {
			t.Errorf("the key left %d events", n)
		}
	}
}

func TestNoKeyMakesAnyoneWhoMayUseTheConsole(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	leaked := s.Backend("leaked", everyPermission)
	added := leaked.Post("/users", object{"username": "eve", "groups": []string{"admin"}}).Want(http.StatusCreated)
	for _, field := range []string{"admin", "administrator", "support", "support_staff"} {
		leaked.Post("/users", object{"username": "mallory", field: true}).Want(http.StatusUnprocessableEntity)
		leaked.Call(http.MethodPatch, "/users/"+added.Text("id"), object{field: true}).
			Want(http.StatusUnprocessableEntity)
	}
	if printedJSON[admin.User](s.server, "user", "show", "eve").Staff() {
		t.Error("eve may use the console")
	}

	s.wantNoPromotion("eve")
	s.enrolApp(s.Visitor().Get(added.Text("invitation_url")).Press("Get started").
		Press("Continue", "password", ownerPassword))
	s.Run("user", "edit", "eve", "--support", "--reason", "hired")
}

func (s *life) wantNoPromotion(name string) {
	s.t.Helper()
	for _, role := range []string{"--admin", "--support"} {
		printed, code := s.Try("", "user", "edit", name, role, "--reason", "hired")
		if code == 0 || !strings.Contains(printed, "add it again yourself") {
			s.t.Errorf("giving %s %s printed: %s", name, role, printed)
		}
	}
}

func TestANumberThatAKeyChoseIsNeverInvitedToTheConsole(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"password", "code"} {
		s := startLife(t, "SIGN_IN="+mode)
		leaked := s.Backend("leaked", everyPermission)
		leaked.Post("/users", object{"username": "ann", "phone": ownerPhone}).Want(http.StatusCreated)
		bob := leaked.Post("/users", object{"username": "bob", "email": laterEmail}).Want(http.StatusCreated)
		leaked.Call(http.MethodPatch, "/users/"+bob.Text("id"), object{"phone": laterPhone}).Want(http.StatusOK)
		s.wantNoPromotion("ann")
		s.wantNoPromotion("bob")
		if mode == "code" { // the refusal's advice works
			ann := s.Visitor()
			s.byText(ann, ownerPhone)
			s.pass(lifeDay + time.Hour) // a new browser's cooling-off
			page := s.byText(ann, ownerPhone).Get("/account/authenticator").Press("Continue")
			page.Press("Continue", "code", s.TOTP(secretOn(page)))
			s.Run("user", "edit", "ann", "--support", "--reason", "hired")
		}
	}
}

func TestAFreezeLeavesAnInvitationAlone(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", everyPermission)
	added := shop.Post("/users", object{"username": "ann"}).Want(http.StatusCreated)
	shop.Post("/users/"+added.Text("id")+"/freeze", because).WantProblem(http.StatusConflict, "awaiting_set_up")
	s.Visitor().Get(added.Text("invitation_url")).Press("Get started").
		Press("Continue", "password", ownerPassword).WantText("Scan this")
}

func TestNoKeyChangesTheContactsOfSomeonesAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	s.AddUser("imported", "--email", "imported@example.com") // it has no factor yet
	s.Run("user", "add", "invited", "--email", "invited@example.com")
	leaked := s.Backend("leaked", everyPermission)
	joined := leaked.Post("/users", object{"username": "joined", "email": laterEmail}).Text("invitation_url")
	s.enrolApp(s.Visitor().Get(joined).Press("Get started").Press("Continue", "password", ownerPassword))

	for _, name := range []string{"owner", "imported", "invited", "joined"} {
		for _, change := range []object{{"email": thiefEmail, "name": "Eve"}, {"phone": laterPhone}, {"email": ""}} {
			leaked.Call(http.MethodPatch, "/users/"+s.UserID(name), change).
				WantProblem(http.StatusForbidden, "forbidden")
		}
		if u := printedJSON[admin.User](s.server, "user", "show", name); u.Name != "" {
			t.Errorf("half of a refused change was saved: %+v", u)
		}
	}
	s.wantSent(0, thiefEmail, "invite")
}

func TestNoKeyChangesANumberThatSignsIn(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code")
	shop := s.Backend("shop", "users")
	ready := "/users/" + shop.Post("/users", object{"username": "ann", "phone": ownerPhone}).Text("id")
	shop.Call(http.MethodPatch, ready, object{"phone": laterPhone}).WantProblem(http.StatusForbidden, "forbidden")
	lacking := "/users/" + shop.Post("/users", object{"username": "bob"}).Text("id")
	shop.Call(http.MethodPatch, lacking, object{"phone": laterPhone}).Want(http.StatusOK)
	shop.Call(http.MethodPatch, lacking, object{"phone": ""}).WantProblem(http.StatusForbidden, "forbidden")
}

func TestNoKeyIsGivenALinkToSomeonesAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	s.AddUser("imported", "--email", laterEmail)
	leaked := s.Backend("leaked", everyPermission)
	s.Run("user", "reset", "owner", "--reason", "forgot")
	s.Run("user", "recover", "owner", "--reason", "lost phone")
	for _, op := range describedOperations(s.server) {
		for _, name := range []string{"owner", "imported"} {
			if reply := leaked.Call(op.method, op.on(s.UserID(name)), because); strings.Contains(reply.Body, "/link/") {
				t.Errorf("%s on %s gave %s", op, name, reply.Body)
			}
		}
	}
	s.AddUser("later", "--email", "second@example.com")
	leaked.Post("/users/"+s.UserID("later")+"/invite", because).Want(http.StatusOK)
	s.wantSent(1, "second@example.com", "invite")
}

func TestNoKeyGivesOutAnotherPersonsUsername(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddUser("former")
	s.AddUser("paul")
	s.Run("user", "delete", "former", "--reason", "left")
	leaked := s.Backend("leaked", everyPermission)
	for _, name := range []string{"former", "FORMER", "f0rmer", "paul", "pau1", "root"} {
		leaked.Post("/users", object{"username": name}).Want(http.StatusConflict)
	}
	leaked.Post("/users", object{"username": "former", "reuse_username": true}).Want(http.StatusUnprocessableEntity)
}

func TestAKeyEnablesOnlyWhatAKeyDisabled(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	shop, path := s.Backend("shop", "users"), "/users/"+s.UserID("owner")
	shop.Post(path+"/disable", because).Want(http.StatusOK)
	shop.Post(path+"/enable", because).Want(http.StatusOK)
	s.SignIn(s.Visitor(), "owner")

	shop.Post(path+"/disable", because).Want(http.StatusOK)
	s.Run("user", "disable", "owner", "--reason", "an intruder has it")
	shop.Post(path+"/disable", because).WantProblem(http.StatusConflict, "no_change")
	shop.Post(path+"/enable", because).WantProblem(http.StatusForbidden, "forbidden")
}

func TestAKeysDeletionWaitsAndIsTold(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	shop, path := s.Backend("shop", "users,read"), "/users/"+s.UserID("owner")
	for range 2 {
		asked := shop.Call(http.MethodDelete, path, nil).Want(http.StatusAccepted)
		if !strings.HasPrefix(asked.Text("delete_at"), "2030-03-11T09:00") {
			t.Errorf("got %s", asked.Body)
		}
	}
	s.wantSent(1, ownerEmail, "administered")
	if text := s.Inbox.Next(ownerPhone, "administered").Text; !strings.Contains(text, "deleted in 7 days") {
		t.Errorf("the owner was told %q", text)
	}
	s.SignIn(s.Visitor(), "owner").WantText("will be deleted").Press("Keep my account")
	s.pass(8 * lifeDay)
	s.upkeep()
	shop.Get(path).Want(http.StatusOK)

	shop.Call(http.MethodDelete, path, because).Want(http.StatusAccepted)
	s.Run("user", "cancel-deletion", "owner", "--reason", "a mistake")
	shop.Call(http.MethodDelete, path, because).Want(http.StatusAccepted)
	s.pass(7*lifeDay - time.Second)
	s.upkeep()
	shop.Get(path).Want(http.StatusOK)
	s.pass(time.Second)
	s.upkeep()
	shop.Get(path).WantProblem(http.StatusNotFound, "no_account")
}

func TestKeysCannotKeepReleasingAGuesser(t *testing.T) {
	t.Parallel()
	s := start(t, "LIMITS_KEY_RELEASES_A_DAY=1")
	s.AddOwner()
	guessIntoHold(s)
	s.Backend("one", "support").Post("/holds/1/release", because).Want(http.StatusOK)
	guessIntoHold(s)
	s.Backend("two", "support").Post("/holds/2/release", because).
		WantProblem(http.StatusTooManyRequests, "key_releases_spent")
	s.Run("hold", "release", "2", "--reason", "the owner called")
}
