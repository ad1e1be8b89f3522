package tests

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/auth/admin"
	"holdfast/internal/rig"
)

func TestAKeyReadsAUserUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	path := "/users/" + s.UserID("owner")
	shop := s.Backend("shop", "read")

	user := shop.Get(path).Want(http.StatusOK)
	if user.Text("email") != ownerEmail || user.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("got %v %s", user.Header, user.Body)
	}
	shop.Get("/users/nobody").WantProblem(http.StatusNotFound, "no_account")
	shop.Get("/nothing").WantProblem(http.StatusNotFound, "no_route")
	shop.Call(http.MethodPut, path, nil).WantProblem(http.StatusMethodNotAllowed, "no_route")
	shop.Get(path+"?colour=red").WantProblem(http.StatusUnprocessableEntity, "invalid_request")
	shop.Get("/openapi.json").Want(http.StatusOK)
	s.Backend("till", "approvals").Get(path).WantProblem(http.StatusForbidden, "not_permitted")
	isListed := func() bool { return strings.Contains(s.Run("api-key", "list"), "127.0.0.1") }
	rig.Eventually(t, "its use is listed", isListed)

	s.Run("api-key", "revoke", "shop")
	rig.Eventually(t, "the key is refused", func() bool { return shop.Get(path).Status != http.StatusOK })
	shop.Get(path).WantProblem(http.StatusUnauthorized, "wrong_key")
}

func TestABackendLooksAfterAUser(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", "read,users,support")
	added := shop.Post("/users", object{"username": "ann", "email": "typo@example.com", "groups": []string{"buyers"}}).
		Want(http.StatusCreated)
	path := "/users/" + added.Text("id")
	if sent := s.Inbox.Next("typo@example.com", "invite").Link; !strings.HasSuffix(added.Text("invitation_url"), sent) {
		t.Errorf("sent %s, and gave %s", sent, added.Body)
	}
	correction := object{"email": ownerEmail, "name": "Ann <b>"}
	if edited := shop.Call(http.MethodPatch, path, correction).Want(http.StatusOK); edited.Text("name") != "Ann <b>" {
		t.Errorf("got %s", edited.Body)
	}
	wantDeadLinks(s.Visitor(), added.Text("invitation_url"))
	ann := s.Visitor()
	s.enrolApp(ann.Get(s.Inbox.Next(ownerEmail, "invite").Link).Press("Get started").
		Press("Continue", "password", ownerPassword))
	shop.Call(http.MethodPatch, path, correction).Want(http.StatusOK) // it is so already

	shop.Post(path+"/sign-out", object{"reason": " "}).WantProblem(http.StatusBadRequest, "no_reason")
	shop.Post(path+"/sign-out", because).Want(http.StatusOK)
	ann.Get("/account").WantPath("/login")
	shop.Post(path+"/freeze", because).Want(http.StatusOK)
	if user := shop.Get(path); user.JSON["frozen"] != true {
		t.Errorf("got %s", user.Body)
	}
	want := []string{"frozen", "signed_out", "invited", "account_edited", "account_edited", "account_created"}
	if got := shop.all("/events?by=key+(shop)&user="+added.Text("id"), "kind"); !slices.Equal(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

// all follows a list to its end, two items at a time, and returns one field of each.
func (b *backend) all(path, field string) (values []string) {
	b.t.Helper()
	for cursor := ""; ; {
		page := b.Get(path + "&limit=2&cursor=" + cursor).Want(http.StatusOK)
		for _, item := range page.JSON["items"].([]any) {
			values = append(values, fmt.Sprint(item.(object)[field]))
		}
		cursor = page.Text("next")
		if cursor == "" {
			return values
		}
	}
}

func TestABackendReadsUsersHoldsDisputesAndFigures(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	shop, id := s.Backend("shop", "read,users"), s.UserID("owner")
	for _, name := range []string{"a+b@example.org", "bea", "cat", "dan"} {
		shop.Post("/users", object{"username": name}).Want(http.StatusCreated)
	}
	guessIntoHold(s.server)
	want := func(path, field string, values ...string) {
		t.Helper()
		if got := shop.all(path, field); !slices.Equal(got, values) {
			t.Errorf("%s has %q, want %q", path, got, values)
		}
	}
	want("/users?q=", "username", "a+b@example.org", "bea", "cat", "dan", "owner")
	want("/users?q="+url.QueryEscape(ownerPhone), "id", id)
	want("/users?q="+id, "username", "owner")
	want("/users?q=nobody", "username")
	want("/holds?q="+id, "reason", "wrong_codes")
	want("/holds?past=true", "reason")
	if story := shop.Get("/holds/1").Want(http.StatusOK); len(story.JSON["events"].([]any)) != 11 {
		t.Errorf("got %s", story.Body)
	}

	withPassword(owner, thiefPassword)
	want("/users?state=cooling", "cooling_off_until", s.Clock.Now().Add(lifeDay).Format(time.RFC3339))
	s.Visitor().Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze")
	want("/disputes?settled=false", "account_id", id)
	shop.Get("/disputes/1").Want(http.StatusOK)
	if figures := shop.Get("/status?period=7d"); figures.JSON["open_disputes"] != 1.0 || figures.JSON["holds"] != 1.0 {
		t.Errorf("got %s", figures.Body)
	}
}

func TestTheAPIRefusesBadInputClearly(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", "read,users")
	for _, c := range []struct {
		body       string
		status     int
		code, says string
	}{
		{``, 400, "bad_request", "required"},
		{`{"username":`, 400, "bad_request", "body"},
		{`[]`, 422, "invalid_request", "expected object"},
		{`{}`, 422, "invalid_request", "username"},
		{`{"username":7}`, 422, "invalid_request", "body.username"},
		{`{"username":"ann","Email":"ann@example.com"}`, 422, "invalid_request", "body.Email"},
		{`{"username":"ann","password":"hunter2"}`, 422, "invalid_request", "body.password"},
		{`{"username":"ann","phone":"12"}`, 400, "", "body.phone"},
		{`{"username":"a\u0000"}`, 400, "", "body.username"},
		{`{"username":"` + strings.Repeat("a", 33<<10) + `"}`, 413, "too_large", "too large"},
	} {
		reply := shop.Post("/users", c.body)
		reply.WantProblem(c.status, cmp.Or(c.code, reply.Text("code")))
		if !strings.Contains(reply.Body, c.says) || strings.Contains(reply.Body, "hunter2") {
			t.Errorf("%.50s got %s", c.body, reply.Body)
		}
	}
	shop.Post("/users", "username=ann", "Content-Type", "application/x-www-form-urlencoded").
		WantProblem(http.StatusUnsupportedMediaType, "not_json")
	for _, path := range []string{"/users?limit=0", "/users?limit=201", "/users?state=odd", "/holds/x"} {
		shop.Get(path).WantProblem(http.StatusUnprocessableEntity, "invalid_request")
	}
	shop.Get("/events?cursor=!").WantProblem(http.StatusBadRequest, "bad_cursor")
	shop.Get("/holds?cursor=YQ").WantProblem(http.StatusBadRequest, "bad_cursor")
	shop.Get("/events?from=never").WantProblem(http.StatusBadRequest, "bad_search")
	shop.Get("/users/%00").WantProblem(http.StatusNotFound, "no_account")
	if n := s.count("SELECT COUNT(*) FROM accounts"); n != 0 {
		t.Errorf("%d accounts were made", n)
	}
}

func TestWrongKeysAreChargedToTheirSourceAndStopNoRightOne(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", "read")
	wrong := &backend{t: t, URL: s.URL, Key: shop.Key[:len(shop.Key)-1] + "x"}
	for range 50 {
		wrong.Get("/users").WantProblem(http.StatusUnauthorized, "wrong_key")
	}
	wrong.Get("/users").WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	wrong.Call(http.MethodGet, "/users", nil, "X-Forwarded-For", "198.18.0.9").Want(http.StatusUnauthorized)
	shop.Get("/users").Want(http.StatusOK)
	if n := s.count("SELECT (SELECT COUNT(*) FROM holds) + (SELECT COUNT(*) FROM counters)"); n != 0 {
		t.Errorf("wrong keys stored %d rows", n)
	}
	if strings.Contains(s.Output.String()+s.Run("api-key", "list", "--json")+s.Run("event", "list"), shop.Key) {
		t.Error("the key was shown again")
	}
}

func TestEachKeyHasSharesOfItsOwn(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SMS_DAILY_LIMIT=10", "LIMITS_KEY_REQUESTS=20", "LIMITS_KEY_NOTICES_A_DAY=2",
		"LIMITS_KEY_MAILS_A_DAY=3")
	shop, other := s.Backend("shop", "users,read"), s.Backend("other", "users")
	added := 0
	invite := func(b *backend, field, contact string) *apiReply {
		added++
		return b.Post("/users", object{"username": fmt.Sprint("guest", added), field: contact})
	}
	for i := range 3 {
		invite(shop, "phone", fmt.Sprint("+1202555013", i)).Want(http.StatusCreated)
	}
	invite(shop, "phone", laterPhone).WantProblem(http.StatusTooManyRequests, "key_texts_spent")
	invite(other, "phone", laterPhone).Want(http.StatusCreated) // so the refused one had stored nothing
	s.wantSent(1, laterPhone, "invite")

	invite(shop, "email", "one+1@example.com").Want(http.StatusCreated)
	invite(shop, "email", "one+2@example.com").Want(http.StatusCreated)
	invite(shop, "email", "one+3@example.com").WantProblem(http.StatusTooManyRequests, "key_recipient_spent")
	invite(shop, "email", "two@example.com").Want(http.StatusCreated)
	invite(shop, "email", "three@example.com").WantProblem(http.StatusTooManyRequests, "key_mails_spent")
	for range 11 {
		invite(shop, "name", "Quiet").Want(http.StatusCreated)
	}
	invite(shop, "name", "Quiet").WantProblem(http.StatusTooManyRequests, "key_requests_spent")
	shop.Get("/users").Want(http.StatusOK)
	invite(other, "name", "Quiet").Want(http.StatusCreated)

	s.pass(25 * time.Hour)
	first := invite(shop, "phone", ownerPhone).Want(http.StatusCreated)
	second := invite(shop, "phone", "+12025550140").Want(http.StatusCreated)
	// One text is left, and a deletion takes two.
	shop.Call(http.MethodDelete, "/users/"+first.Text("id"), nil).
		WantProblem(http.StatusTooManyRequests, "key_texts_spent")
	other.Call(http.MethodDelete, "/users/"+second.Text("id"), nil).Want(http.StatusAccepted)
}

func TestCommandsTakeAUsersID(t *testing.T) {
	t.Parallel()
	s := start(t)
	added := printedJSON[admin.AddedUser](s, "user", "add", "Ann", "--email", ownerEmail)
	if added.Username != "ann" || linkIn(t, added.Invitation) != added.Invitation {
		t.Errorf("got %+v", added)
	}
	s.Run("user", "add", added.ID) // which must not pass for Ann
	s.Run("user", "disable", added.ID, "--reason", "left")
	if shown := printedJSON[admin.User](s, "user", "show", added.ID); shown.Username != "ann" || !shown.Disabled {
		t.Errorf("got %+v", shown)
	}
	s.Run("hold", "list", added.ID)
	s.Run("user", "delete", added.ID, "--reason", "left")
}

func TestTheConsoleMakesShowsOnceAndRevokesAKey(t *testing.T) {
	t.Parallel()
	s, console := startConsole(t)
	form := console.Get("/admin").Follow("API keys").WantText("There are no keys").Follow("Make a key")
	form.Press("Make the key", "name", "shop", "reason", "launch").WantText("one or more of these permissions")
	s.Clock.Advance(6 * time.Minute)
	again := form.Press("Make the key", "name", "shop", "may", "support", "reason", "launch").WantPath("/login")
	made := again.Press("Continue", "identifier", "admin", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("what you had entered").Press("Make the key")
	shop := &backend{t: t, URL: s.URL, Key: made.Doc.Find(".secret").Text()}
	signOut := "/users/" + s.UserID("owner") + "/sign-out"
	shop.Post(signOut, object{"reason": "lost a laptop"}).Want(http.StatusOK)

	rig.Eventually(t, "its use is shown", func() bool { return console.Get("/admin/keys").Has("from 127.0.0.1") })
	list := console.Get("/admin/keys").WantText("shop", "support", "by admin").WantNoText(shop.Key)
	console.Get("/admin/events?by=key+(shop)").WantText("Signed out", "lost a laptop", "key (shop)")
	list.Follow("Revoke").Press("Revoke the key", "reason", "leaked").WantText("The key is revoked", "no keys")
	shop.Post(signOut, because).WantProblem(http.StatusUnauthorized, "wrong_key")
	console.Get("/admin/events").WantText("API key made", "shop (support): launch", "API key revoked")
}
