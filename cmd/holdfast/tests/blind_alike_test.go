package tests

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"holdfast/internal/rig"
)

// accountKinds each set up "owner" in a way that an ordinary sign-in would give away.
var accountKinds = map[string]func(*life){
	"text": func(s *life) { s.AddUser("owner", "--phone", ownerPhone) },
	"app":  func(s *life) { s.AddOwner() },
	"passkey": func(s *life) {
		v := s.Visitor()
		s.invited(v)
		withNewPasskey(v)
	},
	"disabled": func(s *life) {
		s.AddUser("owner", "--phone", ownerPhone)
		s.Run("user", "disable", "owner", "--reason", "left")
	},
	"not set up": func(s *life) { s.AddUser("owner", "--email", ownerEmail) },
	"imported hash": func(s *life) {
		hash, err := bcrypt.GenerateFromPassword([]byte(ownerPassword), 8)
		fixtureDone(s.t, err)
		file := filepath.Join(s.t.TempDir(), "users.csv")
		rows := fmt.Sprintf("username,phone,password_hash\nowner,%s,%s\n", ownerPhone, hash)
		fixtureDone(s.t, os.WriteFile(file, []byte(rows), 0o600))
		s.Run("user", "import", file)
	},
	"held": func(s *life) {
		s.AddOwner()
		s.guessTOTP("owner", 10)
	},
	"long codes": func(s *life) {
		s.AddOwner()
		s.guessTOTP("owner", 10)
		s.Clock.Advance(15 * time.Minute)
		s.guessTOTP("owner", 10)
		s.Clock.Advance(25 * time.Hour)
	},
	"failing gateway": func(s *life) {
		s.AddUser("owner", "--phone", ownerPhone)
		s.Inbox.FailSMS(http.StatusBadRequest)
	},
}

// blindRequests are what a visitor can do. WHO stands for the password.
var blindRequests = []string{
	"POST /login identifier=owner&password=WHO",
	"POST /login identifier=owner&password=WHO&remember=yes",
	"POST /login identifier=owner&password=always+wrong",
	"GET /login/verify",
	"GET /login/verify",
	"GET /login/delivery?of=text",
	"POST /login/cancel",
	"POST /login/verify code=000000",
	"POST /login/verify factor=totp&code=000000",
	"POST /login/verify factor=totp&code=000000&next_code=000000",
	"POST /login/verify factor=sms&code=000000",
	"POST /login/verify factor=sms&code=0000000000",
	"POST /login/verify code=" + wrongRecoveryCode,
	"POST /login/verify/resend",
	"POST /login/verify/resend",
	"POST /login/verify/method factor=sms",
	"POST /login/verify/method factor=totp",
	"POST /login/verify/method factor=recovery",
	"POST /login/verify/passkey/options",
	"POST /login/link",
	"POST /reset identifier=owner",
	"GET /login/work?identifier=nobody",
	"GET /account",
}

var blindWaits = []time.Duration{0, 0, time.Second, 5 * time.Second, 31 * time.Second, 4 * time.Minute}

// blindServer has an account of some kind whose password step is blind.
func blindServer(t testing.TB, kind string, settings ...string) *life {
	s := lifeOf(start(t, append(settings, "LIMITS_VERDICTS_A_YEAR=1")...))
	accountKinds[kind](s)
	s.makeBlind("owner")
	return s
}

func TestTheBlindStepAnswersARightAndAWrongPasswordAlike(t *testing.T) {
	t.Parallel()
	for kind := range accountKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			// Small limits bring holds, long codes and spent shares within reach of a short visit.
			settings := []string{"SMS_DAILY_LIMIT=200", "LIMITS_SENDS_AN_HOUR=3"}
			if kind != "held" && kind != "long codes" {
				settings = append(settings, "LIMITS_SHORT_HOLD_AFTER=3", "LIMITS_LONG_CODES_AFTER=5")
			}
			right := visitBlind(blindServer(t, kind, settings...), kind, ownerPassword)
			wrong := visitBlind(blindServer(t, kind, settings...), kind, thiefPassword)
			for i := range right {
				if right[i] != wrong[i] {
					t.Fatalf("with the right password:\n%s\n\nwith a wrong one:\n%s", right[i], wrong[i])
				}
			}
		})
	}
}

// visitBlind makes a seeded run of requests from two browsers, and returns all that they saw.
func visitBlind(s *life, kind, password string) (seen []string) {
	random := rand.New(rand.NewPCG(uint64(len(kind)), uint64(kind[0])))
	browsers := []*rig.Visitor{s.Visitor(), s.Visitor()}
	for _, v := range browsers {
		v.NoRedirects = true
	}
	const steps = 150
	for step := range steps {
		request := blindRequests[random.IntN(len(blindRequests))]
		v := browsers[random.IntN(2)]
		if step < len(browsers) {
			request, v = blindRequests[0], browsers[step]
		}
		if step == steps*2/3 { // which ends a sign-in only if its password was right
			s.Run("user", "sign-out", "owner", "--reason", "a lost laptop")
		}
		s.Clock.Advance(blindWaits[random.IntN(len(blindWaits))])
		page := v.Do(parseRequest(request, password))
		seen = append(seen, fmt.Sprintf("step %d, %s: %s", step, request, observed(page)))
	}
	return seen
}

// BenchmarkBlindReplyTimes compares the median time of each step after a right and a wrong
// password, and fails if they are over 5% apart. Give it -benchtime 600x or more.
func BenchmarkBlindReplyTimes(b *testing.B) {
	// Each account has to stay in its state, however many wrong codes it gets.
	lasting := map[string]string{"held": "LIMITS_SHORT_HOLD=300d", "long codes": "LIMITS_LONG_CODES_WINDOW=3650d"}
	requests := []string{blindRequests[0], "POST /login/verify code=000000", "POST /login/verify/resend"}
	for kind := range accountKinds {
		b.Run(kind, func(b *testing.B) {
			s := blindServer(b, kind, "SMS_DAILY_LIMIT=1000000", cmp.Or(lasting[kind], "LIMITS_LONG_CODES_WINDOW=1h"))
			random := rand.New(rand.NewPCG(1, 1))
			times := map[string]*[2][]time.Duration{"password": {}, "code": {}, "text": {}}
			for b.Loop() {
				s.Clock.Advance(2 * time.Hour)
				which := random.IntN(2)
				password := []string{ownerPassword, "three unrelated wordz"}[which]
				took := s.timeEach(requests, password)
				for i, step := range []string{"password", "code", "text"} {
					times[step][which] = append(times[step][which], took[i])
				}
			}
			b.ReportMetric(0, "ns/op")
			for step, both := range times {
				right, wrong := median(both[0]), median(both[1])
				gap := 100 * float64(right-wrong) / float64(wrong)
				b.ReportMetric(gap, step+"-gap-%")
				if b.N >= 600 && math.Abs(gap) > 5 {
					b.Errorf("the %s step takes %v after a right password, and %v after a wrong one",
						step, right, wrong)
				}
			}
		})
	}
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
