package tests

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// An account and an invented one, each by name, email and phone, spelt at the same lengths.
var (
	realNames     = [3]string{"holder", "holder@example.com", ownerPhone}
	inventedNames = [3]string{"nobody", "nobody@example.com", "+13035550119"}
)

const wrongRecoveryCode = "0000-0000-0000-0000-0000-0000"

// strangersRequests is everything that a stranger can ask. WHO stands for an identifier.
var strangersRequests = []string{
	"POST /login identifier=WHO&password=a+guess",
	"POST /login identifier=WHO&password=a+guess&remember=yes&factor=totp",
	"POST /login identifier=WHO&factor=recovery",
	"POST /login identifier=WHO&factor=passkey",
	"GET /login/work?identifier=WHO",
	"GET /login/verify",
	"GET /login/delivery?of=text",
	"POST /login/verify code=000000",
	"POST /login/verify factor=sms&code=000000",
	"POST /login/verify factor=sms&code=0000000000",
	"POST /login/verify factor=totp&code=000000&next_code=000000",
	"POST /login/verify code=000000&next_code=000000",
	"POST /login/verify code=" + wrongRecoveryCode,
	"POST /login/verify/resend",
	"POST /login/verify/method factor=sms",
	"POST /login/verify/method factor=totp",
	"POST /login/verify/method factor=recovery",
	"POST /login/verify/method factor=passkey",
	"POST /login/verify/passkey/options",
	"POST /login/verify/passkey state=a&credential=b",
	"POST /login/passkey/options identifier=WHO",
	"POST /login/cancel",
	"POST /login/link",
	"POST /login/link identifier=WHO",
	"POST /login/link identifier=WHO&dispute=yes",
	"POST /login/link/recovery-code identifier=WHO&code=" + wrongRecoveryCode,
	"POST /signup identifier=WHO",
	"GET /setup/phone",
	"POST /setup/phone phone=WHO",
	"POST /reset identifier=WHO",
	"POST /recover identifier=WHO",
	"POST /recover/start",
	"POST /undo identifier=WHO",
	"GET /undo/review",
	"POST /undo/review",
}

func parseRequest(request, who string) (method, target string, form url.Values) {
	method, rest, _ := strings.Cut(strings.ReplaceAll(request, "WHO", url.QueryEscape(who)), " ")
	target, body, _ := strings.Cut(rest, " ")
	if method == http.MethodPost {
		form, _ = url.ParseQuery(body)
	}
	return method, target, form
}

var (
	randomText = regexp.MustCompile(`[A-Z2-7]{26}|"[\w-]{24,}"|of=[\w-]{24,}`)
	sameNames  = strings.NewReplacer(inventedNames[0], realNames[0], inventedNames[2], realNames[2])
)

// observed is all that a reply tells its visitor, less the random values.
func observed(page *rig.Page) string {
	page.Header.Del("Date")
	var reply strings.Builder
	fmt.Fprintln(&reply, page.Status)
	_ = page.Header.Write(&reply) // a Builder cannot fail
	return sameNames.Replace(randomText.ReplaceAllString(reply.String()+page.Body, "RANDOM"))
}

func TestStrangersSeeTheSameForRealAndInventedAccounts(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"password", "code"} {
		for seed := range uint64(2) {
			t.Run(fmt.Sprint(mode, seed), func(t *testing.T) {
				t.Parallel()
				compareStrangers(t, mode, rand.New(rand.NewPCG(seed, 1)))
			})
		}
	}
}

func compareStrangers(t *testing.T, mode string, random *rand.Rand) {
	// Low limits, so that a short run reaches holds and long codes.
	s := startLife(t, "SIGN_IN="+mode, "SIGN_UP=true", "PROOF_OF_WORK=true",
		"LIMITS_WORKLESS_A_MINUTE=10000", "SMS_DAILY_LIMIT=20",
		"LIMITS_SHORT_HOLD_AFTER=3", "LIMITS_MEDIUM_HOLD_AFTER=6", "LIMITS_LONG_HOLD_AFTER=12",
		"LIMITS_LONG_CODES_AFTER=4", "LIMITS_SOURCE_FAILURES=8")
	s.AddUser(realNames[0], "--email", realNames[1], "--phone", realNames[2], "--totp-secret", ownerTOTP)
	for i := range 4 { // so that an invented name's stand-in is seldom the real account
		s.Run("user", "add", fmt.Sprint("invited", i))
	}
	owner := s.Visitor()
	ownerSignsIn := func() {
		s.Clock.Advance(time.Minute)
		owner.Post("/login", "identifier", ownerPhone, "password", ownerPassword, "factor", "totp")
		owner.Post("/login/verify", "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP)).
			WantPath("/account")
	}
	ownerSignsIn()

	var browsers [2][2]*rig.Visitor // for each account, a first and a second
	for i := range 4 {
		v := s.Visitor()
		v.NoRedirects, browsers[i/2][i%2] = true, v
	}
	pauses := []time.Duration{0, 0, time.Second, 5 * time.Second, 20 * time.Second, 20 * time.Second, time.Minute}
	var story []string
	var holds int
	for step := range 300 {
		s.Clock.Advance(pauses[random.IntN(len(pauses))])
		if step%50 == 49 {
			s.Clock.Advance(time.Duration(random.IntN(90)) * time.Minute)
			ownerSignsIn()
		}
		request := strangersRequests[random.IntN(len(strangersRequests))]
		browser := random.IntN(4) / 3
		name := min(random.IntN(5), 2)
		switch random.IntN(12) { // extra guesses, and steps that lead to them
		case 0, 1, 2:
			request = "POST /login/verify code=000000&next_code=000000"
		case 3:
			request = map[string]string{
				"password": "POST /undo identifier=WHO",
				"code":     "POST /login identifier=WHO",
			}[mode]
		}
		story = append(story, fmt.Sprintln(s.Clock.Now().Format(time.TimeOnly), browser, name, request))
		forReal := browsers[0][browser].Do(parseRequest(request, realNames[name]))
		forInvented := browsers[1][browser].Do(parseRequest(request, inventedNames[name]))
		s.waitForAttempts() // or the clock would jump while one of them is on its way, and make it late
		a, b := observed(forReal), observed(forInvented)
		if a != b || forReal.Status >= http.StatusInternalServerError {
			t.Fatalf("after\n%sthe real account got\n%s\nand the invented one\n%s", strings.Join(story, ""), a, b)
		}
		forInvented.WantNoText(realNames[:]...) // in case it is the stand-in
		if forReal.Has(paused) {
			holds++
		}
	}
	if holds == 0 {
		t.Error("the run met no hold, and so proves too little")
	}
}

// BenchmarkReplyTimes times the last of each list of requests, for a real and an
// invented account in random order, and reports the medians and the gap between them.
func BenchmarkReplyTimes(b *testing.B) {
	for _, c := range []struct {
		name, mode string
		requests   []string
	}{
		{"password", "password", []string{"POST /login identifier=WHO&password=a+guess"}},
		{"link", "password", []string{"POST /login/link identifier=WHO"}},
		{"reset", "password", []string{"POST /reset identifier=WHO"}},
		{"recover", "password", []string{"POST /recover identifier=WHO"}},
		{"undo", "password", []string{"POST /undo identifier=WHO"}},
		{"vouch", "password", []string{"POST /login/link/recovery-code identifier=WHO&code=" + wrongRecoveryCode}},
		{"number", "code", []string{"POST /login identifier=WHO"}},
		{"one-screen", "code SIGN_UP=true", []string{"POST /login identifier=WHO"}},
		{"text", "code", []string{"POST /login identifier=WHO", "POST /login/verify code=0000000000"}},
		{
			"app",
			"code",
			[]string{"POST /login identifier=WHO&factor=totp", "POST /login/verify code=000000&next_code=000000"},
		},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := start(b, strings.Fields("SIGN_IN="+c.mode)...)
			s.AddOwner()
			random, phones := rand.New(rand.NewPCG(1, 1)), [2]string{realNames[2], inventedNames[2]}
			var times [2][]time.Duration
			for b.Loop() {
				s.Clock.Advance(25 * time.Hour) // past every limit
				// Each draw is on its own, so both follow the same mix of requests.
				account := random.IntN(2)
				took := s.timeEach(c.requests, phones[account])
				times[account] = append(times[account], took[len(took)-1])
			}
			var medians [2]float64
			for i, all := range times {
				if len(all) == 0 {
					b.Skip("too few requests: raise -benchtime")
				}
				medians[i] = median(all).Seconds() * 1e6
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medians[0], "real-µs")
			b.ReportMetric(medians[1], "invented-µs")
			b.ReportMetric(100*(medians[0]-medians[1])/medians[1], "gap-%")
		})
	}
}

// timeEach makes requests from one new browser, and times each.
func (s *server) timeEach(requests []string, who string) (took []time.Duration) {
	jar, _ := cookiejar.New(nil) // cannot fail without options
	client := http.Client{
		Jar:           jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, request := range requests {
		_, target, form := parseRequest(request, who)
		began := time.Now()
		reply, err := client.PostForm(s.URL+target, form)
		if err != nil {
			s.t.Fatal(err)
		}
		_, err = io.Copy(io.Discard, reply.Body)
		took = append(took, time.Since(began))
		reply.Body.Close()
		if err != nil || reply.StatusCode > http.StatusBadRequest {
			s.t.Fatalf("%s got %s (%v)", request, reply.Status, err)
		}
	}
	return took
}
