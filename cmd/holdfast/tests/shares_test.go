package tests

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const mustWait = "You need to wait"

func neighbourPhone(i int) string { return fmt.Sprintf("+1303555%04d", i) }

// importUsers adds user0, user1 and so on, each with a phone and, if asked, an email address.
func (s *server) importUsers(n int, withEmail bool) {
	s.t.Helper()
	rows := "username,phone,email\n"
	for i := range n {
		email := ""
		if withEmail {
			email = fmt.Sprintf("user%d@example.com", i)
		}
		rows += fmt.Sprintf("user%d,%s,%s\n", i, neighbourPhone(i), email)
	}
	file := filepath.Join(s.t.TempDir(), "users.csv")
	fixtureDone(s.t, os.WriteFile(file, []byte(rows), 0o600))
	s.Run("user", "import", file)
}

func (s *life) sent(channel string) int {
	s.t.Helper()
	s.delivered()
	return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'sent' AND channel = $1", channel)
}

func csrfOf(v *rig.Visitor) string {
	return v.Get("/account").Doc.Find("[name=csrf]").AttrOr("value", "")
}

func TestChangesAreCappedButTakingTheAccountBackIsNot(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_BROWSER_CHANGES=3", "LIMITS_ACCOUNT_CHANGES=5")
	present := ownerPassword
	changes := func(v *rig.Visitor) (n int) {
		csrf := csrfOf(v)
		for {
			next := present + " more"
			page := v.Post("/account/password", "csrf", csrf, "password", next)
			if page.Status != http.StatusOK {
				page.WantStatus(http.StatusTooManyRequests).WantText(mustWait, "Freeze my account")
				return n
			}
			present = next
			n++
		}
	}
	first := changes(s.owner())
	v := s.Visitor()
	s.signInWith(v, present, ownerTOTP)
	if second := changes(v); first != 3 || second != 2 {
		t.Fatalf("one browser made %d changes, and another %d", first, second)
	}
	s.wantSent(5, ownerEmail, "change")
	v.Get("/account/passkey").WantText(mustWait)

	onRow(v, "Mobile number", "I lost it", "Suspend").WantPath("/account")
	s.pass(time.Minute)
	other := s.Visitor()
	other.Get(s.resetLink(other, ownerEmail)).Press("Continue").
		Press("Continue", "code", s.TOTP(ownerTOTP)).
		Press("Save the password", "password", laterPassword).
		Get("/account/freeze").Press("Freeze my account").WantText("Your account is frozen")
}

func TestAListOfChangesHasABound(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	withPassword(v, laterPassword)
	undo := s.Inbox.Next(ownerEmail, "change").Link
	for version := 2; version < 80; version++ {
		_, err := s.rawDatabase().Exec(`INSERT INTO changes (account_id, version, undo_to, kind, at)
			SELECT account_id, $1, undo_to, kind, at FROM changes WHERE version = 1`, version)
		fixtureDone(t, err)
	}
	for _, target := range []string{"/account", "/account/freeze", undo} {
		page := v.Get(target).WantText("There are more changes than fit here")
		if n := page.Doc.Find(`li:contains("Password changed")`).Length(); n != 50 {
			t.Errorf("%s lists %d changes", target, n)
		}
	}
}

func TestOneAddressGetsATenthOfTheStrangersTexts(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"/login/link", "/recover", "/login"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s := startLife(t, "SIGN_IN=code", `LIMITS_NETWORK=[{range="198.18.0.0/16",times=100}]`)
			s.importUsers(50, false)
			flooder := s.Visitor()
			for i := range 10 { // pretend texts count alike
				flooder.Post(route, "identifier", neighbourPhone(1000+i))
			}
			for i := range 50 {
				flooder.Post(route, "identifier", neighbourPhone(i))
			}
			if texts := s.sent("sms"); texts != 20 {
				t.Errorf("%d texts went, want 30 less the 10 pretend ones", texts)
			}
			s.Inbox.Skip()
			s.Clock.Advance(time.Minute)
			s.Visitor().Post("/login", "identifier", neighbourPhone(49)).
				Press("Continue", "code", s.Inbox.Next(neighbourPhone(49), "code").Code).WantPath("/account")
		})
	}
}

func TestOneAddressGetsHalfOfThemIfTheyAreAnswered(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code", "SMS_DAILY_LIMIT=40")
	s.importUsers(13, false)
	office := s.Visitor()
	for i := range 12 {
		s.beside(office).Post("/login", "identifier", neighbourPhone(i)).
			Press("Continue", "code", s.Inbox.Next(neighbourPhone(i), "code").Code).WantPath("/account")
	}
	s.Restart()
	office.Post("/login", "identifier", neighbourPhone(12)).
		WantStatus(http.StatusTooManyRequests).
		WantText("Use an authenticator app").
		WantNoText("has been told")
}

func TestOneAccountGetsATenthWhateverItsAddressesAndBrowsers(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SMS_DAILY_LIMIT=100")
	v := s.owner()
	csrf := csrfOf(v)
	for i := range 10 {
		v.Address = s.Visitor().Address
		v.Post("/account/phone", "csrf", csrf, "phone", fmt.Sprintf("+1303%03d0100", 555+i))
	}
	if texts := s.sent("sms"); texts != 6 {
		t.Fatalf("proving numbers sent %d texts", texts)
	}
	for range 8 {
		known := s.Visitor()
		s.SignIn(known, "owner")
		s.GivePassword(known, "owner").Press("Text me a code")
	}
	s.wantSent(6, ownerPhone, "code")
}

func TestHoldNoticesAreChargedToTheAddressThatCausedThem(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SMS_DAILY_LIMIT=50", "LIMITS_SHORT_HOLD_AFTER=1")
	s.importUsers(6, true)
	v := s.Visitor()
	for i := range 6 {
		disputeAs(v, fmt.Sprint("user", i)).Press("Continue", "code", "000000", "next_code", "000000").WantText(paused)
	}
	if texts, mails := s.sent("sms"), s.sent("email"); texts != 3 || mails != 6 {
		t.Errorf("%d texts and %d mails went", texts, mails)
	}
}

func TestAStrangersLinkGoesByMailUntilItIsAskedForAgain(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	page := s.Visitor().Get("/login/link")
	page.Press("Send me a link", "identifier", ownerPhone)
	s.wantSent(1, ownerEmail, "link")
	s.wantSent(0, ownerPhone, "link")
	page.Press("Send me a link", "identifier", ownerPhone)
	s.wantSent(1, ownerPhone, "link")
}

func TestSendMeALinkCarriesTheProofOfWork(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true", "LIMITS_WORKLESS_A_MINUTE=4")
	s.AddOwner()
	flooder := s.Visitor()
	for i, want := range []int{http.StatusOK, http.StatusOK, http.StatusTooManyRequests} {
		flooder.Post("/login/link", "identifier", fmt.Sprint("name", i)).WantStatus(want)
	}
	s.Visitor().Post("/login/link", "identifier", "without.scripts").WantStatus(http.StatusOK)
	flooder.SolveWork = true
	flooder.Get("/login/link").Press("Send me a link", "identifier", "owner").WantStatus(http.StatusOK)
	s.Inbox.Next(ownerEmail, "link")
}

func TestOneMailboxHasOneCountHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	v := s.owner()
	csrf := csrfOf(v)
	before := s.sent("email") // word of that sign-in
	for i, spelling := range []string{"victim+%d@gmail.com", "Vic.tim+a%d@googlemail.com", "v.i.c.t.i.m+%d@GMAIL.com"} {
		s.Visitor().Post("/signup", "identifier", fmt.Sprintf(spelling, i))
		v.Post("/account/email", "csrf", csrf, "email", fmt.Sprintf(spelling, 10+i))
	}
	if mails := s.sent("email") - before; mails != 1 {
		t.Fatalf("%d mails went to one mailbox at once", mails)
	}
	for i := range 30 { // a domain can deliver every name to one mailbox
		v.Address = s.Visitor().Address
		v.Post("/account/email", "csrf", csrf, "email", fmt.Sprintf("name%d@example.net", i))
	}
	if mails := s.sent("email") - before; mails != 1+20 {
		t.Errorf("one browser caused %d mails", mails-1)
	}
}

func TestWrongCodesThatCouldOpenNothingDoNotMakeCodesLong(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true", "LIMITS_LONG_CODES_AFTER=2")
	s.AddOwner()
	for range 3 {
		s.Clock.Advance(11 * time.Minute)
		disputeAs(s.Visitor(), "owner").Press("Continue", "code", "000000", "next_code", "000000").WantText(notRight)
		s.Visitor().Post("/signup", "identifier", ownerPhone).Press("Continue", "code", "000000").WantText(notRight)
	}
	s.GivePassword(s.Visitor(), "owner").WantNoText("Next code")
}

func TestASpentAddressLeavesTheOwnerAWayIn(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SOURCE_REQUESTS=5", "LIMITS_SOURCE_SENDS=1")
	known := s.owner()
	neighbour := s.beside(known)
	for range 10 { // what does no work costs nothing
		neighbour.Post("/undo", "identifier", "not a name!").WantStatus(http.StatusBadRequest)
	}
	neighbour.Post("/reset", "identifier", "nobody").WantStatus(http.StatusOK)
	neighbour.Post("/undo", "identifier", "nobody").WantStatus(http.StatusOK)
	neighbour.Post("/undo", "identifier", "nobody").WantStatus(http.StatusOK)
	neighbour.Post("/undo", "identifier", "nobody").WantStatus(http.StatusTooManyRequests)

	s.SignIn(known, "owner")
	fresh := s.beside(known)
	s.GivePassword(fresh, "owner").WantText(paused).WantNoText("has been told").Press("Send me a link")
	fresh.Get(s.Inbox.Next(ownerEmail, "link").Link).Press("Continue in this browser")
	s.SignIn(fresh, "owner")

	s.pass(5 * time.Minute) // only an account with no live link gets one past a spent share
	neighbour.Post("/login/link", "identifier", "owner").WantStatus(http.StatusOK)
	s.wantSent(1, "", "link")
}

func TestASpentAccountCanStillBeSignedInToAndFrozen(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_BROWSER_REQUESTS=3", "LIMITS_ACCOUNT_REQUESTS=4")
	known := s.owner()
	renames := func() (n int) {
		intruder := s.Visitor()
		s.SignIn(intruder, "owner")
		csrf := csrfOf(intruder)
		for intruder.Post("/account/name", "csrf", csrf, "name", "Somebody").Status == http.StatusOK {
			n++
		}
		return n
	}
	if first, second := renames(), renames(); first != 3 || second != 1 {
		t.Fatalf("one browser made %d requests, and another %d", first, second)
	}
	s.SignIn(known, "owner")
	known.Get("/account/name").Press("Save", "name", "Owner").WantText(mustWait).
		Follow("Freeze my account").Press("Freeze my account").WantText("Your account is frozen")
}

func TestOnlyAnAccountThatSignedItselfUpIsYoung(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code", "SIGN_UP=true", "SMS_DAILY_LIMIT=10")
	s.importUsers(1, false)
	imported, young := s.Visitor(), s.Visitor()
	imported.Post("/login", "identifier", neighbourPhone(0)).
		Press("Continue", "code", s.Inbox.Next(neighbourPhone(0), "code").Code)
	young.Post("/login", "identifier", ownerPhone).Press("Continue", "code", s.textedCode())
	codesFrom(young.Get("/account/recovery-codes").Press("Get new codes"))
	for i := range 4 {
		s.Visitor().Post("/signup", "identifier", fmt.Sprintf("+1303%03d0100", 600+i))
	}
	s.pass(time.Minute)

	young.Post("/login", "identifier", ownerPhone).WantText("We cannot send a text right now")
	imported.Post("/login", "identifier", neighbourPhone(0))
	s.Inbox.Next(neighbourPhone(0), "code")
	codesFrom(young.Get("/account/recovery-codes").Press("Get new codes"))
	s.Inbox.Next(ownerPhone, "change") // a cooling-off's first notice passes every share
}
