package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/rig"
)

// Three instances race on one account's codes, one address's share of texts and the budget's
// last texts, all at once. Each limit must be met exactly, and the webhook must hear of every event.
func TestClusterRacesOnAnAccountASourceAndTheBudget(t *testing.T) {
	t.Parallel()
	const (
		guesses       = 10 // before a hold
		sourceTexts   = 3  // a tenth of the strangers' share
		strangerTexts = 30 // 60% of the day's
	)
	var posted atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posted.Add(1) }))
	t.Cleanup(receiver.Close)
	c := startCluster(t, "SIGN_IN=code", "SMS_DAILY_LIMIT=50",
		"WEBHOOK_URL="+receiver.URL, "WEBHOOK_SECRET="+webhookSecret)
	c.Run("user", "add", "target", "--email", ownerEmail, "--phone", ownerPhone, "--totp-secret", ownerTOTP,
		"--send=false")
	askForText := func(v *rig.Visitor, n int) *rig.Form {
		number := fmt.Sprintf("+120255502%02d", n)
		c.Run("user", "add", fmt.Sprint("member", n), "--phone", number, "--totp-secret", ownerTOTP, "--send=false")
		return v.Get("/login").Form("Continue", "identifier", number)
	}

	var guessing, oneSource, manySources []*rig.Form
	wrong := c.TOTPAt(ownerTOTP, 100)
	for range 2 * guesses {
		guesser := c.Visitor()
		guesser.Get("/login")
		page := guesser.Post("/login", "identifier", ownerPhone, "factor", "totp")
		guessing = append(guessing, page.Form("Continue", "code", wrong, "next_code", wrong))
	}
	shared := c.Visitor()
	for n := range 4 * sourceTexts {
		oneSource = append(oneSource, askForText(shared.Clone(), n))
	}
	for n := range strangerTexts + 5 {
		manySources = append(manySources, askForText(c.Visitor(), 50+n))
	}

	replies := make(chan map[int]int)
	go func() { replies <- sendTogether(slices.Concat(guessing, manySources)) }()
	ofSource := sendTogether(oneSource)
	ofOthers := <-replies
	c.waitForOutbox()

	if ofOthers[http.StatusBadRequest] != guesses || c.codesCompared() != guesses {
		t.Errorf("%d codes were compared, where the budget is %d; the replies were %v",
			c.codesCompared(), guesses, ofOthers)
	}
	if holds := c.count("SELECT COUNT(*) FROM holds WHERE reason = 'wrong_codes'"); holds != 1 {
		t.Errorf("the guesses started %d holds", holds)
	}
	if counted := c.count("SELECT SUM(holds) FROM hold_hours"); counted != c.count("SELECT COUNT(*) FROM holds") {
		t.Errorf("the hourly figures count %d holds", counted)
	}
	if refused := ofSource[http.StatusTooManyRequests]; refused != len(oneSource)-sourceTexts {
		t.Errorf("one address, whose share is %d texts, got %v", sourceTexts, ofSource)
	}
	if sent := c.Inbox.SMSAttempts(); sent != strangerTexts {
		t.Errorf("%d texts went out, where the strangers' share is %d", sent, strangerTexts)
	}
	rig.Eventually(t, "the webhook has every event", func() bool {
		return int(posted.Load()) == c.count("SELECT COUNT(*) FROM events")
	})
}

// A wait for the account's lock would show that a blind sign-in's password had been right.
func TestABlindSignInDoesNotWaitForItsAccount(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "LIMITS_VERDICTS_A_DAY=1")
	c.AddOwner()
	c.makeBlind("owner")
	c.Clock.Advance(time.Minute)
	page := c.Visitor().Get("/login").Press("Continue", "identifier", "owner", "password", ownerPassword)
	id := c.UserID("owner")
	err := c.database.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
		tx.Lock(id)
		tx.Flush()
		page.Press("Cancel").WantPath("/login")
		return nil // it would have lost its lock, and so failed, if the visitor had had to wait
	})
	if err != nil {
		t.Error(err)
	}
}
