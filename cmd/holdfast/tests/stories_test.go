package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestOwnerUndoesAPhishedSession(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	intruder := s.owner()
	s.moveEmail(intruder, thiefEmail)
	withPassword(intruder, thiefPassword)
	key := withNewPasskey(intruder)
	intruder.Get("/account").Within("Authenticator app").Follow("Remove").WantStatus(http.StatusForbidden)
	intruder.Get("/account/phone").WantStatus(http.StatusForbidden)
	reset := s.resetLink(intruder, thiefEmail)
	halfway := s.tryPassword(s.Visitor(), thiefPassword).WantPath("/login/verify")
	s.wantSent(3, ownerEmail, "change")
	s.wantSent(3, ownerPhone, "change")
	s.wantSent(2, thiefEmail, "change") // of the changes after its own
	for _, m := range s.Inbox.All(thiefEmail, "change") {
		if m.Link != "" {
			t.Errorf("the intruder's address can undo: %s", m)
		}
	}

	owner, undo := s.Visitor(), s.Inbox.Next(ownerEmail, "change").Link
	frozen := owner.Get(undo).WantText("New email address set", "Password changed", "Passkey added").
		Press("Undo and freeze").WantText("This account is frozen")
	intruder.Get("/account").WantPath("/login")
	owner.Post("/undo/unfreeze", "password", laterPassword).WantStatus(http.StatusBadRequest)
	s.liftWithApp(frozen, ownerTOTP).WantText(ownerEmail, ownerPhone).WantNoText(thiefEmail, "Another passkey")

	intruder.Get("/account").WantPath("/login")
	byPasskey(intruder, key).WantStatus(http.StatusBadRequest)
	halfway.PressWithPasskey("Use a passkey", key).WantStatus(http.StatusBadRequest)
	disputeAs(intruder, "owner").PressWithPasskey("Use a passkey", key).WantStatus(http.StatusBadRequest)
	s.tryPassword(intruder, thiefPassword).WantStatus(http.StatusBadRequest)
	s.tryPassword(intruder, ownerPassword).WantStatus(http.StatusBadRequest)
	wantDeadLinks(intruder, reset, undo, s.Inbox.Next(ownerPhone, "change").Link)
	devices := s.count("SELECT COUNT(*) FROM devices")
	disputes := s.count("SELECT COUNT(*) FROM disputes")
	if devices != 1 || disputes != 1 {
		t.Errorf("%d known browsers and %d disputes, want one of each", devices, disputes)
	}
	s.signInWith(s.Visitor(), laterPassword, ownerTOTP).WantPath("/account")
}

func TestSIMSwapGetsNoResetAndNoQuickRecovery(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, thief := s.owner(), s.Visitor()
	thief.Get(s.resetLink(thief, ownerPhone)).
		Press("Continue").
		WantText("authenticator app").
		WantNoText("Text me a code")
	thief.Post("/login/verify/method", "factor", "sms").WantStatus(http.StatusNotFound)
	thief.Post("/login/verify/resend").WantStatus(http.StatusNotFound)
	thief.Post("/reset/password", "password", thiefPassword).WantPath("/login/verify")
	s.wantSent(0, "", "code")

	s.openRecovery(thief, ownerPhone)
	s.pass(5 * time.Minute)
	start := s.openRecovery(thief, ownerPhone).WantText("a wait of 7 days") // the same contact twice is one proof
	start.Press("Add my password", "password", thiefPassword).
		WantStatus(http.StatusBadRequest).
		WantText("a wait of 7 days")
	countdown := start.Press("Start the wait").WantText("under way")
	s.Inbox.Next(ownerEmail, "recovery_started")
	owner.Get("/account").WantText("Someone is recovering your account", "Cancel the recovery")

	s.pass(3*lifeDay + time.Hour)
	thief.Post(countdown.Path).WantStatus(http.StatusTooManyRequests)
	second := s.tryPassword(owner, ownerPassword)
	thief.Get(countdown.Path).WantText("under way") // the password alone cancels nothing
	second.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account").WantNoText("is recovering")
	s.Inbox.Next(ownerEmail, "recovery_cancelled")
	s.pass(5 * lifeDay)
	wantDeadLinks(thief, countdown.Path)
}

func TestMailboxAloneRecoversInSevenDays(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	lost := s.Visitor()
	oldSecret, oldCodes := s.invited(lost, "--email", ownerEmail)
	oldKey := withNewPasskey(lost)
	s.movePhone(lost, ownerPhone)

	v := s.Visitor()
	countdown := s.openRecovery(v, ownerEmail).Press("Start the wait").Path
	s.Inbox.Next(ownerPhone, "recovery_started")
	s.pass(6 * lifeDay)
	s.Restart()
	s.Inbox.Next(ownerEmail, "recovery_reminder")
	s.Inbox.Next(ownerPhone, "recovery_reminder")
	s.pass(lifeDay - time.Second)
	s.Restart()
	v.Post(countdown).WantStatus(http.StatusTooManyRequests)
	s.pass(time.Second)

	finish := s.Inbox.Next(ownerEmail, "recovery_ready").Link
	secret, _ := s.enrolApp(v.Get(finish).Press("Finish the recovery").Press("Continue", "password", laterPassword))
	v.Get("/account").WantText("cooling-off", "Account recovered", ownerEmail).WantNoText(ownerPhone)
	wantDeadLinks(v, finish, countdown)
	s.wantSent(0, ownerPhone, "recovery_ready")

	s.Restart()
	for range 2 { // while an undo could bring them back, and after
		s.tryPassword(s.Visitor(), ownerPassword).WantStatus(http.StatusBadRequest)
		s.signInWith(s.Visitor(), laterPassword, oldSecret).
			WantStatus(http.StatusBadRequest).
			WantNoText("Text me a code")
		s.tryPassword(s.Visitor(), laterPassword).
			Press("Continue", "code", oldCodes[0]).
			WantStatus(http.StatusBadRequest)
		byPasskey(s.Visitor(), oldKey).WantStatus(http.StatusBadRequest)
		s.signInWith(v, laterPassword, secret).WantPath("/account")
		s.pass(8 * lifeDay)
	}
}

func TestReplacedNumberUndoesButGainsNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, holder := s.owner(), s.Visitor()
	s.movePhone(owner, laterPhone)
	holder.Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze").WantText("This account is frozen")
	holder.Get(s.Inbox.Next(ownerPhone, "frozen").Link).Press("Continue").WantText("This account is frozen")
	holder.Post("/undo/unfreeze", "password", thiefPassword).WantStatus(http.StatusBadRequest)
	holder.Get("/account").WantPath("/login")
	if told := s.Inbox.Next(laterPhone, "number_undone"); told.Link != "" {
		t.Errorf("the newer number got a link: %v", told)
	}

	s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP).
		WantText("Not confirmed")
	if told := s.Inbox.Next(ownerPhone, "change"); told.Link != "" {
		t.Errorf("the old number can freeze the account again: %v", told)
	}
	s.tryPassword(s.Visitor(), laterPassword).WantNoText("Text me a code")
	holder.Get("/reset").Press("Send a reset link", "identifier", ownerPhone)
	s.pass(time.Hour)
	holder.Get("/recover").Press("Send a recovery link", "identifier", ownerPhone)
	holder.Get("/undo").Press("Send me a link", "identifier", ownerPhone)
	for _, kind := range []string{"reset", "recover", "link", "code"} {
		s.wantSent(0, ownerPhone, kind)
	}
}

func TestReplacedNumberGainsNothingInCodeMode(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.Run("user", "add", "owner", "--phone", ownerPhone, "--email", ownerEmail, "--totp-secret", ownerTOTP)
	owner, holder := s.Visitor(), s.Visitor()
	s.byTextAlone(owner).Press("Use an authenticator app").Press("Continue", "code", s.TOTP(ownerTOTP))
	s.movePhone(owner, laterPhone)
	holder.Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze")
	frozen := owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue")
	s.givePair(frozen.Press("Use an authenticator app"), ownerTOTP).Press("Lift the freeze").WantPath("/account")

	s.pass(time.Hour)
	holder.Get("/login").Press("Continue", "identifier", ownerPhone).WantPath("/login/verify")
	s.wantSent(1, ownerPhone, "code")
	s.pass(lifeDay)
	page := owner.Get("/login?again=1").Press("Continue", "identifier", ownerPhone)
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")
	s.movePhone(owner, laterPhone).WantText(laterPhone)
}

func TestOrdinaryUseNeverCoolsOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.Visitor()
	secret, _ := s.invited(v, "--email", ownerEmail)
	key := withNewPasskey(v)
	s.movePhone(v, ownerPhone).WantNoText("cooling-off")
	for day := range 30 {
		s.pass(lifeDay)
		if day%10 == 0 {
			s.signInWith(v, ownerPassword, secret)
		} else {
			byPasskey(v, key)
		}
		v.Get("/account").WantPath("/account").WantNoText("cooling-off")
	}
	s.wantSent(0, "", "change")
	s.wantSent(2, ownerEmail, "added")

	withNewPasskey(v)
	s.pass(20 * time.Hour)
	byPasskey(v, key)
	withPassword(v, laterPassword).WantText("cooling-off", "Passkey added", "Password changed")
	s.pass(lifeDay - time.Second)
	byPasskey(v, key).Get("/account/email").WantStatus(http.StatusForbidden)
	s.pass(time.Second)
	v.Get("/account").
		WantNoText("cooling-off").
		Get("/account/email").
		WantStatus(http.StatusOK).
		WantPath("/account/email")
}

func TestLinksComeFromBaseURLAndOnlyTheirButtonsAct(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	forger := func() *rig.Visitor {
		v := s.Visitor()
		v.Header.Set("X-Forwarded-Host", "forged.example")
		v.Header.Set("Host", "forged.example")
		return v
	}
	state := func() (counts string) {
		s.delivered()
		tables := []string{
			"links", "flows", "events", "outbox", "changes", "credentials", "recoveries", "sessions", "accounts",
		}
		for _, table := range tables {
			counts += fmt.Sprint(table, "=", s.count("SELECT COUNT(*) FROM "+table), " ")
		}
		return counts
	}
	owner := forger()
	s.AddOwner()
	s.SignIn(owner, "owner")
	look := func(link string) {
		t.Helper()
		scanner, before := s.Visitor(), state()
		scanner.Do(http.MethodHead, link, nil).WantStatus(http.StatusOK)
		scanner.Get(link).WantStatus(http.StatusOK)
		scanner.Get(link + "?cancel=yes").WantStatus(http.StatusOK)
		if after := state(); after != before || len(scanner.Cookies()) > 0 || !strings.HasPrefix(link, s.URL+"/link/") {
			t.Errorf("looking at %s took %s to %s, with cookies %v", link, before, after, scanner.Cookies())
		}
	}
	look(linkIn(t, s.Output.String()))
	look(linkIn(t, s.Run("user", "add", "invited")))
	forger().Post("/signup", "identifier", "newcomer@example.com")
	look(s.Inbox.Next("newcomer@example.com", "confirm").Link)
	owner.Get("/account/email").Press("Send a link", "email", laterEmail)
	look(s.Inbox.Next(laterEmail, "confirm").Link)
	withNewPasskey(owner)
	look(s.Inbox.Next(ownerEmail, "change").Link)
	look(s.resetLink(forger(), ownerEmail))
	forger().Post("/login/link", "identifier", "owner")
	look(s.Inbox.Next(ownerEmail, "link").Link)
	s.pass(2 * time.Minute)
	forger().Post("/login/link", "identifier", "owner", "dispute", "yes")
	look(s.Inbox.Next(ownerEmail, "link").Link)
	requester := forger()
	requester.Post("/recover", "identifier", ownerEmail)
	link := s.Inbox.Next(ownerEmail, "recover").Link
	look(link)
	requester.Get(link).Press("Continue").Press("Start the wait")
	look(s.Inbox.Next(ownerEmail, "recovery_started").Link)
	look(s.Inbox.Next(ownerEmail, "recovery_ready").Link)
	for _, m := range s.Inbox.All("", "") {
		if strings.Contains(m.Text+m.HTML, "forged") {
			t.Errorf("the forged host is in %v", m)
		}
	}
}

func TestRealAndInventedAccountsGetOneAnswer(t *testing.T) {
	t.Parallel()
	pairs := map[string][2]string{
		"name": {"owner", "other"}, "email": {ownerEmail, "other@example.com"}, "phone": {ownerPhone, "+12025560119"},
	}
	for _, path := range []string{"/signup", "/reset", "/recover", "/undo"} {
		t.Run(path[1:], func(t *testing.T) {
			t.Parallel()
			s := startLife(t, "SIGN_UP=true")
			s.AddOwner()
			// Asking on and on passes through every wait and into the hold.
			for _, wait := range []time.Duration{0, 0, 30, 60, 120, 240, 600, 600} {
				s.Clock.Advance(wait * time.Second)
				for kind, pair := range pairs {
					var seen [2]string
					for i, typed := range pair {
						v := s.Visitor()
						page := v.Post(path, "identifier", typed)
						body := strings.NewReplacer(`"`+typed+`"`, "TYPED", ">"+typed+"<", "TYPED").Replace(page.Body)
						retryAfter := page.Header.Get("Retry-After")
						seen[i] = fmt.Sprint(page.Status, page.Path, retryAfter, cookieNamesOf(v),
							randomText.ReplaceAllString(body, "RANDOM"))
					}
					if seen[0] != seen[1] {
						t.Fatalf("a real %s gets\n%s\nand an invented one\n%s", kind, seen[0], seen[1])
					}
				}
			}
		})
	}
}

func TestAWholeLifeWithNoChannel(t *testing.T) {
	t.Parallel()
	s := startSilentLife(t)
	intruder := s.Visitor()
	secret, codes := s.invited(intruder)
	intruder.Get("/account").WantNoText("Email address", "Mobile number")
	for _, path := range []string{"/account/email", "/account/phone"} {
		intruder.Get(path).WantStatus(http.StatusNotFound)
	}
	ownKey := withNewPasskey(intruder)
	s.pass(2 * time.Hour)
	s.signInWith(intruder, ownerPassword, secret)
	thiefCodes := codesFrom(intruder.Get("/account/recovery-codes").Press("Get new codes"))
	thiefKey := withNewPasskey(intruder)
	withPassword(intruder, thiefPassword)

	owner := s.Visitor()
	owner.Get("/reset").WantText("Ask your administrator").WantNoText("Send a reset link")
	owner.Get("/recover").WantText("ask your administrator").WantNoText("Send a recovery link")
	owner.Get("/undo").WantNoText("Send me a link")
	disputeAs(s.Visitor(), "owner").PressWithPasskey("Use a passkey", thiefKey).WantText("There is nothing to undo")
	frozen := disputeAs(owner, "owner").Press("Use a recovery code").Press("Continue", "code", codes[0]).
		WantText("New recovery codes made").Press("Undo and freeze").WantNoText("Send me a link")
	intruder.Get("/account").WantPath("/login")
	s.liftWithApp(frozen.PressWithPasskey("Use a passkey", ownKey), secret).
		WantText("9 codes left").WantNoText("Not confirmed")

	byPasskey(intruder, thiefKey).WantStatus(http.StatusBadRequest)
	for _, dead := range []string{thiefCodes[0], codes[0]} {
		s.tryPassword(s.Visitor(), laterPassword).Press("Continue", "code", dead).WantStatus(http.StatusBadRequest)
	}
	s.tryPassword(s.Visitor(), laterPassword).Press("Continue", "code", codes[1]).WantText("8 codes left")
	s.pass(lifeDay)
	byPasskey(owner, ownKey).Follow("Delete your account").Press("Delete my account").WantText("will be deleted")
	if queued := s.count("SELECT COUNT(*) FROM outbox"); queued != 0 {
		t.Errorf("%d messages were queued", queued)
	}
}
