package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// LinkPurpose is what a link does when its button is pressed.
type LinkPurpose string

// The purposes.
const (
	FirstAdminLink     LinkPurpose = "first_admin"
	InviteLink         LinkPurpose = "invite"
	SignUpLink         LinkPurpose = "sign_up"
	ConfirmLink        LinkPurpose = "confirm" // a new email address
	VouchLink          LinkPurpose = "vouch"
	ResetLink          LinkPurpose = "reset"
	UndoLink           LinkPurpose = "undo"
	OlderContactLink   LinkPurpose = "dispute" // proves a contact, towards an undo or lifting a freeze
	RecoverLink        LinkPurpose = "recover"
	CancelRecoveryLink LinkPurpose = "cancel_recovery"
	FinishRecoveryLink LinkPurpose = "finish_recovery"
	CancelLiftingLink  LinkPurpose = "cancel_lifting"

	// Vouching is not sent anywhere: its token is the cookie of a vouched browser.
	// Keeping it among the links lets a freeze end it with them.
	Vouching LinkPurpose = "vouching"
	// AskedEmail is not sent either. It outlasts a ConfirmLink, to say what became of it.
	AskedEmail LinkPurpose = "asked_email"
)

// LinkPath is where links point, with the token after it.
const LinkPath = "/link/"

// TextedLinkPath is where texted links point, with the token as the whole query. India's carriers
// allow a link to change only after a question mark.
const TextedLinkPath = "/l"

// FirstLinkPrefix starts the token of the first administrator's link, so that it can be told
// from others even after it has expired.
const FirstLinkPrefix = "first"

// Link is a stored link. Its ID is the hash of its token.
type Link struct {
	ID        string
	AccountID string
	Purpose   LinkPurpose
	UndoTo    int64 // the version that an undo link goes back before
	LinkDetails
}

// LinkDetails is the encrypted part of a link.
type LinkDetails struct {
	Contact string            `json:",omitempty"` // the credential that it was sent to
	Email   limits.Identifier `json:",omitempty"` // the new address that it was sent to
	Given   string            `json:",omitempty"` // that address as it was given, if that differs
	Until   time.Time         `json:",omitzero"`  // when an AskedEmail's ConfirmLink expires
	Receipt limits.Receipt    `json:",omitzero"`
}

// Mailbox is the new address that the link was sent to.
func (d LinkDetails) Mailbox() limits.Mailbox { return limits.Mailbox{ID: d.Email, Given: d.Given} }

// SentTo returns the link as one that proves a contact.
func (l Link) SentTo(contact Credential) Link {
	l.Contact = contact.ID
	return l
}

// LinkID is the id of the link with a token.
func (s *Store) LinkID(token string) string { return s.Keys.Hash("link", token) }

// StoreLink stores a link and returns its token.
func (s *Store) StoreLink(tx *db.WriteTx, l Link, life time.Duration) (token string) {
	token = secret.NewToken()
	if l.Purpose == FirstAdminLink {
		token = FirstLinkPrefix + token
	}
	id := s.LinkID(token)
	tx.Exec("INSERT INTO links (id, account_id, purpose, undo_to, details, expires) VALUES ($1, $2, $3, $4, $5, $6)",
		id, l.AccountID, l.Purpose, l.UndoTo, s.Keys.SealJSON(id, l.LinkDetails), tx.Now().Add(life))
	return token
}

// NewLink stores a link and returns its address, which comes from base_url alone.
func (s *Store) NewLink(tx *db.WriteTx, l Link, life time.Duration) string {
	return s.BaseURL.String() + LinkPath + s.StoreLink(tx, l, life)
}

// LoadLink returns the live link that has a token.
func (s *Store) LoadLink(tx db.ReadTx, token string) (Link, bool) {
	const query = "SELECT account_id, purpose, undo_to, details FROM links WHERE id = $1 AND expires > $2"
	l := Link{ID: s.LinkID(token)}
	var details []byte
	tx.LockFound("SELECT account_id FROM links WHERE id = $1", l.ID)
	tx.Lock(l.ID) // it may have no account
	found := tx.Row(query, l.ID, tx.Now()).Scan(&l.AccountID, &l.Purpose, &l.UndoTo, &details)
	if found {
		tx.Fail(s.Keys.OpenJSON(l.ID, details, &l.LinkDetails))
	}
	return l, found
}

// NoteLinkAnswered tells the limiter, once, that a link which it charged for has come back.
func (s *Store) NoteLinkAnswered(tx *db.WriteTx, l Link) {
	if l.Receipt == (limits.Receipt{}) {
		return
	}
	s.Limits.Answered(tx, l.Receipt)
	l.Receipt = limits.Receipt{}
	tx.Exec("UPDATE links SET details = $2 WHERE id = $1", l.ID, s.Keys.SealJSON(l.ID, l.LinkDetails))
}

// UseUpLink deletes a link, and reports whether this was its one use.
func UseUpLink(tx *db.WriteTx, id string) bool {
	return tx.Count("DELETE FROM links WHERE id = $1 AND expires > $2", id, tx.Now()) == 1
}

// EndLinks ends an account's links that have one of the purposes.
func EndLinks(tx *db.WriteTx, accountID string, purposes ...LinkPurpose) {
	for _, purpose := range purposes {
		tx.Exec("DELETE FROM links WHERE account_id = $1 AND purpose = $2", accountID, purpose)
	}
}

// EndOthersLinks ends every link but those known to have gone to a contact that the account still has.
func (s *Store) EndOthersLinks(tx *db.WriteTx, a *Account) {
	var ended []string
	for row := range tx.Rows("SELECT id, details FROM links WHERE account_id = $1", a.ID) {
		var l Link
		var sealed []byte
		row.Scan(&l.ID, &sealed)
		err := s.Keys.OpenJSON(l.ID, sealed, &l.LinkDetails)
		if _, kept := a.Credential(l.Contact); err != nil || !kept {
			ended = append(ended, l.ID)
		}
	}
	for _, id := range ended {
		tx.Exec("DELETE FROM links WHERE id = $1", id)
	}
}
