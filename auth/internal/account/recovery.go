package account

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// reminderBefore is how long before a recovery is ready that everyone is told again.
const reminderBefore = 24 * time.Hour

// Recovery is the wait of someone who has lost their factors.
type Recovery struct {
	Started time.Time `json:"started"`
	Ready   time.Time `json:"ready"`

	contacts []string // the ids of those that the requester proved
}

// Proved reports whether the requester proved a contact.
func (r Recovery) Proved(contactID string) bool { return slices.Contains(r.contacts, contactID) }

// ByAdministrator reports whether an administrator started it, in place of a proved contact.
func (r Recovery) ByAdministrator() bool { return len(r.contacts) == 0 }

// RecoveryOf returns an account's pending recovery.
func RecoveryOf(tx db.ReadTx, accountID string) (r Recovery, pending bool) {
	var contacts string
	pending = tx.Row("SELECT contacts, started, ready FROM recoveries WHERE account_id = $1", accountID).
		Scan(&contacts, &r.Started, &r.Ready)
	if contacts != "" {
		r.contacts = strings.Split(contacts, ",")
	}
	return r, pending
}

// StartRecovery replaces any pending recovery, and tells every contact how to cancel.
func (s *Store) StartRecovery(tx *db.WriteTx, from Origin, a *Account, proved []string, wait time.Duration) Recovery {
	dropRecovery(tx, a.ID, FinishRecoveryLink)
	r := Recovery{Started: tx.Now(), Ready: tx.Now().Add(wait), contacts: proved}
	nextStep := r.Ready
	if wait > reminderBefore {
		nextStep = r.Ready.Add(-reminderBefore)
	}
	tx.Exec("INSERT INTO recoveries (account_id, contacts, started, ready, next_step) VALUES ($1, $2, $3, $4, $5)",
		a.ID, strings.Join(proved, ","), r.Started, r.Ready, nextStep)
	from.Record(tx, events.RecoveryStarted, a.ID, "")
	s.warnOfRecovery(tx, from, a, r, "recovery_started")
	return r
}

// RecoveryNews is a message of some kind that says from when and until when a recovery can be finished.
func (s *Store) RecoveryNews(r Recovery, kind string) News {
	vars := map[string]string{
		"until":     r.Ready.Format(time.RFC3339),
		"finish_by": s.RecoveryEnds(r).Format(time.RFC3339),
	}
	if r.ByAdministrator() {
		vars["by"] = "administrator"
	}
	return News{Kind: kind, Vars: vars}
}

// RecoveryEnds is the last moment at which a recovery can be finished.
func (s *Store) RecoveryEnds(r Recovery) time.Time { return r.Ready.Add(s.Policy.RecoveryFinish) }

func (s *Store) recoveryLink(tx *db.WriteTx, a *Account, r Recovery, purpose LinkPurpose) string {
	return s.NewLink(tx, Link{AccountID: a.ID, Purpose: purpose}, s.RecoveryEnds(r).Sub(tx.Now()))
}

// NewFinishLink makes a link to the page that counts the wait down, and then finishes the recovery.
func (s *Store) NewFinishLink(tx *db.WriteTx, a *Account, r Recovery) string {
	return s.recoveryLink(tx, a, r, FinishRecoveryLink)
}

func (s *Store) warnOfRecovery(tx *db.WriteTx, from Origin, a *Account, r Recovery, kind string) {
	news := s.RecoveryNews(r, kind)
	news.Urgent = true // or the requester could use up the day's texts first, and then wait unseen
	news.LinkFor = func(to Credential) string {
		if !to.TakesLinks() {
			return ""
		}
		return s.recoveryLink(tx, a, r, CancelRecoveryLink)
	}
	s.TellEveryContact(tx, from, a, news)
}

func (s *Store) tellRecoveryIsReady(tx *db.WriteTx, a *Account, r Recovery) {
	if r.ByAdministrator() {
		s.tellHandedLinkWorks(tx, a, r)
		return
	}
	news := s.RecoveryNews(r, "recovery_ready")
	news.Vars["ready"] = "yes"
	news.Urgent = true
	news.LinkFor = func(Credential) string { return s.NewFinishLink(tx, a, r) }
	requester := s.Contacts(a, func(c Credential) bool { return c.TakesLinks() && r.Proved(c.ID) })
	s.Tell(tx, Origin{}, a, requester, news)
}

// tellHandedLinkWorks sends no link. The administrator checked who got theirs, and nobody has proved a contact.
func (s *Store) tellHandedLinkWorks(tx *db.WriteTx, a *Account, r Recovery) {
	if !r.Ready.After(r.Started) {
		return // there was no wait to end
	}
	news := s.RecoveryNews(r, "administered")
	news.Vars["change"] = "recovery_ready"
	news.Urgent = true
	s.TellEveryContact(tx, Origin{}, a, news)
}

// advanceRecoveries reminds, announces or drops the recoveries whose time has come.
func (s *Store) advanceRecoveries(tx *db.WriteTx) {
	now := tx.TrustedNow()
	due := tx.LockAll("SELECT account_id FROM recoveries WHERE next_step <= $1 LIMIT $2", now, sweepBatch)
	for _, id := range due {
		a, _ := Load(tx, id)
		r, _ := RecoveryOf(tx, id)
		nextStep := r.Ready
		switch {
		case now.Before(r.Ready):
			s.warnOfRecovery(tx, Origin{}, a, r, "recovery_reminder")
		case now.Before(s.RecoveryEnds(r)):
			s.tellRecoveryIsReady(tx, a, r)
			nextStep = s.RecoveryEnds(r)
		default:
			dropRecovery(tx, id, FinishRecoveryLink, CancelRecoveryLink)
		}
		tx.Exec("UPDATE recoveries SET next_step = $2 WHERE account_id = $1", id, nextStep)
	}
}

func dropRecovery(tx *db.WriteTx, accountID string, links ...LinkPurpose) (wasPending bool) {
	wasPending = tx.Count("DELETE FROM recoveries WHERE account_id = $1", accountID) > 0
	if wasPending {
		EndLinks(tx, accountID, links...)
	}
	return wasPending
}

// callOffRecovery ends a pending recovery, if there is one, and tells every contact.
func (s *Store) callOffRecovery(tx *db.WriteTx, from Origin, a *Account) (wasPending bool) {
	wasPending = dropRecovery(tx, a.ID, FinishRecoveryLink, CancelRecoveryLink)
	if wasPending {
		from.Record(tx, events.RecoveryCancelled, a.ID, "")
		s.TellEveryContact(tx, from, a, News{Kind: "recovery_cancelled"})
	}
	return wasPending
}

// CancelRecovery calls off any pending recovery, and opens a dispute over it.
func (s *Store) CancelRecovery(tx *db.WriteTx, from Origin, a *Account) {
	r, pending := RecoveryOf(tx, a.ID)
	if !pending {
		return
	}
	s.callOffRecovery(tx, from, a)
	proved := a.Where(func(c Credential) bool { return r.Proved(c.ID) })
	openDispute(tx, a.ID, events.RecoveryCancelled, disputed(BeganTheWait, proved))
}

// StopRecovery is CancelRecovery for an administrator, whose own act needs no dispute.
func (s *Store) StopRecovery(tx *db.WriteTx, from Origin, a *Account) (wasPending bool) {
	wasPending = s.callOffRecovery(tx, from, a)
	if wasPending {
		EndFlows(tx, a.ID)
	}
	return wasPending
}

// RecoveredPhone is the account's number if its pending recovery proved it, and otherwise "".
func (a *Account) RecoveredPhone(tx db.ReadTx) limits.Identifier {
	r, _ := RecoveryOf(tx, a.ID)
	if phone, has := a.One(Phone); has && r.Proved(phone.ID) {
		return a.Phone()
	}
	return ""
}

// FinishRecovery replaces every factor with what enrol adds, as one change.
func (s *Store) FinishRecovery(tx *db.WriteTx, from Origin, a *Account, enrol func()) {
	keepsPhone := a.RecoveredPhone(tx) != ""
	dropRecovery(tx, a.ID, FinishRecoveryLink, CancelRecoveryLink)
	a.EndSetUpGrace(tx.Now())
	a.endFreeze(tx)
	s.Change(tx, from, a, Recovered, func() {
		s.SetPassword(tx, a, "", Spared{})
		for _, c := range a.Where(Credential.Live) {
			stays := c.Kind == Email || c.Kind == Phone && keepsPhone
			if !stays {
				a.Remove(tx, c)
			}
		}
		enrol()
	})
}
