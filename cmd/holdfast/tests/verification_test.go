package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const (
	homeAddress = "198.51.100.1"
	wrongShort  = "000000"
)

// shopper is somebody who uses an app that verifies their number.
type shopper struct {
	shop                  *backend
	inbox                 *rig.Inbox
	phone, address, token string
	id, code              string // of the newest verification
}

func (s *server) shopper(shop *backend, phone, address string) *shopper {
	return &shopper{shop: shop, inbox: s.Inbox, phone: phone, address: address}
}

func startShop(t *testing.T, settings ...string) (*life, *shopper) {
	t.Helper()
	s := startLife(t, settings...)
	return s, s.shopper(s.Backend("shop", "verifications"), ownerPhone, homeAddress)
}

// elsewhere is somebody else who types the same number.
func (p *shopper) elsewhere(n int) *shopper {
	return &shopper{shop: p.shop, inbox: p.inbox, phone: p.phone, address: fmt.Sprint("203.0.113.", n)}
}

func (p *shopper) ask(headers ...string) *apiReply {
	request := object{"phone": p.phone, "address": p.address, "device_token": p.token}
	return p.shop.Post("/verifications", request, headers...)
}

// getCode asks for a code, and waits for it.
func (p *shopper) getCode() *apiReply {
	p.shop.t.Helper()
	reply := p.ask().Want(http.StatusCreated)
	p.id, p.code = reply.Text("id"), p.inbox.Next(p.phone, "verification").Code
	return reply
}

func (p *shopper) give(code string) *apiReply {
	return p.shop.Post("/verifications/"+p.id+"/check", object{"code": code, "address": p.address})
}

// verify goes through a whole verification, and keeps the token.
func (p *shopper) verify() *apiReply {
	p.shop.t.Helper()
	p.getCode()
	reply := p.give(p.code).Want(http.StatusOK)
	p.token = reply.Text("device_token")
	return reply
}

func (p *shopper) wantStanding(field, want string) {
	p.shop.t.Helper()
	rig.Eventually(p.shop.t, field+" is "+want, func() bool {
		return p.shop.Get("/verifications/"+p.id).Want(http.StatusOK).Text(field) == want
	})
}

// guessWrong has so many wrong codes compared, and waits as long as it is told to.
func (s *life) guessWrong(p *shopper, times int) {
	s.t.Helper()
	waitOut := func(reply *apiReply) {
		wait, _ := time.ParseDuration(reply.Header.Get("Retry-After") + "s")
		s.pass(wait)
	}
	var last *apiReply
	for times > 0 {
		if last != nil {
			waitOut(last)
		}
		if p.id == "" || last != nil && last.Text("code") == "code_dead" {
			if last = p.ask(); last.Status != http.StatusCreated {
				p.id = ""
				continue
			}
			p.id, p.code = last.Text("id"), s.Inbox.Next(p.phone, "verification").Code
		}
		before := s.count("SELECT COUNT(*) FROM events WHERE kind = 'wrong_code'")
		last = p.give(wrongShort)
		times -= s.count("SELECT COUNT(*) FROM events WHERE kind = 'wrong_code'") - before
	}
}

func wantField(t *testing.T, reply *apiReply, field string, want any) {
	t.Helper()
	if reply.JSON[field] != want {
		t.Errorf("want %s to be %v in %s", field, want, reply.Body)
	}
}

func TestVerificationProvesANumberOnce(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	sent := p.shop.Post("/verifications", object{"phone": "(202) 555-0119", "address": homeAddress, "text": "Pay $5"})
	sent.Want(http.StatusCreated)
	for field, want := range (object{
		"phone": ownerPhone, "status": "pending", "known_device": false, "expires_in": 300.0, "resend_in": 30.0,
		"expires_at": "2030-03-04T09:05:00Z", "resend_at": "2030-03-04T09:00:30Z",
	}) {
		wantField(t, sent, field, want)
	}
	text := s.Inbox.Next(ownerPhone, "verification")
	want := text.Code + ` is your Holdfast verification code for "Pay $5". Never share it: we will not ask for it. ` +
		"It expires in 5 minutes."
	if text.Text != want {
		t.Errorf("the text is %q", text.Text)
	}
	p.id = sent.Text("id")
	p.wantStanding("delivery", "sent")

	p.give("12345").WantProblem(http.StatusBadRequest, "not_a_code")
	wrong := p.give(wrongShort).WantProblem(http.StatusBadRequest, "wrong_code")
	if wrong.Header.Get("Retry-After") != "1" {
		t.Errorf("the wait after a wrong code is %q", wrong.Header.Get("Retry-After"))
	}
	p.give(text.Code).WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	s.Clock.Advance(time.Second)
	if again := p.give(wrongShort); again.Body != wrong.Body {
		t.Errorf("the reply counts the tries: %s and then %s", wrong.Body, again.Body)
	}
	s.Clock.Advance(2 * time.Second)
	wantField(t, p.give(text.Code[:3]+" "+text.Code[3:]).Want(http.StatusOK), "phone", ownerPhone)
	p.give(text.Code).WantProblem(http.StatusBadRequest, "code_dead")
	p.wantStanding("status", "verified")

	log := s.Run("event", "list", "--json")
	if !strings.Contains(log, `"key (shop)"`) || !strings.Contains(log, "number_verified") {
		t.Errorf("the log lacks the key's doing:\n%s", log)
	}
	if strings.Contains(log+s.Output.String(), ownerPhone) || strings.Contains(s.Output.String(), text.Code) {
		t.Error("a log has the number or the code")
	}
}

func TestVerificationRefusesBadInputAndCountsNone(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	for _, c := range []struct {
		field, value string
		status       int
		code         string
	}{
		{"phone", "+1202", http.StatusBadRequest, "no_such_phone"},
		{"phone", "+447400123456", http.StatusBadRequest, "not_textable"},
		{"phone", "+19005550119", http.StatusBadRequest, "not_textable"},
		{"address", "203.0.113.7:443", http.StatusBadRequest, "bad_address"},
		{"address", "", http.StatusBadRequest, "bad_address"},
		{"text", "Go to example.com", http.StatusBadRequest, "text_has_link"},
		{"text", "Pay\n@bank #1", http.StatusBadRequest, "text_not_one_line"},
		{"language", "en hi", http.StatusUnprocessableEntity, "invalid_request"},
	} {
		request := object{"phone": ownerPhone, "address": homeAddress, c.field: c.value}
		p.shop.Post("/verifications", request).WantProblem(c.status, c.code)
	}
	for _, p.id = range []string{"abc", "%00", "%ff", strings.Repeat("a", 3000)} {
		p.give(wrongShort).WantProblem(http.StatusNotFound, "no_verification")
	}
	s.wantRows(0, "counters")

	request := object{"phone": ownerPhone, "address": homeAddress, "device_token": "\x00.made up", "language": "hi"}
	wantField(t, p.shop.Post("/verifications", request).Want(http.StatusCreated), "known_device", false)
	if text := s.Inbox.Next(ownerPhone, "verification").Text; !strings.Contains(text, "सत्यापन कोड") {
		t.Errorf("the text is not in Hindi: %s", text)
	}
}

func TestVerificationsResendRepeatsTheLiveCode(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	first := p.getCode()
	id, code := p.id, p.code
	if refusal := p.ask().Want(http.StatusTooManyRequests); refusal.Header.Get("Retry-After") != "30" {
		t.Errorf("the wait is %q", refusal.Header.Get("Retry-After"))
	}
	s.guessWrong(p, 4)
	s.pass(30 * time.Second)
	again := p.getCode()
	wantField(t, again, "expires_at", first.Text("expires_at"))
	wantField(t, again, "resend_in", 60.0)
	if p.id != id || p.code != code {
		t.Fatal("a resend made another verification or code")
	}
	p.give(wrongShort).WantProblem(http.StatusBadRequest, "code_dead") // the resend gave no more tries
	p.wantStanding("status", "expired")

	s.pass(time.Minute)
	p.give(code).WantProblem(http.StatusBadRequest, "code_dead")
	p.getCode()
	code = p.code
	s.pass(3*time.Minute + time.Second)
	wantField(t, p.getCode(), "expires_in", 300.0)
	p.give(code).WantProblem(http.StatusBadRequest, "old_code")
	s.pass(5 * time.Minute)
	p.give(p.code).WantProblem(http.StatusBadRequest, "code_dead")
}

func TestRepeatedVerificationRequestSendsOneText(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	first := p.ask("Idempotency-Key", "1").Want(http.StatusCreated)
	s.pass(10 * time.Second)
	again := p.ask("Idempotency-Key", "1").Want(http.StatusCreated)
	wantField(t, again, "id", first.Text("id"))
	wantField(t, again, "resend_in", 20.0)
	s.wantSent(1, ownerPhone, "")
}

func TestVerificationsCodeWorksForNothingElse(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "SIGN_IN=code", "LIMITS_SEND_WAITS=1s", "LIMITS_SENDS_AN_HOUR=20")
	s.AddUser("owner", "--phone", ownerPhone)
	p.getCode()
	rival := *p
	rival.shop = s.Backend("rival", "verifications")
	rival.give(p.code).WantProblem(http.StatusNotFound, "no_verification")
	rival.shop.Get("/verifications/"+p.id).WantProblem(http.StatusNotFound, "no_verification")

	otherNumber, otherPlace, otherText := s.shopper(p.shop, laterPhone, homeAddress), p.elsewhere(1), *p
	for _, other := range []*shopper{&rival, otherNumber, otherPlace} {
		s.pass(time.Second)
		other.getCode()
		other.give(p.code).WantProblem(http.StatusBadRequest, "wrong_code")
	}
	s.pass(time.Second)
	otherText.id = p.shop.Post("/verifications", object{"phone": ownerPhone, "address": homeAddress, "text": "Pay $5"}).
		Want(http.StatusCreated).Text("id")
	otherText.give(p.code).WantProblem(http.StatusBadRequest, "wrong_code")

	s.pass(time.Second)
	s.Visitor().Post("/login", "identifier", ownerPhone).Press("Continue", "code", p.code).WantText(notRight)
	p.give(s.textedCode()).WantProblem(http.StatusBadRequest, "wrong_code")
	s.pass(time.Second)
	p.give(p.code).Want(http.StatusOK)
}

// checkTogether gives the right code 50 times at once, from many addresses, and wants one success.
func checkTogether(t *testing.T, p *shopper) {
	t.Helper()
	p.getCode()
	statuses := make([]int, 50)
	var checks sync.WaitGroup
	for i := range statuses {
		twin := p.elsewhere(i)
		twin.id = p.id
		checks.Go(func() { statuses[i] = twin.give(p.code).Status })
	}
	checks.Wait()
	others := slices.DeleteFunc(slices.Clone(statuses), func(status int) bool {
		return status == http.StatusBadRequest || status == http.StatusTooManyRequests
	})
	if !slices.Equal(others, []int{http.StatusOK}) {
		t.Errorf("want one success and 49 refusals, got %v", statuses)
	}
}

func TestOneOfFiftyChecksOfARightCodeSucceeds(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	checkTogether(t, p)
	s.wantRows(1, "verified_devices")
}

func TestOneOfFiftyChecksSucceedsAcrossInstances(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	shop := c.Backend("shop", "verifications")
	checkTogether(t, c.shopper(shop, ownerPhone, homeAddress))

	c.redis.Cut() // so that each instance has its own delay, and only the database stands between them
	checkTogether(t, c.shopper(shop, laterPhone, homeAddress))
	if n := c.count("SELECT COUNT(*) FROM verified_devices"); n != 2 {
		t.Errorf("%d tokens were given", n)
	}
}

func TestKillLosesNoVerification(t *testing.T) {
	t.Parallel()
	s := install(t, "LIMITS_DELAY_FIRST=1ms", "LIMITS_DELAY_LONGEST=1ms")
	s.Clock.Set(time.Now())
	process := s.StartProcess()
	shop := s.Backend("shop", "verifications")
	done, guessed := s.shopper(shop, ownerPhone, homeAddress), s.shopper(shop, laterPhone, homeAddress)
	waiting := s.shopper(shop, "+13035550119", homeAddress)
	guess := func() (reply *apiReply) {
		rig.Eventually(t, "the delay to end", func() bool {
			reply = guessed.give(wrongShort)
			return reply.Status != http.StatusTooManyRequests
		})
		return reply
	}
	done.verify()
	guessed.getCode()
	for range 4 {
		guess().WantProblem(http.StatusBadRequest, "wrong_code")
	}
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	waiting.id = waiting.ask().Want(http.StatusCreated).Text("id")
	waiting.wantStanding("delivery", "late")

	process.Kill()
	s.Inbox.RestoreSMS()
	s.StartProcess()

	done.give(done.code).WantProblem(http.StatusBadRequest, "code_dead")
	wantField(t, done.getCode(), "known_device", true)
	guess().WantProblem(http.StatusBadRequest, "code_dead")
	waiting.ask().Want(http.StatusTooManyRequests)
	waiting.give(s.Inbox.Next(waiting.phone, "verification").Code).Want(http.StatusOK)
}

func TestBackendLearnsThatATextCouldNotBeSent(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	p.id = p.ask().Want(http.StatusCreated).Text("id")
	p.wantStanding("delivery", "late")
	s.Clock.Advance(6 * time.Minute)
	p.wantStanding("delivery", "failed")
	s.Inbox.RestoreSMS()
	p.getCode()
	p.wantStanding("delivery", "sent")
}
