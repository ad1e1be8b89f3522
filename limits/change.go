package limits

import (
	"time"

	"holdfast/internal/db"
)

// Each change to an account costs a row, notices and perhaps a hash, so a day's are capped.
// What an owner does to take an account back is not counted here.

// dailyCap is a counter that takes so many marks in a day.
type dailyCap struct {
	counter
	most int
}

func capsWait(tx db.ReadTx, caps ...dailyCap) error {
	var freeAt time.Time
	for _, c := range caps {
		freeAt = later(freeAt, c.freeAt(tx.Now(), c.most, day))
	}
	if freeAt.IsZero() {
		return nil
	}
	return &Refusal{Until: freeAt, Shared: true}
}

func chargeCaps(tx *db.WriteTx, caps ...dailyCap) error {
	if err := capsWait(tx, caps...); err != nil {
		return err
	}
	for _, c := range caps {
		c.add(tx.Now(), untagged)
		c.save(tx, day)
	}
	return nil
}

func (l *Limiter) changeCaps(tx db.ReadTx, account, device string) []dailyCap {
	return []dailyCap{
		{l.load(tx, l.keys.Hash("changes of device", device)), l.Policy.BrowserChanges},
		{l.load(tx, l.keys.Hash("changes of account", account)), l.Policy.AccountChanges},
	}
}

// ChangeWait returns the refusal that ChargeChange would give.
func (l *Limiter) ChangeWait(tx db.ReadTx, account, device string) error {
	return capsWait(tx, l.changeCaps(tx, account, device)...)
}

// ChargeChange counts a change against a browser and its account, or returns a *Refusal.
func (l *Limiter) ChargeChange(tx *db.WriteTx, account, device string) error {
	return chargeCaps(tx, l.changeCaps(tx, account, device)...)
}

func (l *Limiter) liftingCap(tx db.ReadTx, account string) dailyCap {
	return dailyCap{l.load(tx, l.keys.Hash("liftings", account)), l.Policy.BrowserChanges}
}

// LiftingWait returns the refusal that ChargeLifting would give.
func (l *Limiter) LiftingWait(tx db.ReadTx, account string) error {
	return capsWait(tx, l.liftingCap(tx, account))
}

// ChargeLifting counts the lifting of a freeze, or returns a *Refusal. Freezing is never refused,
// so this is what bounds going back and forth. Only someone with two older proofs can spend it.
func (l *Limiter) ChargeLifting(tx *db.WriteTx, account string) error {
	return chargeCaps(tx, l.liftingCap(tx, account))
}

// ChargeMail counts a mail that a known browser asks for, or returns a *Refusal. Each browser
// has a count of its own too, but an account can have any number of them.
func (l *Limiter) ChargeMail(tx *db.WriteTx, account string) error {
	return chargeCaps(tx, dailyCap{l.load(tx, l.keys.Hash("mail of account", account)), l.Policy.AccountSendsADay})
}
