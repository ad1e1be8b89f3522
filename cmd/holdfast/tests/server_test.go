package tests

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/rig"
)

// This file starts the program.

const (
	ownerPassword = "three unrelated words"
	demoPassword  = "three sample words"
	ownerEmail    = "owner@example.com"
	ownerPhone    = "+12025550119"
	ownerTOTP     = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	sharedKey     = "the secret key that every instance is given"
	webhookSecret = "whsec_c2lnbmluZyBzZWNyZXQgZm9yIHRoZSB0ZXN0cw=="
)

// server is one installation. Its clock stands still until a test moves it.
type server struct {
	t       testing.TB
	URL     string
	Clock   *rig.Clock
	Inbox   *rig.Inbox
	Output  *output // what it has printed and logged
	DataDir string

	environ  []string
	stop     func()
	visitors atomic.Int32
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

var portsGiven sync.Map

// freePort never gives two tests the same port. It keeps below the ports that the system
// hands out, where any listener could take one before its server starts or restarts.
func freePort(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := fmt.Sprint(10000 + rand.IntN(10000))
		if _, given := portsGiven.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

// install prepares an installation with texts and mail going to an inbox. Settings
// are written as variables without their prefix, such as "SIGN_IN=code"; an empty
// value unsets one.
func install(t testing.TB, settings ...string) *server {
	t.Helper()
	port := freePort(t)
	s := &server{
		t: t, URL: "http://localhost:" + port, DataDir: t.TempDir(), Output: &output{},
		Clock: rig.NewClock(time.Date(2030, 3, 4, 9, 0, 0, 0, time.UTC)), Inbox: rig.NewInbox(t),
	}
	s.Set(
		"LISTEN=127.0.0.1:"+port, "DATA_DIR="+s.DataDir, "TRUSTED_PROXIES=127.0.0.1",
		"DEFAULT_REGION=US", "PROOF_OF_WORK=false",
		"SMS_GATEWAY=webhook", "SMS_URL="+s.Inbox.SMSURL, "SMS_SECRET="+webhookSecret,
		"EMAIL_URL=smtp+plain://"+s.Inbox.SMTPAddr, "EMAIL_FROM=sign-in@example.com",
	)
	if dbtest.OnPostgres() && !slices.Contains(settings, onlySQLite) {
		s.Set("DATABASE_URL="+dbtest.PostgresURL(t), "REDIS_URL="+dbtest.RedisURL(t), "SECRET_KEY="+sharedKey)
	}
	s.Set(settings...)
	return s
}

// onlySQLite is a setting for a test of the files in data_dir. It then runs without
// PostgreSQL and Redis, whichever set-up the suite is on.
const onlySQLite = "DATABASE_URL="

// start installs and starts a server.
func start(t testing.TB, settings ...string) *server {
	t.Helper()
	s := install(t, settings...)
	s.Start()
	return s
}

// Set changes settings, for the next start and for commands.
func (s *server) Set(settings ...string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut("HOLDFAST_"+setting, "=")
		kept := s.environ[:0:0]
		for _, old := range s.environ {
			if !strings.HasPrefix(old, name+"=") {
				kept = append(kept, old)
			}
		}
		s.environ = append(kept, name+"="+value)
	}
}

// Start runs holdfast serve until Stop or the end of the test.
func (s *server) Start() {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	starts, ended := strings.Count(s.Output.String(), "is running at"), make(chan int, 1)
	w := &cli.World{
		Args:       []string{"serve"},
		Environ:    s.environ,
		Stdout:     s.Output,
		Stderr:     s.Output,
		Clock:      s.Clock.Now,
		ClockSteps: s.Clock.Steps,
	}
	go func() { ended <- cli.Run(ctx, w) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if code := <-ended; code != 0 {
			s.t.Errorf("serve ended with %d:\n%s", code, s.Output)
		}
	})
	stop := s.stop
	s.t.Cleanup(func() {
		stop()
		if s.t.Failed() {
			s.t.Logf("the server said:\n%s", s.Output)
		}
	})
	rig.Eventually(s.t, "the server starts", func() bool {
		return len(ended) > 0 || strings.Count(s.Output.String(), "is running at") > starts
	})
	if len(ended) > 0 {
		s.t.FailNow()
	}
}

func (s *server) Stop() { s.stop() }

func (s *server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Try runs a command, and returns what it printed and its exit code.
func (s *server) Try(stdin string, args ...string) (string, int) {
	printed := &output{}
	code := cli.Run(context.Background(), &cli.World{
		Args:    args,
		Environ: s.environ,
		Stdin:   strings.NewReader(stdin),
		Stdout:  printed,
		Stderr:  printed,
		Clock:   s.Clock.Now,
	})
	return printed.String(), code
}

// Run runs a command that must succeed. The owner's password is on its input.
func (s *server) Run(args ...string) string {
	s.t.Helper()
	printed, code := s.Try(ownerPassword+"\n", args...)
	if code != 0 {
		s.t.Fatalf("holdfast %s ended with %d:\n%s", strings.Join(args, " "), code, printed)
	}
	return printed
}

// AddUser adds an account with the owner's password and whatever the flags give it.
func (s *server) AddUser(name string, flags ...string) {
	s.t.Helper()
	s.Run(append([]string{"user", "add", name, "--password-stdin"}, flags...)...)
}

// AddOwner adds "owner", who has an email address, a phone and an authenticator app.
func (s *server) AddOwner(flags ...string) {
	s.t.Helper()
	usual := []string{"--email", ownerEmail, "--phone", ownerPhone, "--totp-secret", ownerTOTP}
	s.AddUser("owner", append(usual, flags...)...)
}

// Visitor is a new browser at an address of its own.
func (s *server) Visitor() *rig.Visitor {
	v, n := rig.NewVisitor(s.t, s.URL), s.visitors.Add(1)
	v.Address = fmt.Sprintf("198.18.%d.%d", n/256, n%256)
	return v
}

// TOTP is what an authenticator app shows now.
func (s *server) TOTP(secret string) string { return s.TOTPAt(secret, 0) }

// TOTPAt is what an authenticator app shows so many steps from now.
func (s *server) TOTPAt(secret string, steps int) string {
	s.t.Helper()
	code, err := totp.GenerateCode(secret, s.Clock.Now().Add(time.Duration(steps)*30*time.Second))
	if err != nil {
		s.t.Fatal(err)
	}
	return code
}

// GivePassword takes a visitor through the first step.
func (s *server) GivePassword(v *rig.Visitor, name string) *rig.Page {
	s.t.Helper()
	return v.Get("/login?again=1").Press("Continue", "identifier", name, "password", ownerPassword)
}

// SignIn signs in with the owner's password and authenticator secret. It first moves
// the clock to a step that has not been used.
func (s *server) SignIn(v *rig.Visitor, name string) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(30 * time.Second)
	return s.GivePassword(v, name).Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")
}

var linkPattern = regexp.MustCompile(`https?://\S+/link/\w+`)

// linkIn finds the link in what a command or the server printed.
func linkIn(t testing.TB, printed string) string {
	t.Helper()
	link := linkPattern.FindString(printed)
	if link == "" {
		t.Fatalf("no link in:\n%s", printed)
	}
	return link
}

// secretOn reads the key from the page that sets up an authenticator app.
func secretOn(page *rig.Page) string {
	return strings.ReplaceAll(page.Doc.Find(".secret").Text(), " ", "")
}
