package tests

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/rig"
)

// cluster is three instances behind a balancer that takes them in turn. They reach
// PostgreSQL and Redis through relays; commands and the test's queries go direct.
type cluster struct {
	*server         // never started: it has the commands, the clock and the inbox
	instances       [3]*server
	postgres, redis *dbtest.Relay
	database        *db.DB
}

// instanceHeader lets a visitor choose an instance.
const instanceHeader = "X-Instance"

// startCluster starts the instances at the same moment, on an empty database.
func startCluster(t *testing.T, settings ...string) *cluster {
	t.Helper()
	postgres, redis := dbtest.PostgresURL(t), dbtest.RedisURL(t)
	c := &cluster{
		server:   install(t, settings...),
		postgres: dbtest.NewRelay(t, postgres),
		redis:    dbtest.NewRelay(t, redis),
	}
	var addresses [3]string
	var turn atomic.Int64
	transport := &http.Transport{}
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			i, err := strconv.Atoi(r.In.Header.Get(instanceHeader))
			if err != nil {
				i = int(turn.Add(1))
			}
			r.Out.URL.Scheme, r.Out.URL.Host = "http", addresses[i%3]
			r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
		},
	})
	c.URL = fmt.Sprintf("http://localhost:%d", balancer.Listener.Addr().(*net.TCPAddr).Port)
	c.Set("DATABASE_URL="+postgres, "BASE_URL="+c.URL)

	var starting sync.WaitGroup
	for i := range c.instances {
		addresses[i] = "127.0.0.1:" + freePort(t)
		s := &server{t: t, URL: c.URL, Clock: c.Clock, Inbox: c.Inbox, Output: &output{}, environ: c.environ}
		s.Set("LISTEN="+addresses[i], "DATA_DIR="+t.TempDir(), "DATABASE_URL="+c.postgres.URL, "REDIS_URL="+c.redis.URL)
		c.instances[i] = s
		starting.Go(s.Start)
	}
	starting.Wait()
	t.Cleanup(func() {
		balancer.Close()
		transport.CloseIdleConnections()
	})
	if t.Failed() {
		t.FailNow()
	}
	c.database = dbtest.Open(t, db.Options{URL: postgres, Clock: c.Clock.Now})
	return c
}

// onInstance sends the visitor's next requests to one instance.
func onInstance(i int, v *rig.Visitor) *rig.Visitor {
	v.Header.Set(instanceHeader, strconv.Itoa(i))
	return v
}

func (c *cluster) count(query string) (n int) {
	c.t.Helper()
	if err := c.database.Read(c.t.Context(), func(tx db.ReadTx) error {
		tx.Row(query).Scan(&n)
		return nil
	}); err != nil {
		c.t.Fatal(err)
	}
	return n
}

func (c *cluster) codesCompared() int {
	return c.count("SELECT COUNT(*) FROM events WHERE kind = 'wrong_code'")
}

func (c *cluster) waitForOutbox() {
	c.t.Helper()
	rig.Eventually(c.t, "every message is sent or put off", func() bool {
		return c.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND problem = ''") == 0
	})
}

// sendTogether sends the forms at once, and counts the replies by status.
func sendTogether(forms []*rig.Form) map[int]int {
	statuses := map[int]int{}
	var mu sync.Mutex
	var sending sync.WaitGroup
	for _, form := range forms {
		sending.Go(func() {
			status := form.Send().Status
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	sending.Wait()
	return statuses
}

// guessInParallel sends 200 wrong codes at once, from 20 sign-ins that have the password.
func (c *cluster) guessInParallel() {
	c.t.Helper()
	c.AddUser("target", "--totp-secret", ownerTOTP)
	var forms []*rig.Form
	for range 20 {
		form := c.GivePassword(c.Visitor(), "target").Form("Continue", "code", c.TOTPAt(ownerTOTP, 100))
		forms = append(forms, slices.Repeat([]*rig.Form{form}, 10)...)
	}
	statuses := sendTogether(forms)
	compared := c.codesCompared()
	if compared != 10 || statuses[http.StatusBadRequest] != 10 || statuses[http.StatusTooManyRequests] != 190 {
		c.t.Errorf("%d codes were compared, where the budget is 10; the replies were %v", compared, statuses)
	}
}

// askForTexts has 30 strangers each ask for a text at once, with 20 a day allowed.
func (c *cluster) askForTexts() {
	c.t.Helper()
	var forms []*rig.Form
	for i := range 30 {
		number := fmt.Sprintf("+120255501%02d", i)
		c.Run("user", "add", fmt.Sprint("member", i), "--phone", number, "--totp-secret", ownerTOTP, "--send=false")
		forms = append(forms, c.Visitor().Get("/login").Form("Continue", "identifier", number))
	}
	sendTogether(forms)
	c.waitForOutbox()
	if sent := c.Inbox.SMSAttempts(); sent != 12 {
		c.t.Errorf("%d texts went out, where the strangers' share is 12", sent)
	}
}

var smallTextBudget = []string{"SIGN_IN=code", "SMS_DAILY_LIMIT=20"}

func TestClusterGuessesNeverPassABudget(t *testing.T) {
	t.Parallel()
	startCluster(t).guessInParallel()
}

func TestClusterSharesDelaysAndSourceCounts(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "LIMITS_SOURCE_FAILURES=6")
	guess := func(v *rig.Visitor, name string) *rig.Form {
		return v.Get("/login").Form("Continue", "identifier", name, "password", "a wrong password")
	}
	statuses := sendTogether(slices.Repeat([]*rig.Form{guess(c.Visitor(), "owner")}, 30))
	if statuses[http.StatusBadRequest] != 1 || statuses[http.StatusTooManyRequests] != 29 {
		t.Errorf("30 passwords for one name got %v", statuses)
	}
	sprayer := c.Visitor()
	var forms []*rig.Form
	for i := range 30 {
		forms = append(forms, guess(sprayer, fmt.Sprint("member", i)))
	}
	statuses = sendTogether(forms)
	if statuses[http.StatusBadRequest] != 6 || statuses[http.StatusTooManyRequests] != 24 {
		t.Errorf("30 passwords from one address got %v", statuses)
	}
}

func TestClusterKeepsTheSMSBudget(t *testing.T) {
	t.Parallel()
	startCluster(t, smallTextBudget...).askForTexts()
}

func TestClusterAcceptsEachSecretOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.AddUser("app", "--totp-secret", ownerTOTP)
	c.AddUser("texted", "--phone", ownerPhone)
	c.AddUser("forgetful", "--email", ownerEmail, "--totp-secret", ownerTOTP)
	race := func(what string, form func(i int) *rig.Form) {
		t.Helper()
		var forms []*rig.Form
		for i := range 6 {
			forms = append(forms, form(i))
		}
		before := c.count("SELECT COUNT(*) FROM events WHERE kind = 'signed_in'")
		statuses := sendTogether(forms)
		if n := c.count("SELECT COUNT(*) FROM events WHERE kind = 'signed_in'") - before; n != 1 {
			t.Errorf("%s worked %d times; the replies were %v", what, n, statuses)
		}
	}

	race("a TOTP step", func(i int) *rig.Form {
		return c.GivePassword(onInstance(i, c.Visitor()), "app").Form("Continue", "code", c.TOTP(ownerTOTP))
	})

	browser := c.Visitor()
	c.GivePassword(browser, "texted")
	code := c.Inbox.Next(ownerPhone, "").Code
	race("a texted code", func(i int) *rig.Form {
		return onInstance(i, browser.Clone()).Get("/login/verify").Form("Continue", "code", code)
	})

	c.Visitor().Get("/reset").Press("Send a reset link", "identifier", "forgetful")
	link := c.Inbox.Next(ownerEmail, "reset").Link
	race("a reset link", func(i int) *rig.Form {
		c.Clock.Advance(30 * time.Second)
		return onInstance(i, c.Visitor()).Get(link).Press("Continue").Press("Continue", "code", c.TOTP(ownerTOTP)).
			Form("Save the password", "password", "four other unrelated words")
	})
}

func TestClusterFinishesASignInBegunElsewhere(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.AddOwner()
	owner := c.Visitor()
	page := c.GivePassword(onInstance(0, owner), "owner")
	onInstance(1, owner)
	page = page.Press("Text me a code")
	code := c.Inbox.Next(ownerPhone, "").Code
	onInstance(0, owner) // which last saw the sign-in waiting for the app
	page.Press("Continue", "code", code).WantPath("/account")
	onInstance(2, owner).Get("/account").WantPath("/account")

	page = c.GivePassword(onInstance(1, owner), "owner")
	c.instances[1].Stop()
	onInstance(2, owner)
	page.Press("Continue", "code", c.TOTP(ownerTOTP)).WantPath("/account")
}

// withinASecond checks the promise on every instance. Only a request made after the
// second is up can fail it, however slow the machine is in answering.
func (c *cluster) withinASecond(what string, holds func(instance int) bool) {
	c.t.Helper()
	due := time.Now().Add(time.Second)
	for i := range c.instances {
		rig.Eventually(c.t, what, func() bool {
			late, held := time.Now().After(due), holds(i)
			if late && !held {
				c.t.Fatalf("%s took over a second to reach instance %d", what, i)
			}
			return held
		})
	}
}

func TestClusterSpreadsHoldsReleasesAndSignOuts(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "LIMITS_SHORT_HOLD_AFTER=1")
	c.AddOwner()
	owner := c.Visitor()
	account := c.SignIn(owner, "owner")

	var probes [3]*rig.Form
	for i := range probes {
		probes[i] = c.GivePassword(onInstance(i, c.Visitor()), "owner").Form("Continue", "code", c.TOTPAt(ownerTOTP, 1))
	}
	c.GivePassword(c.Visitor(), "owner").Press("Continue", "code", c.TOTPAt(ownerTOTP, 100))
	for _, probe := range probes {
		probe.Send().WantStatus(http.StatusTooManyRequests) // at once, and now from memory
	}

	var holds []struct{ ID int }
	if err := json.Unmarshal([]byte(c.Run("hold", "list", "--json")), &holds); err != nil || len(holds) != 1 {
		t.Fatalf("the holds are %v, %v", holds, err)
	}
	c.Run("hold", "release", strconv.Itoa(holds[0].ID), "--reason", "the owner called")
	c.withinASecond("the release", func(i int) bool {
		probes[i].Values.Set("code", c.TOTPAt(ownerTOTP, 1))
		signedIn := probes[i].Send().Path == "/account"
		if signedIn {
			c.Clock.Advance(30 * time.Second)
		}
		return signedIn
	})

	copied := owner.Clone()
	copied.NoRedirects = true
	// With a session, /login redirects without a query of its own.
	signedIn := func(i int) bool { return onInstance(i, copied).Get("/login").Status != http.StatusOK }
	for i := range c.instances {
		if !signedIn(i) {
			t.Fatalf("instance %d does not know the session", i)
		}
	}
	account.Press("Sign out")
	c.withinASecond("the sign-out", func(i int) bool { return !signedIn(i) })
}

func TestClusterTakesEachMessageOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	var forms []*rig.Form
	for i := range 30 {
		address := fmt.Sprintf("member%d@example.com", i)
		c.Run("user", "add", fmt.Sprint("member", i), "--email", address, "--totp-secret", ownerTOTP, "--send=false")
		forms = append(forms, c.Visitor().Get("/reset").Form("Send a reset link", "identifier", address))
	}
	sendTogether(forms)
	c.waitForOutbox()
	for i := range 30 {
		if got := c.Inbox.All(fmt.Sprintf("member%d@example.com", i), "reset"); len(got) != 1 {
			t.Errorf("member%d got %d messages", i, len(got))
		}
	}
	if again := c.count("SELECT COUNT(*) FROM outbox WHERE attempts <> 1"); again != 0 {
		t.Errorf("%d messages were not taken exactly once", again)
	}
}

func TestClusterStartsTogetherAndSharesItsKey(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	if n := c.count("SELECT COUNT(*) FROM goose_db_version WHERE version_id = 1"); n != 1 {
		t.Errorf("the first migration ran %d times", n)
	}
	// The operator may read any one of the three logs.
	for _, s := range c.instances {
		for i := range c.instances {
			onInstance(i, c.Visitor()).Get(linkIn(t, s.Output.String())).WantStatus(http.StatusOK)
		}
	}
	for key, want := range map[string]string{
		"":                      "database_url needs secret_key, the same on every instance",
		strings.Repeat("x", 40): "does not belong to this database",
	} {
		c.Set("SECRET_KEY=" + key)
		if printed, code := c.Try("", "serve"); code != cli.ExitFailed || !strings.Contains(printed, want) {
			t.Errorf("with the key %q, serve ended with %d:\n%s", key, code, printed)
		}
	}
}

func TestClusterWithRedisDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.AddOwner()
	c.redis.Cut()
	c.SignIn(c.Visitor(), "owner")
	c.guessInParallel()
	guess := func(instance int, v *rig.Visitor) *rig.Page {
		return onInstance(instance, v).
			Get("/login").
			Press("Continue", "identifier", "owner", "password", "a wrong password")
	}
	intruder := c.Visitor()
	guess(0, intruder).WantStatus(http.StatusBadRequest)
	guess(0, intruder).WantStatus(http.StatusTooManyRequests)

	c.redis.Restore()
	for _, s := range c.instances {
		rig.Eventually(t, "Redis is used again", func() bool {
			return strings.Contains(s.Output.String(), "Redis is back")
		})
		if n := strings.Count(s.Output.String(), "Redis is unavailable"); n != 1 {
			t.Errorf("the outage was logged %d times", n)
		}
	}
	intruder = c.Visitor()
	guess(0, intruder).WantStatus(http.StatusBadRequest)
	guess(1, intruder).WantStatus(http.StatusTooManyRequests)
}

func TestClusterKeepsTheSMSBudgetWithRedisDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, smallTextBudget...)
	c.redis.Cut()
	c.askForTexts()
}

func TestClusterWithPostgresDown(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*dbtest.Relay){"stopped": (*dbtest.Relay).Cut, "silent": (*dbtest.Relay).Freeze}
	for name, outage := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t)
			c.AddOwner()
			owner := c.Visitor()
			c.SignIn(owner, "owner")
			owner.NoRedirects = true
			session := func(i int) *rig.Page { return onInstance(i, owner).Get("/login") }
			for i := range c.instances {
				session(i).WantStatus(http.StatusSeeOther)
			}
			c.Clock.Advance(30 * time.Second)
			prompt, login := c.GivePassword(c.Visitor(), "owner"), c.Visitor().Get("/login")
			rightCode := prompt.Form("Continue", "code", c.TOTP(ownerTOTP))

			outage(c.postgres)
			due := time.Now().Add(4 * time.Second)
			for i := range c.instances {
				rig.Eventually(t, "the cached session stops passing", func() bool {
					late, passed := time.Now().After(due), session(i).Status == http.StatusSeeOther
					if late && passed {
						t.Fatalf("instance %d still passes its cached session", i)
					}
					return !passed
				})
			}
			// Right and wrong get the same page, so no secret can be tested.
			for _, form := range []*rig.Form{
				rightCode, prompt.Form("Continue", "code", c.TOTPAt(ownerTOTP, 100)),
				login.Form("Continue", "identifier", "owner", "password", ownerPassword),
				login.Form("Continue", "identifier", "owner", "password", "a wrong password"),
			} {
				form.Send().
					WantStatus(http.StatusServiceUnavailable).
					WantText("Sign-in is unavailable", "cannot reach its database")
			}
			owner.Get("/account").WantStatus(http.StatusServiceUnavailable).WantText("Sign-in is unavailable")

			c.postgres.Restore()
			for i := range c.instances {
				rig.Eventually(t, "the session passes again", func() bool {
					return session(i).Status == http.StatusSeeOther
				})
			}
			rightCode.Send().WantPath("/account")
			if n := c.codesCompared(); n != 0 {
				t.Errorf("%d wrong codes were compared", n)
			}
		})
	}
}
