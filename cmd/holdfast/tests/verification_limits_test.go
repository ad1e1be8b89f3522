package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/securecookie"

	"holdfast/auth/admin"
	"holdfast/internal/rig"
	"holdfast/internal/secret"
)

func TestVerificationsHoldShowsAndIsReleased(t *testing.T) {
	t.Parallel()
	server, console := startConsole(t)
	s := lifeOf(server)
	const phone = "+13035550142"
	p := s.shopper(s.Backend("shop", "verifications"), phone, homeAddress)
	p.verify()
	attacker := p.elsewhere(1)
	s.guessWrong(attacker, 10)
	newDevice := p.elsewhere(2)
	if wait := newDevice.ask().Want(http.StatusTooManyRequests).Header.Get("Retry-After"); wait != "900" {
		t.Errorf("the hold lasts %s seconds", wait)
	}
	attacker.give(attacker.code).WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	p.verify() // a known device is never held

	const named = "number ending 0142, key shop"
	if listed := s.Run("hold", "list"); !strings.Contains(listed, named) {
		t.Errorf("hold list prints:\n%s", listed)
	}
	holds := printedJSON[[]admin.Hold](server, "hold", "list", "303 555 0142")
	if len(holds) != 1 || holds[0].APIKey != "shop" || holds[0].AccountID != "" {
		t.Fatalf("the number's holds are %+v", holds)
	}
	console.Get("/admin/holds").Press("Search", "q", laterPhone).WantNoText(named).
		Press("Search", "q", phone).WantText(named)
	console.Get("/admin/holds/"+strconv.FormatInt(holds[0].ID, 10)).WantText(named, "key (shop)").
		Press("Release", "reason", "the customer called").WantText("The hold is released")
	s.pass(2 * time.Minute)
	newDevice.verify()
}

func TestVerificationsShareTheSendsOfANumberButNotItsGuesses(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "SIGN_IN=code", "LIMITS_LONG_CODES_AFTER=10")
	s.AddOwner()
	p.getCode()
	s.Visitor().Post("/login", "identifier", ownerPhone).WantStatus(http.StatusTooManyRequests)
	s.guessWrong(p, 10)
	s.pass(2 * time.Minute)
	page := s.Visitor().Post("/login", "identifier", ownerPhone)
	code := s.textedCode()
	if len(code) != 6 {
		t.Errorf("the sign-in's code has %d digits", len(code))
	}
	page.Press("Continue", "code", code).WantPath("/account")
	s.wantSent(0, "", "hold")

	for range 2 { // which make five in the hour
		s.pass(15 * time.Minute)
		p.getCode()
	}
	s.wantSent(1, ownerEmail, "hold")
}

func TestGuessesMakeANumbersCodesLongForAYear(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "LIMITS_LONG_CODES_AFTER=4")
	wantDigits := func(who *shopper, digits int) {
		t.Helper()
		s.pass(2 * time.Minute)
		who.getCode()
		if len(who.code) != digits {
			t.Fatalf("the code has %d digits, want %d", len(who.code), digits)
		}
	}
	p.getCode()
	s.guessWrong(p, 3) // typos, which the right code forgives
	s.pass(10 * time.Second)
	p.token = p.give(p.code).Want(http.StatusOK).Text("device_token")

	owner, attacker := p.elsewhere(1), p.elsewhere(2)
	wantDigits(owner, 6)
	attacker.id = owner.id // as with a backend that keeps one id for each number
	s.guessWrong(attacker, 3)
	s.pass(10 * time.Second)
	owner.give(owner.code).Want(http.StatusOK) // which forgives none of the attacker's

	s.pass(100 * lifeDay)
	wantDigits(owner, 6)
	wantDigits(attacker, 6)
	attacker.give(wrongShort).WantProblem(http.StatusBadRequest, "code_dead")
	owner.wantStanding("status", "expired")
	owner.give(owner.code).WantProblem(http.StatusBadRequest, "code_dead")
	wantDigits(owner, 10)
	owner.give(owner.code).Want(http.StatusOK)
	wantDigits(p, 6) // a known device

	s.pass(264 * lifeDay)
	wantDigits(s.shopper(s.Backend("rival", "verifications"), ownerPhone, homeAddress), 10)
	wantDigits(s.shopper(p.shop, laterPhone, homeAddress), 6)
	s.pass(2 * lifeDay)
	wantDigits(owner, 6)
}

func TestLongHoldOnANumberAlertsAdministrators(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "LIMITS_SHORT_HOLD_AFTER=2", "LIMITS_MEDIUM_HOLD_AFTER=2", "LIMITS_LONG_HOLD_AFTER=2")
	s.AddUser("boss", "--admin", "--email", laterEmail)
	s.guessWrong(p, 2)
	if mail := s.Inbox.Next(laterEmail, "alert"); !strings.Contains(mail.Text, "number ending 0119") {
		t.Errorf("the alert is %s", mail)
	}
}

func TestDeviceTokenIsReplacedRevokedAndBoundToItsNumberAndKey(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	isKnown := func(shop *backend, phone, token string) bool {
		t.Helper()
		s.pass(3 * time.Hour)
		other := s.shopper(shop, phone, homeAddress)
		other.token = token
		return other.getCode().JSON["known_device"] == true
	}
	since := p.verify().Text("device_known_since")
	first := p.token
	s.pass(time.Second) // within the wait that strangers have
	wantField(t, p.verify(), "device_known_since", since)
	rival := s.Backend("rival", "verifications")
	knownElsewhere := isKnown(p.shop, laterPhone, p.token) || isKnown(rival, ownerPhone, p.token)
	if knownElsewhere || isKnown(p.shop, ownerPhone, first) {
		t.Error("a token works once replaced, or for another number or key")
	}

	revoke := func(shop *backend, token string, want float64) {
		t.Helper()
		reply := shop.Post("/verifications/revoke-tokens", object{"phone": ownerPhone, "device_token": token})
		wantField(t, reply.Want(http.StatusOK), "revoked", want)
	}
	s.pass(time.Hour)
	tablet := p.elsewhere(2)
	tablet.verify()
	p.getCode()
	revoke(rival, "", 0)
	revoke(p.shop, "made up", 0)
	revoke(p.shop, first, 1)
	p.give(p.code).WantProblem(http.StatusBadRequest, "code_dead")
	if isKnown(p.shop, ownerPhone, p.token) || !isKnown(p.shop, ownerPhone, tablet.token) {
		t.Error("the wrong device was revoked")
	}
	revoke(p.shop, "", 1)
	if isKnown(p.shop, ownerPhone, tablet.token) {
		t.Error("a token outlasted the revoking of all")
	}
}

func TestNeitherKindOfDeviceTokenPassesForTheOther(t *testing.T) {
	t.Parallel()
	const name = "holdfast_device"
	s, p := startShop(t, "SIGN_IN=code", "SECRET_KEY="+sharedKey)
	// The cookie's signature is not what is tested, so the test signs as the server does.
	keys, err := secret.Unlock(t.Context(), s.inside.DB, sharedKey, "")
	fixtureDone(t, err)
	signer := securecookie.New(keys.Derive("cookies"), nil).SetSerializer(securecookie.NopEncoder{})
	signInHolding := func(token string) *rig.Page {
		signed, err := signer.Encode(name, []byte(token))
		fixtureDone(t, err)
		v := s.Visitor()
		v.SetCookie(&http.Cookie{Name: name, Value: signed, Path: "/"})
		return v.Post("/login", "identifier", ownerPhone)
	}
	s.AddUser("owner", "--phone", ownerPhone)
	browser := s.Visitor()
	s.byText(browser, ownerPhone)
	cookies := browser.Cookies()
	var browsersToken []byte
	i := slices.IndexFunc(cookies, func(c *http.Cookie) bool { return c.Name == name })
	fixtureDone(t, signer.Decode(name, cookies[i].Value, &browsersToken))

	s.pass(time.Minute)
	p.token = string(browsersToken)
	wantField(t, p.getCode(), "known_device", false)
	verified := p.give(p.code).Want(http.StatusOK).Text("device_token")
	signInHolding(verified).WantStatus(http.StatusTooManyRequests) // the strangers' wait
	signInHolding(string(browsersToken)).WantStatus(http.StatusOK)
}

func TestFailuresRevokeADeviceToken(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "LIMITS_KNOWN_FAILURES=3")
	p.verify()
	p.getCode()
	s.guessWrong(p, 3)
	s.pass(time.Minute)
	p.give(p.code).WantProblem(http.StatusBadRequest, "code_dead")
	wantField(t, p.getCode(), "known_device", false)
}

func TestVerificationsMeetTheLimitsOfTheReportedAddressAndTheRange(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "LIMITS_SOURCE_FAILURES=2", "LIMITS_RANGE_UNANSWERED=2")
	p.verify()
	neighbour := s.shopper(p.shop, "+12025550101", "::ffff:"+homeAddress)
	s.guessWrong(neighbour, 2)
	s.shopper(p.shop, "+13035550119", homeAddress).ask().Want(http.StatusTooManyRequests)
	s.shopper(p.shop, "+12025550102", "203.0.113.1").getCode()
	s.shopper(p.shop, "+12025550103", "203.0.113.2").ask().Want(http.StatusTooManyRequests)
	s.shopper(p.shop, "+13035550119", "203.0.113.2").getCode()
	p.verify() // a known device passes both
}

func TestFullRangeLetsThroughTheNumbersThatAKeyHasVerified(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "LIMITS_RANGE_UNANSWERED=1")
	fillRange := func() { s.shopper(p.shop, "+12025550101", "203.0.113.9").getCode() }
	p.verify()
	s.pass(2 * time.Hour)
	fillRange()
	s.shopper(s.Backend("rival", "verifications"), ownerPhone, homeAddress).ask().Want(http.StatusTooManyRequests)
	p.elsewhere(1).verify()
	if n := s.count("SELECT COUNT(*) FROM holds"); n != 0 {
		t.Errorf("the full range left %d holds", n)
	}

	s.pass(366 * lifeDay)
	fillRange()
	p.elsewhere(1).ask().Want(http.StatusTooManyRequests)
}

func TestDeliveryHidesThatATextWasDropped(t *testing.T) {
	t.Parallel()
	s, p := startShop(t)
	s.AddUser("owner", "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	s.Visitor().Get("/recover").Press("Send a recovery link", "identifier", "owner")
	s.Inbox.Next(ownerPhone, "recover")
	p.id = p.ask().Want(http.StatusCreated).Text("id")
	p.wantStanding("delivery", "sent")
	s.wantSent(0, ownerPhone, "verification")
}

func TestStrangersCannotSpendAllOfAKeysTexts(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "SMS_DAILY_LIMIT=100", "LIMITS_KEY_TEXTS_PERCENT=20")
	p.verify()
	s.pass(8 * lifeDay)
	var numbers int
	stranger := func(shop *backend, address string) *shopper {
		numbers++
		return s.shopper(shop, fmt.Sprintf("+1303%03d0100", 600+numbers), address)
	}
	for range 6 { // a tenth of the strangers' share
		stranger(p.shop, "203.0.113.1").getCode()
	}
	stranger(p.shop, "203.0.113.1").ask().WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	for range 10 { // half of the key's
		stranger(p.shop, "203.0.113.2").verify()
	}
	stranger(p.shop, "203.0.113.2").ask().WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	stranger(p.shop, "203.0.113.3").getCode()
	stranger(p.shop, "203.0.113.4").ask().WantProblem(http.StatusTooManyRequests, "key_texts_spent")
	for range 3 {
		p.verify()
	}
	p.ask().WantProblem(http.StatusTooManyRequests, "key_texts_spent")
	stranger(s.Backend("rival", "verifications"), "203.0.113.4").getCode()
}

func TestVerificationIsRefusedOnceTheBudgetIsSpent(t *testing.T) {
	t.Parallel()
	s, p := startShop(t, "SMS_DAILY_LIMIT=5", "LIMITS_KEY_TEXTS_PERCENT=100")
	for i := range 3 {
		s.shopper(p.shop, fmt.Sprintf("+1303%03d0100", 600+i), fmt.Sprint("203.0.113.", i)).getCode()
	}
	p.ask().WantProblem(http.StatusTooManyRequests, "server_texts_spent")
	s.pass(lifeDay + time.Hour)
	p.verify()
}
