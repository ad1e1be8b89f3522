package tests

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
)

func TestCheckNamesEachFix(t *testing.T) {
	t.Parallel()
	s := start(t, "TRUSTED_PROXIES=", "DATABASE_URL=", "REDIS_URL=")
	s.wantExit(0, []string{"check", "--text", ownerPhone, "--mail", ownerEmail},
		"ok    server and proxy", "ok    test through [sms]")
	s.Inbox.Next(ownerPhone, "test")
	s.Inbox.Next(ownerEmail, "test")
	s.wantExit(cli.ExitFailed, []string{"check", "--text", ownerPhone}, "try again in 30s")

	target, _ := url.Parse(s.URL)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()
	s.Set("BASE_URL=" + proxy.URL)
	if err := os.Chmod(filepath.Join(s.DataDir, "holdfast.db"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.wantExit(cli.ExitFailed, []string{"check"}, "add that address to trusted_proxies", "chmod 600", "2 checks failed")
}

func TestEventsArePostedInOrderThroughAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	got, refused := &output{}, &output{}
	signer, _ := standardwebhooks.NewWebhook(webhookSecret)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if down.Load() || signer.Verify(body, r.Header) != nil {
			_, _ = refused.Write(body)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = got.Write(body)
	}))
	defer receiver.Close()
	down.Store(true)
	s := start(t, "WEBHOOK_URL="+receiver.URL, "WEBHOOK_SECRET="+webhookSecret, "WEBHOOK_KINDS=account_created")
	s.Run("user", "add", "first")
	s.Run("user", "export")
	s.Run("user", "add", "second")
	rig.Eventually(t, "a post is refused", func() bool { return refused.String() != "" })
	s.Stop()
	down.Store(false)
	s.Clock.Advance(time.Minute)
	s.Start()
	rig.Eventually(t, "both arrive", func() bool { return strings.Contains(got.String(), "second") })
	if all := got.String(); !strings.HasPrefix(all, `{"account":"first"`) || strings.Count(all, `"type"`) != 2 {
		t.Fatal(all)
	}
}

func TestTheFallbackCarriesATextAndMetricsShowIt(t *testing.T) {
	t.Parallel()
	second, address := rig.NewInbox(t), "127.0.0.1:"+freePort(t)
	s := start(t,
		"SMS_FALLBACK_GATEWAY=webhook",
		"SMS_FALLBACK_URL="+second.SMSURL,
		"SMS_FALLBACK_SECRET="+webhookSecret,
		"METRICS_LISTEN="+address,
	)
	s.AddUser("owner", "--phone", ownerPhone, "--email", ownerEmail)
	s.Inbox.FailSMS(http.StatusUnauthorized)
	v := s.Visitor()
	v.Get("/readyz").WantStatus(http.StatusOK)
	v.Get("/metrics").WantStatus(http.StatusNotFound)
	v.Get("/link/INVENTED")
	s.GivePassword(v, "owner").Press("Continue", "code", second.Next(ownerPhone, "code").Code).WantPath("/account")
	page := rig.NewVisitor(t, "http://"+address).Get("/metrics").Body
	wanted := []string{
		`fallback="false",result="failed"} 1`,
		`route="/link/:token"`,
		"holdfast_sms_budget_spent 2",
		"holdfast_database_up 1",
		"# TYPE holdfast_requests_total counter\n",
		"# TYPE holdfast_wrong_passwords gauge\n",
		"# TYPE go_goroutines gauge\n",
	}
	for _, want := range wanted {
		if !strings.Contains(page, want) || strings.Contains(page, "INVENTED") || strings.Contains(page, `"/metrics"`) {
			t.Fatalf("want %s and no visitor's words in:\n%s", want, page)
		}
	}
}

func TestCheckReachesANameUnderLocalhost(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.Set("BASE_URL=" + strings.Replace(s.URL, "localhost", "auth.localhost", 1))
	s.Start()
	s.wantExit(0, []string{"check"}, "ok    server and proxy")
}

func TestFailingTextsOfferAnotherWayAndAlertAdministrators(t *testing.T) {
	t.Parallel()
	s := start(t, "SMS_DAILY_LIMIT=5")
	s.AddOwner("--admin")
	s.Inbox.FailSMS(http.StatusUnauthorized)
	for _, phone := range []string{"+12025550121", "+12025550122", "+12025550123"} {
		s.AddUser("user"+phone[8:], "--phone", phone)
		v := s.Visitor()
		s.GivePassword(v, phone)
		saysSo := func() bool { return v.Get("/login/verify").Has("We could not send the text") }
		rig.Eventually(t, "the page says so", saysSo)
	}
	alerts := s.Inbox.Next(ownerEmail, "alert").Subject + s.Inbox.Next(ownerEmail, "alert").Subject
	if !strings.Contains(alerts, "budget") || !strings.Contains(alerts, "not being delivered") {
		t.Fatal(alerts)
	}
}

func TestAStrangerIsNotToldThatATextFailed(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code")
	s.Run("user", "add", "owner", "--phone", ownerPhone)
	s.Inbox.FailSMS(http.StatusUnauthorized)
	v := s.Visitor()
	before := v.Get("/login").Press("Continue", "identifier", ownerPhone).Text
	rig.Eventually(t, "the text fails", func() bool { return strings.Contains(s.Output.String(), "delivery failed") })
	s.Restart()
	if after := v.Get("/login/verify").Text; after != before {
		t.Fatalf("%s\n%s", before, after)
	}
}

func TestTheDemoLeadsToTheConsoleAndServeHasNoneOfIt(t *testing.T) {
	t.Parallel()
	s, port, printed := start(t), freePort(t), &output{}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan int, 1)
	go func() {
		ended <- cli.Run(ctx, &cli.World{
			Args:    []string{"demo", "--port", port},
			Environ: s.environ,
			Stdout:  printed,
			Stderr:  printed,
			Clock:   s.Clock.Now,
		})
	}()
	defer func() { stop(); <-ended }()
	for len(ended) == 0 && !strings.Contains(printed.String(), "is running at") {
		time.Sleep(20 * time.Millisecond) // its history can outlast Eventually under the race detector
	}
	v := rig.NewVisitor(t, "http://localhost:"+port)
	code := v.Get("/").WantText("target@example.com").Doc.Find("#code-admin").Text()
	v.Get("/login").Press("Continue", "identifier", "admin", "password", demoPassword).Press("Continue", "code", code)
	v.Get("/admin/holds").WantText("target", "Release")

	s.Visitor().Get("/demo").WantStatus(http.StatusNotFound)
	if sent := s.Inbox.All("", ""); len(sent) > 0 || strings.Contains(s.Run("user", "export"), "target") {
		t.Fatalf("the demo used the operator's installation: %v", sent)
	}

	second := &output{}
	status := cli.Run(ctx, &cli.World{
		Args:   []string{"demo", "--port", port},
		Stdout: second,
		Stderr: second,
		Clock:  s.Clock.Now,
	})
	said := second.String()
	if status != cli.ExitFailed || !strings.Contains(said, "--port") || strings.Contains(said, "Ctrl+C") {
		t.Errorf("a second demo on the same port ended with %d, saying %q", status, said)
	}
}
