package auth

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// ErrNoDispute says that no dispute has that number.
var ErrNoDispute = errors.New("there is no dispute with that number")

// Case is a dispute as administrators see it: an undo or a cancelled recovery, either
// of which suggests that two people claim one account.
type Case struct {
	ID        int64       `json:"id"`
	AccountID string      `json:"account_id"`
	Username  string      `json:"account"`
	Kind      events.Kind `json:"kind"`
	At        time.Time   `json:"at"`
	Settled   time.Time   `json:"settled,omitzero"`
	SettledBy string      `json:"settled_by,omitempty"`
	Reason    string      `json:"reason,omitempty"`
}

func cases(tx db.ReadTx, w db.Where, c db.Cursor) db.Page[Case] {
	clauses, args := w.AndIf(c.Before > 0, "id < ?", c.Before).Clauses("id DESC", c.Most+1)
	all := []Case{}
	for row := range tx.Rows(`SELECT id, account_id, (SELECT username FROM accounts WHERE accounts.id = account_id),
		kind, at, settled, settled_by, reason FROM disputes `+clauses, args...) {
		var d Case
		row.Scan(&d.ID, &d.AccountID, &d.Username, &d.Kind, &d.At, &d.Settled, &d.SettledBy, &d.Reason)
		all = append(all, d)
	}
	return db.Cut(all, c.Most, 0, func(d Case) int64 { return d.ID })
}

func caseByID(tx db.ReadTx, id int64) (Case, error) {
	if found := cases(tx, db.Where{}.And("id = ?", id), db.Cursor{Most: 1}).Items; len(found) > 0 {
		return found[0], nil
	}
	return Case{}, ErrNoDispute
}

// Cases returns a page of open or of settled disputes, newest first.
func (s *Service) Cases(ctx context.Context, settled bool, c db.Cursor) (page db.Page[Case], err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		page = cases(tx, db.Where{}.AndIf(settled, "settled <> 0").AndIf(!settled, "settled = 0"), c)
		return nil
	})
	return page, err
}

// CaseFile is a dispute with the account that it is about.
type CaseFile struct {
	Case
	Profile Profile `json:"profile"`
}

// Case returns one dispute.
func (s *Service) Case(ctx context.Context, id int64) (file CaseFile, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		if file.Case, err = caseByID(tx, id); err == nil {
			file.Profile, err = s.profile(tx, file.AccountID)
		}
		return err
	})
	return file, err
}

// Settle closes a dispute, and the account's other open ones. It takes the stolen
// contacts and factors, named by their ids, off the account for good.
func (s *Service) Settle(ctx context.Context, by Actor, id int64, stolen []string, reason string) error {
	return s.administer(ctx, by, reason, func(tx *db.WriteTx, reason string) error {
		d, err := caseByID(tx, id)
		if err != nil {
			return err
		}
		a, _ := s.account(tx, d.AccountID)
		switch {
		case !d.Settled.IsZero():
			return ErrSettled
		case len(stolen) > 0 && a.Admin && by.session != nil:
			return ErrByCommand
		}
		c, detail := &Client{actor: by.name, reason: reason}, reason
		if len(stolen) > 0 {
			kinds, err := s.confiscate(tx, c, a, stolen)
			if err != nil {
				return err
			}
			detail = "took off " + strings.Join(kinds, ", ") + ": " + reason
		}
		tx.Exec("UPDATE disputes SET settled = $2, settled_by = $3, reason = $4 WHERE account_id = $1 AND settled = 0", a.ID, tx.Now(), by.name, detail)
		c.record(tx, events.DisputeSettled, a.ID, detail)
		return nil
	})
}

// confiscate deletes credentials from every version of an account, so that they prove
// nothing and no undo brings them back, and ends whatever they may have earned.
func (s *Service) confiscate(tx *db.WriteTx, c *Client, a *Account, ids []string) (kinds []string, err error) {
	stolen := a.where(func(c Credential) bool { return slices.Contains(ids, c.ID) })
	if len(stolen) != len(slices.Compact(slices.Sorted(slices.Values(ids)))) {
		return nil, ErrNoHolding
	}
	// Those being taken off are told too: it may be the administrator who is the thief.
	told := s.contacts(a, func(c Credential) bool { return c.live() || slices.Contains(ids, c.ID) })
	s.tellOfAdministrator(tx, c, a, told, "confiscated")
	s.stopRecovery(tx, c, a)
	for _, target := range stolen {
		kinds = append(kinds, string(target.Kind))
		for _, row := range a.where(target.sameAs) {
			tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND id = $2", a.ID, row.ID)
		}
	}
	a.credentials = credentialsOf(tx, a.ID)
	a.version++ // an account that has lost its factors must never pass for one that awaits an invitation
	a.save(tx)
	signOutEverywhere(tx, a.ID)
	revokeDevices(tx, a.ID, "")
	s.keepOwnersLinks(tx, a)
	return kinds, nil
}

// keepOwnersLinks ends every link but those known to have gone to a contact that the account still has.
func (s *Service) keepOwnersLinks(tx *db.WriteTx, a *Account) {
	var ended []string
	for row := range tx.Rows("SELECT id, details FROM links WHERE account_id = $1", a.ID) {
		var l link
		var sealed []byte
		row.Scan(&l.id, &sealed)
		err := s.keys.OpenJSON(l.id, sealed, &l.linkDetails)
		if _, kept := a.credential(l.Contact); err != nil || !kept {
			ended = append(ended, l.id)
		}
	}
	for _, id := range ended {
		tx.Exec("DELETE FROM links WHERE id = $1", id)
	}
}
