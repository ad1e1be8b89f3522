package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// losePhone has an owner with recovery codes add a passkey, and mark the number and the app as lost.
func (s *life) losePhone() (app string, codes []string, key *rig.Passkey) {
	s.t.Helper()
	owner := s.Visitor()
	app, codes = s.enrolApp(s.inviteeAtFactor(owner))
	s.movePhone(owner, ownerPhone)
	s.pass(2 * time.Hour)
	s.signInWith(owner, ownerPassword, app)
	key = withNewPasskey(owner)
	onRow(owner, ownerPhone, "I lost it", "Suspend")
	onRow(owner, "Authenticator app", "I lost it", "Suspend")
	return app, codes, key
}

func (s *life) inviteeAtFactor(v *rig.Visitor) *rig.Page {
	s.t.Helper()
	link := linkIn(s.t, s.Run("user", "add", "owner", "--email", ownerEmail))
	return v.Get(link).Press("Get started").Press("Continue", "password", ownerPassword)
}

// thiefAsksToLift undoes from the lost phone's link, and gives its app as the second proof.
func (s *life) thiefAsksToLift(app string) *rig.Page {
	s.t.Helper()
	frozen := s.Visitor().Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze")
	return s.givePair(frozen.Press("Use an authenticator app"), app).
		WantText("This takes 3 days").
		Press("Start the wait", "password", thiefPassword).
		WantText("The freeze is being lifted")
}

func TestALostPhoneGetsNoSessionIfTheOwnerCallsItOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	app, codes, _ := s.losePhone()
	thief := s.thiefAsksToLift(app)
	callOff := s.Inbox.Next(ownerEmail, "lifting_started").Link
	s.pass(3*lifeDay - time.Hour)
	s.upkeep()
	owner := s.Visitor()
	owner.Get(callOff).WantText("Email address, Recovery codes").
		Press("Call off the lifting").WantText("The lifting is called off")
	s.Inbox.Next(ownerPhone, "lifting_cancelled")
	wantDeadLinks(owner, callOff)
	s.pass(lifeDay)
	s.upkeep()
	thief.Get("/account").WantPath("/login")

	again := s.Visitor()
	s.givePair(s.disputeByLink(again, ownerEmail).Get("/undo/review").Press("Use a recovery code").
		Press("Use an authenticator app"), app).WantText("A lifting was called off").WantNoText("Start the wait")
	again.Post("/undo/unfreeze", "password", thiefPassword).WantStatus(http.StatusBadRequest)

	s.disputeByLink(owner, ownerEmail).Press("Use a recovery code").Press("Continue", "code", codes[0]).
		Press("Lift the freeze", "password", laterPassword).WantPath("/account").WantText("Not confirmed")
	s.givePair(disputeAs(s.Visitor(), "owner"), app).WantText("There is nothing to undo")
	if told := s.Inbox.Next(ownerPhone, "change"); told.Link != "" {
		t.Errorf("the lost number can freeze the account again: %v", told)
	}
	if n := s.count("SELECT COUNT(*) FROM disputes WHERE kind = 'lifting_cancelled'"); n != 1 {
		t.Errorf("calling it off opened %d disputes", n)
	}
}

func TestALiftingThatNobodyCallsOffEndsAfterThreeDaysAndCanBeUndone(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	app, _, _ := s.losePhone()
	s.thiefAsksToLift(app)
	s.pass(3*lifeDay - 2*time.Minute)
	s.Restart()
	s.upkeep()
	if !s.anyFrozen() {
		t.Fatal("the freeze ended early")
	}
	s.pass(2 * time.Minute)
	s.upkeep()
	thief := s.Visitor()
	s.signInWith(thief, thiefPassword, app).WantPath("/account")

	s.Visitor().Get(s.Inbox.Next(ownerEmail, "change").Link).
		WantText("Account unfrozen", "stays switched off").Press("Undo and freeze")
	thief.Get("/account").WantPath("/login")
	s.givePair(s.disputeByLink(thief, ownerEmail).Press("Use an authenticator app"), app).WantText("This takes 3 days")
}

func TestAContactThatAnUndoTookOffIsToldAndCanCallItOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.movePhone(s.owner(), laterPhone)
	holder := s.Visitor() // of the old number, and the mailbox
	holder.Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze")
	page := holder.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue").
		Press("Start the wait", "password", thiefPassword)
	s.Visitor().Get(s.Inbox.Next(laterPhone, "lifting_started").Link).Press("Call off the lifting")
	page.Get("/undo/review").WantText("A lifting was called off")

	s.liftWithApp(s.disputeByLink(s.Visitor(), ownerEmail), ownerTOTP).WantNoText(laterPhone)
	if n := s.count("SELECT COUNT(*) FROM credentials WHERE value = $1", laterPhone); n != 0 {
		t.Errorf("the number that was taken off is still stored")
	}
}

func TestAnUndoFromTheMailboxLeavesALostAppSwitchedOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	onRow(s.owner(), "Authenticator app", "I lost it", "Suspend")
	owner := s.Visitor()
	owner.Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze")
	owner.Get(s.Inbox.Next(ownerPhone, "frozen").Link).Press("Continue").
		Press("Lift the freeze", "password", laterPassword).
		Within("Codes from an app").WantText("Not confirmed").WantNoText("Resume")
	s.tryPassword(s.Visitor(), laterPassword).WantText("Check your phone").WantNoText("authenticator")

	confirm := onRow(owner, "Codes from an app", "Confirm", "Continue")
	confirm.Press("Continue", "code", "000000").WantText(notRight)
	s.Clock.Advance(time.Minute)
	confirm.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account").WantNoText("Not confirmed")
	s.signInWith(s.Visitor(), laterPassword, ownerTOTP).WantPath("/account")
}

func TestANumberThatAnUndoPutBackIsConfirmedAtOnce(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.movePhone(s.owner(), laterPhone)
	owner := s.Visitor()
	s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze"), ownerTOTP)
	onRow(owner, ownerPhone, "Confirm", "Continue").
		Press("Continue", "code", s.textedCode()).WantPath("/account").WantNoText("Not confirmed")
	s.tryPassword(s.Visitor(), laterPassword).WantText("Text me a code")
}

func TestTextsStayOffWhateverElseHappensToTheNumber(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	steps := []func(){
		func() { onRow(owner, "Mobile number", "Turn off codes", "Turn off codes") },
		func() { s.movePhone(owner, laterPhone) },
		func() { onRow(owner, "Mobile number", "I lost it", "Suspend") },
		func() { onRow(owner, "Mobile number", "Resume", "Use it") },
		func() {
			owner.Get("/account/lost-phone").WantText("Codes by text stay off").
				Press("Continue", "phone", ownerPhone).Press("Continue", "code", s.textedCode())
		},
	}
	for _, step := range steps {
		s.pass(lifeDay)
		s.SignIn(owner, "owner")
		step()
		s.tryPassword(s.Visitor(), ownerPassword).WantPath("/login/verify").WantNoText("Text me a code")
	}
	frozen := s.givePair(disputeAs(owner, "owner"), ownerTOTP).
		WantText("Codes by text stay off").Press("Undo and freeze")
	frozen.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue").
		Press("Lift the freeze", "password", laterPassword).WantText("Notices only")
}

func TestUndoAsksHowFar(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	owner.Get("/account/name").Press("Save", "name", "The Owner")
	page := onRow(owner, "Authenticator app", "Replace", "Continue")
	newApp := secretOn(page)
	page.Press("Continue", "code", s.TOTP(newApp))
	s.pass(time.Hour)
	intruder := s.Visitor()
	s.signInWith(intruder, ownerPassword, newApp)
	intruder.Get("/account/name").Press("Save", "name", "Somebody Else")
	key := withNewPasskey(intruder)

	page = owner.Get(s.Inbox.Next(ownerEmail, "change").Link)
	page.Within("These will stop working").WantText("Authenticator app", "Passkey")
	page = page.Within("Passkey added").WantText("Firefox").Follow("Undo from here").
		WantText("These changes will stay", "goes back to The Owner", "two of these", "Email address, Mobile number.")
	page.Within("These will stop working").WantText("Passkey").WantNoText("Authenticator app")

	frozen := page.Press("Undo and freeze").WantText("earlier changes still stand")
	frozen.WantNoText("Use an authenticator app") // what is kept of a cooling-off is no proof
	owner.Get(s.Inbox.Next(ownerPhone, "frozen").Link).Press("Continue").
		Press("Lift the freeze", "password", laterPassword).WantText("The Owner")
	s.signInWith(s.Visitor(), laterPassword, newApp).WantPath("/account")
	byPasskey(intruder, key).WantStatus(http.StatusBadRequest)
}

func TestAFreezeSaysWhatItErasesAndCountsNoWipedApp(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--email", ownerEmail, "--totp-secret", ownerTOTP)
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	page := onRow(owner, "Authenticator app", "Replace", "Continue")
	page = page.Press("Continue", "code", s.TOTP(secretOn(page))).Follow("Freeze your account").
		WantText("would take 3 days", "if you no longer have it, only an administrator").WantNoText("two of these")
	page.Within("These will stop working").WantText("Authenticator app")
	page.Follow("Keep them all").WantText("Only an administrator could lift").WantNoText("will stop working,")
}

func TestNobodyUndoesFurtherThanTheirProofAllows(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	intruder := s.owner()
	s.moveEmail(intruder, thiefEmail)
	s.pass(lifeDay)
	s.SignIn(intruder, "owner")
	withPassword(intruder, thiefPassword)
	link := s.Inbox.Next(thiefEmail, "change").Link
	intruder.Get(link + "?from=1").WantNoText("New email address set")
	for _, from := range []string{"1", "3", "-1"} {
		s.Visitor().Post(link, "from", from).WantStatus(http.StatusBadRequest)
	}
	intruder.Post("/account/freeze", "csrf", csrfOf(intruder), "from", "1").WantStatus(http.StatusBadRequest)
	if s.anyFrozen() {
		t.Error("the account was frozen")
	}
}

func lostBox(page *rig.Page, label string) string {
	return page.Doc.Find(`.check:contains("`+label+`") input`).AttrOr("value", "")
}

func TestANewPhoneIsOneChange(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, key := s.ownerWithPasskey()
	oldPhone := s.Visitor()
	byPasskey(oldPhone, key)
	s.pass(time.Minute)
	page := owner.Get("/account").Follow("Lost or new phone")
	page.Press("Continue", "new_app", "yes", "phone", "12").WantText("Enter a mobile number")
	page = page.Press("Continue", "lost", lostBox(page, "Passkey"), "new_app", "yes", "phone", "+12025550177")
	page = page.Follow("Use a different number").Press("Continue", "phone", laterPhone).
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantPath("/setup/factor")
	s.wantSent(1, ownerEmail, "change") // of the passkey, days ago

	newApp := secretOn(page)
	page.Press("Continue", "code", s.TOTP(newApp)).WantPath("/account").
		WantText("Lost or new phone", laterPhone, "Suspended").WantNoText(ownerPhone)
	s.wantSent(2, ownerEmail, "change")
	oldPhone.Get("/account").WantPath("/login")
	byPasskey(oldPhone, key).WantStatus(http.StatusBadRequest)
	s.signInWith(s.Visitor(), ownerPassword, ownerTOTP).WantText(notRight)
	s.signInWith(s.Visitor(), ownerPassword, newApp).WantPath("/account")
}

func TestALostPhoneIsSuspendedAtOnceAndItsAppCanBeReplaced(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	loseBoth := func() *rig.Page {
		page := owner.Get("/account/lost-phone")
		form := page.Form("Continue")
		form.Values["lost"] = []string{lostBox(page, "Mobile number"), lostBox(page, "Authenticator app")}
		return form.Send()
	}
	loseBoth().WantText("You would not be able to sign in")
	withNewPasskey(owner)
	s.pass(time.Minute)
	loseBoth().WantPath("/account").Within("Codes from an app").WantText("Suspended")
	s.wantSent(2, ownerEmail, "change")

	owner.Get("/account/lost-phone").WantText("Your number cannot be changed until").WantNoText("New mobile number")
	owner.Post("/account/lost-phone", "csrf", csrfOf(owner), "phone", laterPhone).WantText("You cannot do this yet")
	page := onRow(owner, "Codes from an app", "Replace", "Continue")
	page.Press("Continue", "code", s.TOTP(secretOn(page))).Within("Codes from an app").WantNoText("Suspended")
}

func TestAnEmptyLostPhoneFormDoesNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, intruder := s.owner(), s.Visitor()
	s.SignIn(intruder, "owner")
	intruder.Get("/account/lost-phone").Press("Continue", "phone", ownerPhone).WantText("Tick what you no longer have")
	owner.Get("/account").WantPath("/account")
}

func TestDisablingAnAccountCallsOffItsLifting(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	app, _, _ := s.losePhone()
	s.thiefAsksToLift(app)
	if shown := s.Run("user", "show", "owner"); !strings.Contains(shown, "freeze being lifted") {
		t.Errorf("administrators cannot see the lifting:\n%s", shown)
	}
	s.Run("user", "disable", "owner", "--reason", "it is in dispute")
	s.pass(3 * lifeDay)
	s.upkeep()
	if !s.anyFrozen() {
		t.Error("the freeze was lifted while its owner could not call that off")
	}
}

func TestADisownedFactorCannotUseALaterFreeze(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	onRow(owner, "Authenticator app", "I lost it", "Suspend")
	s.givePair(disputeAs(s.Visitor(), "owner"), ownerTOTP).Press("Undo and freeze")
	owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue")
	owner.Get(s.Inbox.Next(ownerPhone, "frozen").Link).Press("Continue").
		Press("Lift the freeze", "password", laterPassword)
	withNewPasskey(owner)
	owner.Get("/account/freeze").Follow("Keep them all").Press("Freeze my account")
	s.givePair(disputeAs(s.Visitor(), "owner"), ownerTOTP).WantText("frozen").WantNoText("Undo these too")
}

func TestAnUndoSaysIfItLeavesNothingToSignInWith(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--email", ownerEmail, "--phone", ownerPhone)
	intruder := s.Visitor()
	s.GivePassword(intruder, "owner").Press("Continue", "code", s.textedCode())
	key, undo := withNewPasskey(intruder), s.Inbox.Next(ownerEmail, "change").Link
	s.pass(lifeDay)
	byPasskey(intruder, key)
	onRow(intruder, ownerPhone, "Turn off codes", "Turn off codes")
	s.Visitor().Get(undo).WantText("Codes by text stay off", "Nothing would be left to sign in with")
}

func TestAnUndoThatLeavesNoNumberInCodeModeLetsOneBeAdded(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.Run("user", "add", "owner", "--email", ownerEmail, "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	intruder := s.Visitor()
	s.givePair(intruder.Post("/login", "identifier", ownerPhone, "factor", "totp"), ownerTOTP)
	s.movePhone(intruder, laterPhone)
	s.Run("user", "add", "another", "--phone", ownerPhone)

	owner := s.Visitor()
	frozen := owner.Get(s.Inbox.Next(ownerEmail, "change").Link).
		WantText("cannot be put back", ownerPhone).Press("Undo and freeze")
	s.givePair(frozen.Press("Use an authenticator app"), ownerTOTP).Press("Lift the freeze")
	s.movePhone(owner, "+12025550177").WantText("+12025550177")
	owner.Get("/account/phone").WantText("You cannot do this yet")
}

func TestTheLinkAboutANewBrowserPutsBackTheName(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.owner("--name", "The Owner").Get("/account/name").Press("Save", "name", "Somebody Else")
	frozen := s.Visitor().Get(s.Inbox.Next(ownerEmail, "new_browser").Link).Press("Freeze my account")
	s.liftWithApp(frozen, ownerTOTP).WantText("The Owner")
}
