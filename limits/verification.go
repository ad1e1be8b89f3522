package limits

import (
	"net/http"
	"net/netip"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

// A verification is counted as a sign-in is: as a stranger to its number, or as a known device.
// It shares the number's count of sends. Its wrong codes and its long codes are counted apart from
// any account's, and together for all keys, so that guessing does not pay for any one number.

// Verifies reports whether the visitor is somebody whose number a backend is verifying.
func (v Visitor) Verifies() bool { return v.Verifier != "" }

// Place names the visitor's IPv4 address or IPv6 /64.
func (v Visitor) Place() string {
	address := v.Source.Unmap().WithZone("")
	if address.Is6() {
		return networkOf(address, 64)
	}
	return address.String()
}

// guessTag marks the wrong codes that one success forgives. No cookie binds a verification to
// one person, so the owner's success must not forgive what came from another place.
func (v Visitor) guessTag(flow string) tag {
	if v.Verifies() {
		return tagOf(flow + " " + v.Place())
	}
	return tagOf(flow)
}

// NumberID is what the holds that verifications of a number began are found by.
func (l *Limiter) NumberID(phone Identifier) string { return l.keys.Hash("held number", string(phone)) }

// End is as much of a number as the records of a verification show.
func (id Identifier) End() string { return string(id[max(0, len(id)-4):]) }

// ErrBudgetSpent comes joined to a *Refusal, as a key's spent shares do.
var ErrBudgetSpent = problem.New(http.StatusTooManyRequests, "server_texts_spent",
	"the day's texts for such a request are spent: see sms.daily_limit")

// VerificationText is a text that a key asks for.
type VerificationText struct {
	KeyID string
	To    Visitor
	Share Share
}

// ChargeVerificationText charges a text to its sender's shares and its key's day, or refuses. After
// a refusal the write must be undone.
func (l *Limiter) ChargeVerificationText(tx *db.WriteTx, text VerificationText) (TextReceipt, error) {
	spent := l.glance(tx, l.budgetID())
	if !l.Policy.Affords(l.budgetOf(tx, spent), text.Share) {
		return TextReceipt{}, refuseKey(ErrBudgetSpent, firstLeaves(spent.Tally, tx.Now()))
	}
	var by TextSender
	if text.To.Lane == Known { // a number can have any number of devices
		by.Account, by.Lane = l.NumberID(text.To.Typed), Known
	}
	if text.Share == StrangersShare {
		by.Source = text.To.Source
	}
	receipt, err := l.ChargeText(tx, by)
	if err != nil {
		return receipt, err
	}
	if text.Share == StrangersShare {
		if err := l.chargeSourcesPartOfKey(tx, text.KeyID, by.Source); err != nil {
			return receipt, err
		}
	}
	most := l.KeyTextsADay()
	if text.To.Lane == Stranger { // who must leave some for known devices
		most -= most * l.Policy.KnownPercent / 100
	}
	return receipt, l.chargeKeyDay(tx, l.keyTextsID(text.KeyID), most, ErrKeyTexts)
}

// firstLeaves is when the oldest of a day's marks leaves it.
func firstLeaves(t Tally, now time.Time) time.Time {
	t = t.within(now, day)
	if t.count() == 0 {
		return now.Add(day)
	}
	return t.first().Add(day)
}

// chargeSourcesPartOfKey keeps one source from spending all of a key's texts.
func (l *Limiter) chargeSourcesPartOfKey(tx *db.WriteTx, keyID string, source netip.Addr) error {
	c := l.load(tx, l.keys.Hash("texts of key and source", keyID, Payer{Source: source}.sourceSender()))
	freeAt := c.freeAt(tx.Now(), halfOf(l.KeyTextsADay()), day)
	if !freeAt.IsZero() {
		return &Refusal{Until: freeAt, Held: true, Shared: true}
	}
	c.add(coarse(tx.Now(), day), untagged)
	c.save(tx, day)
	return nil
}
