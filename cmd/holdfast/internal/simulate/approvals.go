package simulate

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"strings"
	"time"

	"holdfast/auth"
	"holdfast/auth/apikey"
	"holdfast/limits"
)

// approvalGuessing is promise 1, for someone who keeps stealing the owner's session, and can
// have an app ask for any number of approvals.
func approvalGuessing(s *study) []Row {
	s.roomFor(1000)
	worlds := s.play(inPasswordMode(s.stealing(limits.TOTP)), inPasswordMode(s.stealing(limits.SMS)))
	var aSession int
	for _, w := range worlds {
		aSession = max(aSession, w.guesses.mostInASession)
	}
	odds := worstOdds("approval_odds", worlds)
	odds.Measure = "odds of getting one approved"
	return under(fmt.Sprintf("%d days of guessing codes for approvals, with stolen sessions", s.days),
		odds, atMost("approval_guesses", "guesses in one session", aSession, 20))
}

// stealing takes the session of each of the owner's sign-ins. The second time, once the account's
// short codes are spent, it also takes what makes the browser known, which has some of its own.
func (s *study) stealing(f limits.Factor) func(*world) {
	return func(w *world) {
		a := w.newAccountWithApp()
		w.settleIn(a)
		key, err := w.server.Admin.AddAPIKey(w.ctx, operator, "wallet", []string{string(apikey.Approvals)}, "")
		w.check(err)
		w.lasts(time.Duration(s.days) * day)
		between := time.Duration(min(s.days, 28)) * day / 4
		for thefts := 1; w.goesOn(); thefts++ {
			w.visit(a, true, habits{typos: 0.1})
			thief := &sessionThief{browser: w.stranger(), target: a, key: key, factor: f}
			thief.cookies = maps.Clone(a.laptop.cookies)
			if thefts != 2 {
				delete(thief.cookies, "holdfast_device")
			}
			next := w.now().Add(between)
			thief.guessUntil(next)
			w.sleepUntil(next)
		}
	}
}

// sessionThief has a copy of a browser's cookies, and a new address for each guess.
type sessionThief struct {
	*browser
	target  *account
	key     string // the app's, which asks whenever the thief starts a payment
	factor  limits.Factor
	guesses int
}

// guessUntil stops sooner if the session ends.
func (t *sessionThief) guessUntil(end time.Time) {
	w := t.w
	for w.goesOn() && w.now().Before(end) {
		path := t.startPayment()
		page := t.get(path)
		if page.leadsTo(signInPath) {
			break
		}
		if t.factor == limits.SMS {
			t.post(path+"/method", form{"factor": "sms", "csrf": page.valueOf("csrf")})
			w.sleep(2 * deliveryTakes)
			page = t.get(path)
		}
		before := t.guesses
		for w.goesOn() && page.hasField("code") && !page.refused() {
			page = t.guess(path, page)
			w.sleep(2 * guessEvery)
		}
		if t.guesses == before {
			w.waitOut(page, 20*time.Minute)
		}
	}
	w.guesses.mostInASession = max(w.guesses.mostInASession, t.guesses)
}

// startPayment returns the path of a new approval's page.
func (t *sessionThief) startPayment() string {
	body := fmt.Sprintf(`{"user": %q, "text": "Pay a thief"}`, t.target.id)
	r := t.w.stranger().request(http.MethodPost, "/api/v1/approvals", nil)
	r.Header.Set("Authorization", "Bearer "+t.key)
	r.Header.Set("Content-Type", "application/json")
	r.Body = io.NopCloser(strings.NewReader(body))
	var asked struct{ ID string }
	t.w.check(json.Unmarshal([]byte(serve(t.w.server.Site, r).body.String()), &asked))
	return auth.ApprovalPath + asked.ID
}

// guess enters a wrong code. If it is compared, the chance that it would have been right joins the odds.
func (t *sessionThief) guess(path string, page reply) reply {
	w := t.w
	fields := form{"factor": string(t.factor), "csrf": page.valueOf("csrf"), "code": wrongAppCode(w.now())}
	chance := rightAppCodes / math.Pow10(shortCode)
	if page.hasField("next_code") {
		fields["next_code"] = fields["code"]
		chance = rightAppCodes / math.Pow10(2*shortCode)
	}
	if m, texted := w.gateway.newest(t.target.phone, "approval"); texted {
		fields["code"] = mistyped(m.code)
		chance = 1 / (math.Pow10(len(m.code)) - float64(w.options.Policy.CodeTries)) // no guess is repeated
	}
	t.address = w.newAddress()
	r := t.post(path, fields)
	if _, compared := w.log.wrongCodeFrom(t.browser); compared {
		t.guesses++
		w.guesses.odds += chance
	}
	if w.guesses.odds > hopelessOdds || t.guesses > hopelessADay {
		w.guesses.cutShort = true
		w.lasts(0)
	}
	return r
}
