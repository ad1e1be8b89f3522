package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// ownerWithPasskey returns an owner whose passkey is older than any later change.
func (s *life) ownerWithPasskey() (*rig.Visitor, *rig.Passkey) {
	s.t.Helper()
	owner := s.owner()
	key := withNewPasskey(owner)
	s.pass(8 * lifeDay)
	byPasskey(owner, key)
	return owner, key
}

func TestThiefCannotUndoTheirWayBackIn(t *testing.T) {
	t.Parallel()
	defences := map[string][2]string{"suspended": {"I lost it", "Suspend"}, "removed": {"Remove", "Remove"}}
	for name, defence := range defences {
		for _, way := range []string{"dispute", "session"} {
			t.Run(name+" passkey by "+way, func(t *testing.T) {
				t.Parallel()
				s := startLife(t)
				owner, stolen := s.ownerWithPasskey()
				thief := s.Visitor()
				byPasskey(thief, stolen)
				onRow(owner, "Firefox", defence[0], defence[1]).WantText("cooling-off")
				byPasskey(s.Visitor(), stolen).WantStatus(http.StatusBadRequest)
				if way == "session" {
					thief.Get("/account/freeze").Press("Freeze my account")
				} else {
					disputeAs(thief, "owner").PressWithPasskey("Use a passkey", stolen).Press("Undo and freeze")
				}
				s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP).
					WantText("Not confirmed")

				byPasskey(thief, stolen).WantStatus(http.StatusBadRequest)
				disputeAs(thief, "owner").PressWithPasskey("Use a passkey", stolen).WantText("There is nothing to undo")
				thief.Post("/undo/review").WantStatus(http.StatusBadRequest)
				onRow(owner, "Not confirmed", "Confirm", "Continue").
					PressWithPasskey("Use a passkey", stolen).WantPath("/account")
				byPasskey(owner, stolen).WantPath("/account")
			})
		}
	}
	phoneDefences := map[string][2]string{
		"suspended": {"I lost it", "Suspend"},
		"silenced":  {"Turn off codes", "Turn off codes"},
	}
	for name, defence := range phoneDefences {
		t.Run(name+" phone", func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			owner := s.owner()
			onRow(owner, ownerPhone, defence[0], defence[1])
			s.Visitor().Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze")
			s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP)
			s.tryPassword(s.Visitor(), laterPassword).WantPath("/login/verify").WantNoText("Text me a code")
		})
	}
}

func TestOneStolenFactorCannotFreezeForEver(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, thief := s.owner(), s.Visitor()
	withPassword(owner, laterPassword)
	for range 2 { // the password, and then the lifting
		thief.Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze")
		s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP)
	}
	if told := s.Inbox.Next(ownerPhone, "change"); told.Link != "" {
		t.Errorf("the stolen number can freeze the account a third time: %v", told)
	}
}

func TestUndoPutsBackWhatAnIntruderStopped(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	intruder, key := s.ownerWithPasskey()
	onRow(intruder, "Firefox", "Remove", "Remove")
	onRow(intruder, "Authenticator app", "I lost it", "Suspend")
	onRow(intruder, ownerPhone, "I lost it", "Suspend").WantStatus(http.StatusConflict) // the last one
	owner := s.Visitor()
	owner.Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze")
	page := owner.Get(s.Inbox.Next(ownerPhone, "frozen").Link).Press("Continue").
		PressWithPasskey("Use a passkey", key)
	s.liftWithApp(page, ownerTOTP).WantNoText("Suspended", "Not confirmed")
	byPasskey(s.Visitor(), key).WantPath("/account")
}

func TestResumedFactorStillLiftsAFreeze(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, key := s.ownerWithPasskey()
	onRow(owner, "Authenticator app", "I lost it", "Suspend")
	s.pass(lifeDay)
	byPasskey(owner, key)
	onRow(owner, "Authenticator app", "Resume", "Use it to sign in")
	s.pass(lifeDay)
	byPasskey(owner, key).Follow("Freeze your account").WantNoText("Only an administrator").Press("Freeze my account")
	s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP)
}

func TestUndoOutlivesAnIntrudersLaterMoves(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	intruder := s.owner()
	s.moveEmail(intruder, thiefEmail)
	key, undo := withNewPasskey(intruder), s.Inbox.Next(ownerEmail, "change").Link
	s.pass(lifeDay)
	byPasskey(intruder, key)
	onRow(intruder, "Authenticator app", "Remove", "Remove")
	s.pass(lifeDay)
	byPasskey(intruder, key)
	onRow(intruder, ownerPhone, "Remove", "Remove")
	s.pass(lifeDay)
	// With proofs of their own that are now older, they undo, lift and ask for deletion.
	byPasskey(intruder, key)
	withPassword(intruder, thiefPassword)
	intruder.Get(s.Inbox.Next(thiefEmail, "change").Link).Press("Undo and freeze").
		PressWithPasskey("Use a passkey", key).Press("Lift the freeze", "password", thiefPassword).WantPath("/account")
	s.pass(lifeDay)
	byPasskey(intruder, key).Follow("Delete your account").Press("Delete my account")
	theirs := s.Inbox.Next(thiefEmail, "change").Link
	s.pass(3*lifeDay - time.Hour)

	frozen := s.Visitor().Get(undo).Press("Undo and freeze")
	s.waitToLift(s.givePair(frozen.Press("Use an authenticator app"), ownerTOTP))
	s.signInWith(s.Visitor(), laterPassword, ownerTOTP).
		WantText(ownerEmail, ownerPhone).WantNoText(thiefEmail, "will be deleted")
	wantDeadLinks(intruder, theirs)
	byPasskey(intruder, key).WantStatus(http.StatusBadRequest)
}

func TestOwnerReachesBackPastAnIntrudersFreeze(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	intruder := s.owner()
	s.moveEmail(intruder, thiefEmail)
	key := withNewPasskey(intruder)
	s.pass(lifeDay)
	byPasskey(intruder, key).Follow("Freeze your account").Press("Freeze my account")
	nearly := intruder.Get(s.Inbox.Next(thiefEmail, "frozen").Link).Press("Continue").
		PressWithPasskey("Use a passkey", key).WantText("Lift the freeze")

	frozen := s.disputeByLink(s.Visitor(), ownerEmail).
		WantText("earlier changes still stand").Follow("Undo these too").Press("Undo and freeze")
	nearly.Press("Lift the freeze", "password", thiefPassword).WantStatus(http.StatusBadRequest)
	s.liftWithApp(frozen, ownerTOTP).WantText(ownerEmail)
}

func TestChangesStandAfterSevenDays(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.moveEmail(s.owner(), laterEmail)
	undo := s.Inbox.Next(ownerEmail, "change").Link
	s.pass(7 * lifeDay)
	wantDeadLinks(s.Visitor(), undo)
	s.givePair(disputeAs(s.Visitor(), "owner"), ownerTOTP).WantText("There is nothing to undo")
	rig.Eventually(t, "the old address is forgotten", func() bool {
		return s.count("SELECT COUNT(*) FROM credentials WHERE value = $1", ownerEmail) == 0
	})
}

func TestFreezeShowsOnlyAfterAFactorAndNeedsTwoKinds(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.Visitor()
	_, codes := s.invited(owner, "--email", ownerEmail)
	key := withNewPasskey(owner)
	countdown := s.openRecovery(s.Visitor(), ownerEmail).Press("Start the wait").Path
	owner.Get("/account/freeze").Press("Freeze my account").WantText("Your account is frozen")
	wantDeadLinks(owner, countdown)
	s.tryPassword(s.Visitor(), ownerPassword).WantStatus(http.StatusBadRequest).WantNoText("frozen")
	byPasskey(s.Visitor(), key).WantText("This account is frozen").Get("/account").WantPath("/login")
	s.Visitor().Post("/recover", "identifier", "owner")
	s.wantSent(1, ownerEmail, "recover")

	disputeAs(owner, "owner").WantNoText("frozen").Press("Use a recovery code").Press("Continue", "code", codes[0])
	owner.Post("/login/verify/method", "factor", "recovery").
		Press("Continue", "code", codes[1]).
		WantText("This account is frozen").
		PressWithPasskey("Use a passkey", key).
		Press("Lift the freeze", "password", "password").
		WantStatus(http.StatusBadRequest).
		Press("Lift the freeze", "password", laterPassword).
		WantText("Account unfrozen", "8 codes left")
}

func TestFreezeWarnsAnOwnerWhoCouldNotLiftIt(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--totp-secret", ownerTOTP)
	v := s.Visitor()
	s.SignIn(v, "owner")
	withNewPasskey(v) // which the freeze would undo
	v.Get("/account/freeze").WantText("Only an administrator could lift", "Passkey added")
}

func TestSecondProofShortensRecovery(t *testing.T) {
	t.Parallel()
	for _, second := range []string{"password", "contact"} {
		t.Run(second, func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			s.AddOwner()
			v := s.Visitor()
			page := s.openRecovery(v, ownerEmail)
			if second == "password" {
				page = page.Press("Add my password", "password", ownerPassword)
			} else {
				page = s.openRecovery(v, ownerPhone)
			}
			countdown := page.WantText("a wait of 3 days").Press("Start the wait").Path
			s.pass(3 * lifeDay)
			s.enrolApp(v.Get(countdown).Press("Finish the recovery").Press("Continue", "password", laterPassword))
			if kept := v.Get("/account").Has(ownerPhone); kept != (second == "contact") {
				t.Errorf("the number was kept: %v", kept)
			}
			// The old app can still undo a recovery that was an intruder's.
			s.givePair(disputeAs(s.Visitor(), "owner"), ownerTOTP).
				WantText("Account recovered").
				Press("Undo and freeze")
			v.Get("/account").WantPath("/login")
		})
	}
}

func TestRecoveryInCodeMode(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.Run("user", "add", "owner", "--phone", ownerPhone, "--email", ownerEmail)
	v := s.Visitor()
	countdown := s.openRecovery(v, ownerEmail).WantNoText("password").Press("Start the wait").Path
	s.pass(7 * lifeDay)
	page := v.Get(countdown).Press("Finish the recovery").Press("Send a code", "phone", laterPhone)
	codesFrom(page.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code))
	v.Get("/account").WantText(laterPhone, "cooling-off").WantNoText(ownerPhone)
}

func TestEveryWayOfEndingARecovery(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("admin", "--admin", "--email", "admin@example.com", "--totp-secret", ownerTOTP)
	s.Visitor().Post("/recover", "identifier", "admin@example.com")
	s.wantSent(0, "admin@example.com", "")

	owner := s.owner()
	for _, end := range []func(countdown *rig.Page){
		func(countdown *rig.Page) {
			countdown.Follow("Cancel the recovery").Press("Cancel the recovery").WantText("is cancelled")
		},
		func(*rig.Page) {
			s.Visitor().
				Get(s.Inbox.Next(ownerPhone, "recovery_started").Link).
				Press("Cancel the recovery").
				WantText("is cancelled")
		},
		func(*rig.Page) {
			s.openRecovery(s.Visitor(), ownerPhone).Press("Start the wait").WantStatus(http.StatusConflict)
			owner.Get("/account/sessions").Press("Cancel the recovery").WantText("Cancelled")
		},
		func(*rig.Page) { s.pass(14 * lifeDay) },
		func(*rig.Page) { s.moveEmail(owner, laterEmail) },
	} {
		s.pass(time.Hour)
		s.SignIn(owner, "owner")
		countdown := s.openRecovery(s.Visitor(), ownerEmail).Press("Start the wait")
		end(countdown)
		wantDeadLinks(s.Visitor(), countdown.Path)
	}
}

func TestIntruderCannotDisarmTheOwnersProofs(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"link", "app"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			intruder := s.owner()
			s.moveEmail(intruder, thiefEmail)
			key, undo := withNewPasskey(intruder), s.Inbox.Next(ownerPhone, "change").Link
			s.pass(lifeDay)
			byPasskey(intruder, key)
			s.movePhone(intruder, laterPhone)
			onRow(intruder, "Authenticator app", "I lost it", "Suspend")
			intruder.Get("/account/freeze").Press("Freeze my account")
			intruder.Get(s.Inbox.Next(thiefEmail, "frozen").Link).
				Press("Continue").
				PressWithPasskey("Use a passkey", key).
				Press("Lift the freeze", "password", thiefPassword).
				WantText("Not confirmed")

			owner := s.Visitor()
			if way == "link" {
				frozen := owner.Get(undo).Press("Undo and freeze")
				s.waitToLift(s.givePair(frozen.Press("Use an authenticator app"), ownerTOTP))
			} else {
				s.givePair(disputeAs(owner, "owner"), ownerTOTP).Press("Undo and freeze")
				s.waitToLift(s.disputeByLink(owner, ownerPhone))
			}
			s.signInWith(owner, laterPassword, ownerTOTP).WantText(ownerEmail, ownerPhone).WantNoText("Not confirmed")
		})
	}
}

func TestIntrudersHoldDoesNotOutliveTheUndo(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SHORT_HOLD_AFTER=1")
	s.moveEmail(s.owner(), thiefEmail)
	s.Clock.Advance(time.Minute)
	burner := s.Visitor()
	burner.Get(s.resetLink(burner, thiefEmail)).
		Press("Continue").
		Press("Continue", "code", "000000").
		WantText("Too many attempts")
	s.liftWithApp(s.Visitor().Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze"), ownerTOTP)
}
