package limits

import (
	"time"

	"holdfast/internal/db"
)

// Share is a part of the day's texts.
type Share string

// The shares. Each may spend further into the budget than the one before.
const (
	StrangersShare Share = "strangers"
	PasswordShare  Share = "password" // browsers that have shown only the password
	OwnersShare    Share = "owners"
	ReserveShare   Share = "reserve" // change and recovery notices
)

// shareTags marks the texts that someone other than an owner may have caused.
var shareTags = map[Share]tag{StrangersShare: 1, PasswordShare: 2}

// Share returns the share that pays for the codes and hold notices that a lane
// causes. A list of stolen passwords must not spend known browsers' texts.
func (lane Lane) Share() Share {
	switch lane {
	case Known, Vouched:
		return OwnersShare
	case Password:
		return PasswordShare
	}
	return StrangersShare
}

// ShareOf returns the share that pays for a text about an account. signedUp is when it made
// itself, and is zero for one that an administrator added or imported, which is never young.
func (p *Policy) ShareOf(wanted Share, signedUp, now time.Time) Share {
	if !signedUp.IsZero() && now.Sub(signedUp) < p.YoungAccount {
		return StrangersShare
	}
	return wanted
}

// Budget is the state of the last 24 hours' texts.
type Budget struct {
	Limit     int `json:"limit"`
	Sent      int `json:"sent"`
	Strangers int `json:"sent_for_strangers"`
	Passwords int `json:"sent_on_a_password"`
}

func (l *Limiter) budgetID() string { return l.keys.Hash("budget") }

func (l *Limiter) budgetOf(tx db.ReadTx, c counter) Budget {
	b := Budget{Limit: l.options.DailyTexts}
	for _, m := range c.within(tx.Now(), day).marks {
		b.Sent += m.n
		switch m.tag {
		case shareTags[StrangersShare]:
			b.Strangers += m.n
		case shareTags[PasswordShare]:
			b.Passwords += m.n
		}
	}
	return b
}

// Budget reports how many texts have gone. Only PayForText locks it, so sign-ins do not queue for it.
func (l *Limiter) Budget(tx db.ReadTx) Budget { return l.budgetOf(tx, l.glance(tx, l.budgetID())) }

// Affords reports whether a share has a text left.
func (p *Policy) Affords(b Budget, share Share) bool {
	strangersLimit := b.Limit * p.StrangersPercent / 100
	othersLimit := b.Limit * (100 - p.ReservePercent - p.KnownPercent) / 100 // for all but owners, together
	reserve := b.Limit * p.ReservePercent / 100
	switch {
	case share == ReserveShare:
		return b.Sent < b.Limit
	case share == StrangersShare && b.Strangers >= strangersLimit:
		return false
	case share != OwnersShare && b.Strangers+b.Passwords >= othersLimit:
		return false
	}
	return b.Sent < b.Limit-reserve
}

// PayForText charges one text, first attempt or retry, or refuses.
func (l *Limiter) PayForText(tx *db.WriteTx, share Share) bool {
	c := l.load(tx, l.budgetID())
	if !l.Policy.Affords(l.budgetOf(tx, c), share) {
		return false
	}
	c.add(coarse(tx.Now(), day), shareTags[share])
	c.save(tx, day)
	return tx.Err() == nil
}
