package limits

import (
	"net/netip"
	"time"

	"holdfast/internal/db"
)

// TextSender is whose share of the day's texts a text is charged to: an account's in one
// lane, a source's, or both.
type TextSender struct {
	Account string
	Lane    Lane
	Source  netip.Addr
	// OnPassword says that the text comes out of the password lane's budget. A source has a
	// share of that too, which a neighbour who knows no password cannot spend.
	OnPassword bool
}

// TextReceipt names the shares that a text was charged to.
type TextReceipt struct {
	Account, Source string
	At              time.Time
}

// textShare is one sender's count of texts.
type textShare struct {
	counter
	mostInAll int
}

func (l *Limiter) strangersTexts() int { return l.options.DailyTexts * l.Policy.StrangersPercent / 100 }

// sourceTextsID counts an IPv6 /48 as one source, and knows no multiplier.
func (l *Limiter) sourceTextsID(address netip.Addr) string {
	return l.keys.Hash("texts of source", Payer{Source: address}.sourceSender())
}

// ChargeText charges a text to its sender's shares, or charges nothing and returns a *Refusal.
// A pretend text is charged alike, or what is left of a share would show which were real.
func (l *Limiter) ChargeText(tx *db.WriteTx, by TextSender) (TextReceipt, error) {
	receipt := TextReceipt{At: coarse(tx.Now(), day)}
	half := halfOf(l.strangersTexts())
	var shares []textShare
	if by.Account != "" {
		receipt.Account = l.keys.Hash("texts of account", by.Account, string(by.Lane))
		shares = append(shares, textShare{l.load(tx, receipt.Account), min(half, l.Policy.AccountSendsADay)})
	}
	if by.Source.IsValid() {
		receipt.Source = l.sourceTextsID(by.Source)
		if by.OnPassword {
			receipt.Source += "c"
		}
		shares = append(shares, textShare{l.load(tx, receipt.Source), half})
	}
	freeAt := l.chargeTextShares(tx, shares)
	if !freeAt.IsZero() {
		// A link gets a browser past its source's share, but not past its account's.
		return TextReceipt{}, &Refusal{Until: freeAt, Held: by.Account == "", Shared: true}
	}
	return receipt, nil
}

// chargeTextShares charges every share, or else none and says when there will be room.
func (l *Limiter) chargeTextShares(tx *db.WriteTx, shares []textShare) (freeAt time.Time) {
	for _, share := range shares {
		freeAt = later(freeAt, share.freeAt(tx.Now(), share.mostInAll, day))
		freeAt = later(freeAt, share.without(untagged).freeAt(tx.Now(), tenthOf(l.strangersTexts()), day))
	}
	if !freeAt.IsZero() {
		return freeAt
	}
	for _, share := range shares {
		share.add(coarse(tx.Now(), day), unanswered)
		share.save(tx, day)
	}
	return time.Time{}
}

// MayTextOfHold charges a hold notice's text to the source that caused the hold. Holds that
// followed a right password have a share of their own, which no page shows.
func (l *Limiter) MayTextOfHold(tx *db.WriteTx, v Visitor) bool {
	if v.trusted() {
		return true
	}
	id := l.sourceTextsID(v.Source)
	if v.Lane == Password {
		id += "p"
	}
	freeAt := l.chargeTextShares(tx, []textShare{{l.load(tx, id), halfOf(l.strangersTexts())}})
	return freeAt.IsZero()
}

// MayTextYoungAccount charges a notice's text to the source that caused it, since one source can
// sign up any number of accounts. A notice has no answer, so it counts only towards the half.
func (l *Limiter) MayTextYoungAccount(tx *db.WriteTx, source netip.Addr) bool {
	c := l.load(tx, l.sourceTextsID(source))
	freeAt := c.freeAt(tx.Now(), halfOf(l.strangersTexts()), day)
	if !freeAt.IsZero() {
		return false
	}
	c.add(coarse(tx.Now(), day), untagged)
	c.save(tx, day)
	return true
}

// markAnswered turns one unanswered mark of a counter into an answered one.
func (l *Limiter) markAnswered(tx *db.WriteTx, id string, at time.Time, window time.Duration) {
	if id == "" {
		return
	}
	c := l.load(tx, id)
	before := c.count()
	c.takeBack(at, unanswered)
	if c.count() < before {
		c.add(at, untagged)
		c.save(tx, window)
	}
}
