package account

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Two older proofs of different kinds lift a freeze. If one of them is disowned, it may be
// on a stolen phone along with the mailbox, so the lifting waits and any contact can call it off.

const proofsToLift = 2

// Proofs are the kinds of credential that count towards lifting a freeze.
type Proofs struct {
	Trusted  []Kind
	Disowned []Kind // of which there is no trusted one
}

// LiftAtOnce reports whether they lift a freeze with no wait.
func (p Proofs) LiftAtOnce() bool { return len(p.Trusted) >= proofsToLift }

// LiftInTheEnd reports whether they lift a freeze, with a wait or without.
func (p Proofs) LiftInTheEnd() bool { return len(p.Trusted)+len(p.Disowned) >= proofsToLift }

// ProofsAmong sorts out the credentials that a frozen account has, and had before the freeze.
func (a *Account) ProofsAmong(shown []Credential) (p Proofs) {
	older := a.Where(func(c Credential) bool { return c.olderThan(a.frozenFrom) })
	for _, kind := range []Kind{Email, Phone, TOTP, Passkey, RecoveryCodes} {
		counted := slices.DeleteFunc(a.Live(kind), func(c Credential) bool {
			return !c.IsAmong(older) || !c.IsAmong(shown)
		})
		switch {
		case slices.ContainsFunc(counted, func(c Credential) bool { return !c.Disowned() }):
			p.Trusted = append(p.Trusted, kind)
		case len(counted) > 0:
			p.Disowned = append(p.Disowned, kind)
		}
	}
	return p
}

// ProofsOf is all that could be shown on this server towards lifting an account's freeze.
func (s *Store) ProofsOf(a *Account) Proofs { return a.ProofsAmong(a.Where(s.CanProve)) }

// Lifting is a lifting that waits, or did until it was called off. A freeze has at most one.
type Lifting struct {
	Ready     time.Time // zero unless one is waiting
	CalledOff bool

	proofs       []string
	passwordHash string
}

// MayStart reports whether the freeze has had none yet.
func (l Lifting) MayStart() bool { return l.Ready.IsZero() && !l.CalledOff }

// shown are the proofs that began it.
func (l Lifting) shown(a *Account) []Credential {
	return a.Where(func(c Credential) bool { return slices.Contains(l.proofs, c.ID) })
}

// LiftingOf returns an account's, which is empty if there is none.
func LiftingOf(tx db.ReadTx, accountID string) (l Lifting) {
	var proofs string
	found := tx.Row("SELECT proofs, password_hash, ready FROM liftings WHERE account_id = $1", accountID).
		Scan(&proofs, &l.passwordHash, &l.Ready)
	l.proofs = strings.Split(proofs, ",")
	l.CalledOff = found && l.Ready.IsZero()
	return l
}

// StartLifting begins the wait, after which the freeze ends by itself with this password.
func (s *Store) StartLifting(tx *db.WriteTx, from Origin, a *Account, passwordHash string, shown []Credential) {
	var ids []string
	for _, c := range shown {
		ids = append(ids, c.ID)
	}
	ready := tx.Now().Add(s.Policy.LiftWait)
	tx.Exec("INSERT INTO liftings (account_id, proofs, password_hash, ready) VALUES ($1, $2, $3, $4)",
		a.ID, strings.Join(ids, ","), passwordHash, ready)
	from.Record(tx, events.LiftingStarted, a.ID, "")
	s.Tell(tx, from, a, s.partiesToFreeze(a), News{
		Kind:   "lifting_started",
		Vars:   map[string]string{"until": ready.Format(time.RFC3339)},
		Urgent: true, // or a thief could use up the day's texts first, and then wait unseen
		LinkFor: func(Credential) string {
			return s.NewLink(tx, Link{AccountID: a.ID, Purpose: CancelLiftingLink}, s.Policy.LiftWait)
		},
	})
}

// partiesToFreeze are the account's contacts, and those that an undo took off. Either may be the owner's.
func (s *Store) partiesToFreeze(a *Account) []Credential {
	return s.Contacts(a, func(c Credential) bool { return c.Live() || c.TakenOff() })
}

// CallOffLifting ends a waiting lifting, if there is one. That leaves the freeze to two trusted
// proofs, or to an administrator.
func (s *Store) CallOffLifting(tx *db.WriteTx, from Origin, a *Account) {
	const query = "UPDATE liftings SET ready = 0, password_hash = '' WHERE account_id = $1 AND ready > 0"
	wasWaiting := tx.Count(query, a.ID) > 0
	if !wasWaiting {
		return
	}
	EndLinks(tx, a.ID, CancelLiftingLink)
	from.Record(tx, events.LiftingCancelled, a.ID, "")
	openDispute(tx, a.ID, events.LiftingCancelled, disputed(BeganTheWait, LiftingOf(tx, a.ID).shown(a)))
	s.Tell(tx, from, a, s.partiesToFreeze(a), News{Kind: "lifting_cancelled"})
}

// stopWaitingLifting forgets one whose proofs may no longer count. One that was called off stays so.
func stopWaitingLifting(tx *db.WriteTx, accountID string) {
	tx.Exec("DELETE FROM liftings WHERE account_id = $1 AND ready > 0", accountID)
	EndLinks(tx, accountID, CancelLiftingLink)
}

// finishLiftings lifts the freezes whose wait is over.
func (s *Store) finishLiftings(tx *db.WriteTx) {
	const query = "SELECT account_id FROM liftings WHERE ready > 0 AND ready <= $1 LIMIT $2"
	for _, id := range tx.LockAll(query, tx.TrustedNow(), sweepBatch) {
		a, _ := Load(tx, id)
		l := LiftingOf(tx, id)
		s.Unfreeze(tx, Origin{}, a, l.passwordHash, l.shown(a)...)
	}
}
