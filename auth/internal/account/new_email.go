package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// askedEmailLife is how long the account page says that a new address was not confirmed.
const askedEmailLife = 7 * 24 * time.Hour

// AskForEmail ends any earlier request for a new address, and notes this one.
func (s *Store) AskForEmail(tx *db.WriteTx, accountID string, address limits.Mailbox) {
	EndEmailRequest(tx, accountID)
	asked := LinkDetails{Email: address.ID, Given: address.Given, Until: tx.Now().Add(s.Policy.ProofLinkLife)}
	s.StoreLink(tx, Link{AccountID: accountID, Purpose: AskedEmail, LinkDetails: asked}, askedEmailLife)
}

// EndEmailRequest is for a request that was confirmed or withdrawn, and so needs no explaining.
func EndEmailRequest(tx *db.WriteTx, accountID string) {
	EndLinks(tx, accountID, ConfirmLink, AskedEmail)
}

// PendingEmail returns the new address that an account's live link would confirm, or "".
func (s *Store) PendingEmail(tx db.ReadTx, accountID string) string {
	return s.newestLink(tx, accountID, ConfirmLink).Mailbox().Shown()
}

// LapsedEmail is a new address that can no longer be confirmed. Why is "expired", "cooling" for a
// cooling-off that began meanwhile, or "ended" for a link that was ended to shut an intruder out.
type LapsedEmail struct{ Address, Why string }

// LapsedEmailOf returns an account's, which is empty if there is none.
func (s *Store) LapsedEmailOf(tx db.ReadTx, a *Account) LapsedEmail {
	asked := s.newestLink(tx, a.ID, AskedEmail)
	lapsed := LapsedEmail{Address: asked.Mailbox().Shown()}
	switch {
	case asked.Email == "":
	case a.Cooling(tx.Now()):
		lapsed.Why = "cooling"
	case !tx.Now().Before(asked.Until):
		lapsed.Why = "expired"
	case s.PendingEmail(tx, a.ID) == "":
		lapsed.Why = "ended"
	default:
		return LapsedEmail{}
	}
	return lapsed
}

// newestLink returns the details of an account's live link of some purpose, which are empty if there is none.
func (s *Store) newestLink(tx db.ReadTx, accountID string, purpose LinkPurpose) (details LinkDetails) {
	const query = `SELECT id, details FROM links WHERE account_id = $1 AND purpose = $2 AND expires > $3
		ORDER BY expires DESC LIMIT 1`
	var id string
	var sealed []byte
	if found := tx.Row(query, accountID, purpose, tx.Now()).Scan(&id, &sealed); found {
		tx.Fail(s.Keys.OpenJSON(id, sealed, &details))
	}
	return details
}
