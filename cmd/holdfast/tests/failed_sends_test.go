package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const stillTrying = "We are still trying"

// outage is one way in which both the gateway and the mail server go wrong.
type outage struct {
	begin    func(*rig.Inbox)
	progress string // what a page then learns
}

var outages = map[string]outage{
	"refuses": {func(in *rig.Inbox) { in.FailSMS(http.StatusBadRequest); in.FailMail(550) }, "lost"},
	"fails":   {func(in *rig.Inbox) { in.FailSMS(http.StatusServiceUnavailable); in.FailMail(451) }, "late"},
	"hangs":   {func(in *rig.Inbox) { in.HangSMS(); in.HangMail() }, "late"},
}

// sendingFlow gets ready while messages work, and returns the step that sends one.
type sendingFlow struct {
	ready        func(*life, *rig.Visitor) (send func() *rig.Page)
	claim, wayOn string
}

func pressing(page *rig.Page, button string, fields ...string) func() *rig.Page {
	return func() *rig.Page { return page.Press(button, fields...) }
}

var sendingFlows = map[string]sendingFlow{
	"sign-in": {claim: texted, wayOn: "tell your administrator",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			return pressing(v.Get("/login"), "Continue", "identifier", "texted", "password", ownerPassword)
		}},
	"another way": {claim: texted, wayOn: "Use another way, or",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			return pressing(s.GivePassword(v, "owner"), "Text me a code")
		}},
	"resend": {claim: "on its way", wayOn: "Send the code again. If",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			page := s.GivePassword(v, "texted")
			s.pass(30 * time.Second)
			return pressing(page, "Send the code again")
		}},
	"sign-up by text": {claim: texted, wayOn: "Use a different number",
		ready: func(_ *life, v *rig.Visitor) func() *rig.Page {
			return pressing(v.Get("/signup"), "Continue", "identifier", laterPhone)
		}},
	"sign-up by mail": {claim: "We have sent", wayOn: "Use a different address",
		ready: func(_ *life, v *rig.Visitor) func() *rig.Page {
			return pressing(v.Get("/signup"), "Continue", "identifier", laterEmail)
		}},
	"enrolment": {claim: texted, wayOn: "Use a different number",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			page := v.Get(linkIn(s.t, s.Run("user", "add", "lee"))).Press("Get started").
				Press("Continue", "password", ownerPassword).Follow("Get codes by text")
			return pressing(page, "Send a code", "phone", laterPhone)
		}},
	"new number": {claim: texted, wayOn: "Use a different number",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			s.SignIn(v, "owner")
			return pressing(v.Get("/account/phone"), "Send a code", "phone", laterPhone)
		}},
	"new address": {claim: "We have sent", wayOn: "use a different one",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			s.SignIn(v, "owner")
			return pressing(v.Get("/account/email"), "Send a link", "email", laterEmail)
		}},
	"reset in a known browser": {claim: "we have sent", wayOn: "your other address or number",
		ready: func(s *life, v *rig.Visitor) func() *rig.Page {
			s.SignIn(v, "owner")
			return pressing(v.Get("/reset"), "Send a reset link", "identifier", "owner")
		}},
}

func startSending(t *testing.T, settings ...string) *life {
	t.Helper()
	s := startLife(t, append(settings, "SIGN_UP=true")...)
	s.AddOwner()
	s.AddUser("texted", "--phone", "+12025550142")
	return s
}

// waitForTrouble returns once every queued message has met the outage.
func (s *life) waitForTrouble(name string) {
	s.t.Helper()
	if name == "hangs" {
		rig.Eventually(s.t, "the messages are tried", func() bool {
			return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND attempts = 0") == 0
		})
		s.Clock.Advance(10 * time.Second)
		return
	}
	s.waitForAttempts()
}

// waitForAttempts returns once every message has gone or met trouble.
func (s *life) waitForAttempts() {
	s.t.Helper()
	rig.Eventually(s.t, "the messages are tried", func() bool {
		return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND problem = ''") == 0
	})
}

func TestAPageTakesBackASendThatFailed(t *testing.T) {
	t.Parallel()
	for name, trouble := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSending(t)
			for flowName, flow := range sendingFlows {
				t.Log(flowName)
				v := s.Visitor()
				send := flow.ready(s, v)
				s.delivered()
				trouble.begin(s.Inbox)
				page := send().WantStatus(http.StatusOK)
				s.waitForTrouble(name)

				asked := page.Doc.Find("[data-delivery]").AttrOr("data-delivery", "")
				if told := v.Get(asked).Body; told != trouble.progress {
					t.Fatalf("the script was told %q, want %q", told, trouble.progress)
				}
				reloaded := v.Get(page.URL.String()).WantText("We could not send", flow.wayOn).WantNoText(flow.claim)
				if reloaded.Has(stillTrying) != (trouble.progress == "late") {
					t.Fatalf("the message is %s, but the page says:\n%s", trouble.progress, reloaded)
				}

				s.Inbox.RestoreSMS()
				s.Inbox.RestoreMail()
				s.drain()
				if trouble.progress == "late" {
					v.Get(page.URL.String()).WantNoText("We could not send")
				}
				s.pass(2 * time.Hour)
			}
		})
	}
}

// drain moves the clock past each retry, until the outbox is empty.
func (s *life) drain() {
	s.t.Helper()
	rig.Eventually(s.t, "the outbox empties", func() bool {
		if s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND problem <> '' AND due > $1 AND due <= $2",
			s.Clock.Now(), s.Clock.Now().Add(20*time.Second)) > 0 {
			s.Clock.Advance(5 * time.Second)
		}
		return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued'") == 0
	})
}

func TestStrangersLearnNothingFromASendThatFailed(t *testing.T) {
	t.Parallel()
	for name, trouble := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startLife(t, "SIGN_IN=code")
			s.AddUser(realNames[0], "--email", realNames[1], "--phone", realNames[2])
			trouble.begin(s.Inbox)
			for request, which := range map[string]int{
				"POST /login identifier=WHO":      2,
				"POST /login/link identifier=WHO": 1,
				"POST /recover identifier=WHO":    1,
			} {
				var seen [2]string
				for i, who := range []string{realNames[which], inventedNames[which]} {
					v := s.Visitor()
					page := v.Do(parseRequest(request, who))
					s.waitForTrouble(name)
					page = v.Get(page.URL.String()).WantNoText("could not send")
					seen[i] = page.URL.String() + page.Doc.Find("[data-delivery]").Text() +
						observed(v.Get("/login/delivery?of=text"))
				}
				if seen[0] != seen[1] {
					t.Errorf("%s: the real account got\n%s\nand the invented one\n%s", request, seen[0], seen[1])
				}
			}
		})
	}
}

func TestASignUpsTextFailsAlikeWhoeverHasTheNumber(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	s.AddUser("owner", "--phone", ownerPhone)
	s.Inbox.FailSMS(http.StatusBadRequest)
	v := s.Visitor()
	v.Post("/reset", "identifier", "owner") // which texts the number without naming it
	v.Post("/signup", "identifier", ownerPhone)
	s.delivered()
	v.Get("/login/verify").WantText("We could not send the text")
}

func TestOnlyALiveTicketTellsOfAMessage(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	s.Inbox.FailMail(550)
	v := s.Visitor()
	ticket := v.Post("/signup", "identifier", laterEmail).URL.Query().Get("of")
	s.delivered()
	wantProgress := func(ticket, want string) {
		t.Helper()
		if got := v.Get("/login/delivery?of=" + ticket).WantStatus(http.StatusOK).Body; got != want {
			t.Errorf("the ticket %q got %q, want %q", ticket, got, want)
		}
	}
	wantProgress(ticket, "lost")
	for _, invented := range []string{"", "1", "text", "%00", ticket[4:], ticket + ticket + ticket} {
		wantProgress(invented, "")
	}
	s.Clock.Advance(time.Hour)
	wantProgress(ticket, "")
	v.Get("/signup/sent?of=" + ticket).WantPath("/signup")
}

func TestNoPageTellsAStrangerThatTheirTextsAreSpent(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true", "SMS_DAILY_LIMIT=2")
	s.Visitor().Post("/signup", "identifier", ownerPhone)
	s.delivered()
	v := s.Visitor()
	v.Post("/signup", "identifier", laterPhone)
	rig.Eventually(t, "the text is given up", func() bool {
		return s.count("SELECT COUNT(*) FROM outbox WHERE problem <> ''") == 1
	})
	v.Get("/login/verify").WantText(texted).WantNoText("could not send")
}

func TestADroppedTextSaysNothingOfABlindPassword(t *testing.T) {
	t.Parallel()
	progress := func(password string) string {
		s := startLife(t, "SIGN_UP=true")
		s.AddUser("owner", "--phone", ownerPhone)
		s.makeBlind("owner")
		s.pass(time.Minute)
		s.Visitor().Post("/reset", "identifier", "owner")
		s.delivered()
		s.Inbox.FailSMS(http.StatusBadRequest)
		s.Visitor().Post("/login", "identifier", "owner", "password", password).WantPath("/login/verify")
		s.delivered()
		return s.Visitor().Post("/signup", "identifier", ownerPhone).Get("/login/delivery?of=text").Body
	}
	if right, wrong := progress(ownerPassword), progress(thiefPassword); right != wrong {
		t.Errorf("a right password leads to %q, and a wrong one to %q", right, wrong)
	}
}

func TestSendingAgainDuringAnOutageAlarmsNobody(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone, "--email", ownerEmail)
	s.Inbox.FailSMS(http.StatusBadRequest)
	v := s.Visitor()
	s.GivePassword(v, "owner")
	for range 7 {
		s.pass(time.Minute)
		v.Post("/login/verify/resend").WantStatus(http.StatusOK)
	}
	s.wantSent(0, ownerEmail, "hold")
	s.Inbox.RestoreSMS()
	s.pass(time.Minute)
	v.Post("/login/verify/resend").Press("Continue", "code", s.textedCode()).WantPath("/account")
}
