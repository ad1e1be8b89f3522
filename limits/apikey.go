package limits

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"net/http"

	"holdfast/internal/db"
	"holdfast/internal/fair"
	"holdfast/internal/problem"
)

// An API key has shares of its own, as a source and an account do.

// A key's spent shares. Each comes joined to a *Refusal, which has the wait. Unlike other limits
// these are named, since only the operator's own backend meets them.
var (
	ErrKeyRequests = problem.New(http.StatusTooManyRequests, "key_requests_spent",
		"the key has made its hour's requests: see limits.key_requests")
	ErrKeyTexts = problem.New(http.StatusTooManyRequests, "key_texts_spent",
		"the key has caused its day's texts: see limits.key_texts_percent and sms.daily_limit")
	ErrKeyMails = problem.New(http.StatusTooManyRequests, "key_mails_spent",
		"the key has caused its day's mail: see limits.key_mails_a_day")
	ErrKeyRecipient = problem.New(http.StatusTooManyRequests, "key_recipient_spent",
		"the key has caused the day's messages to that recipient: see limits.key_notices_a_day")
	ErrKeyReleases = problem.New(http.StatusTooManyRequests, "key_releases_spent",
		"keys have released that hold as often as they may in a day: see limits.key_releases_a_day")
)

// keyRefusal is a named refusal.
type keyRefusal struct {
	why  *problem.Error
	wait *Refusal
}

func (r keyRefusal) Error() string   { return r.why.Message }
func (r keyRefusal) Unwrap() []error { return []error{r.why, r.wait} }

func refuseKey(why *problem.Error, until time.Time) error {
	return keyRefusal{why: why, wait: &Refusal{Until: until, Held: true, Shared: true}}
}

// ChargeKeyRequest is ChargeRequest for an API key.
func (l *Limiter) ChargeKeyRequest(ctx context.Context, keyID string) error {
	sender := "key " + keyID
	quotas := []quota{requestQuota(sender, l.Policy.KeyRequests)}
	err := l.chargeTicket(ctx, fair.TicketOf(ctx), sender, quotas)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return refuseKey(ErrKeyRequests, refusal.Until)
	}
	return err
}

// WrongKey counts a wrong API key against its source, and returns a *Refusal once there have been too many.
// It starts no hold and stores nothing: a key cannot be guessed, and a right one is never refused for it.
func (l *Limiter) WrongKey(ctx context.Context, address netip.Addr) error {
	quotas := l.failureQuotas(l.sources(Visitor{Lane: Stranger, Source: address}))
	for i := range quotas {
		quotas[i].id += " keys"
	}
	_, freeAt := l.takeAll(ctx, quotas, l.db.Now())
	if !freeAt.IsZero() {
		return &Refusal{Until: freeAt, Shared: true}
	}
	return nil
}

// KeyTextsADay is how many texts one key may cause.
func (l *Limiter) KeyTextsADay() int {
	return max(1, l.options.DailyTexts*l.Policy.KeyTextsPercent/100)
}

// ChargeKeyText charges a text to a key's day, or charges nothing and refuses.
func (l *Limiter) ChargeKeyText(tx *db.WriteTx, keyID string) error {
	return l.chargeKeyDay(tx, l.keyTextsID(keyID), l.KeyTextsADay(), ErrKeyTexts)
}

func (l *Limiter) keyTextsID(keyID string) string { return l.keys.Hash("texts of key", keyID) }

// ChargeKeyNotice charges a notice or an invitation to a key's day. After a refusal the write must be undone.
func (l *Limiter) ChargeKeyNotice(tx *db.WriteTx, keyID string, to Identifier) error {
	recipient := l.keys.Hash("notices of key", keyID, to.mailbox())
	if err := l.chargeKeyDay(tx, recipient, l.Policy.KeyNoticesADay, ErrKeyRecipient); err != nil {
		return err
	}
	if to.IsPhone() {
		return l.ChargeKeyText(tx, keyID)
	}
	return l.chargeKeyDay(tx, l.keys.Hash("mail of key", keyID), l.Policy.KeyMailsADay, ErrKeyMails)
}

// ChargeKeyRelease counts a key's release of a hold. Each gives a guesser fresh tries, so
// with no bound a leaked key would take the limits away.
func (l *Limiter) ChargeKeyRelease(tx *db.WriteTx, h Hold) error {
	return l.chargeKeyDay(tx, l.keys.Hash("releases by keys", h.Key), l.Policy.KeyReleasesADay, ErrKeyReleases)
}

func (l *Limiter) chargeKeyDay(tx *db.WriteTx, id string, most int, spent *problem.Error) error {
	c := l.load(tx, id)
	freeAt := c.freeAt(tx.Now(), most, day)
	if !freeAt.IsZero() {
		return refuseKey(spent, freeAt)
	}
	c.add(coarse(tx.Now(), day), untagged)
	c.save(tx, day)
	return nil
}
