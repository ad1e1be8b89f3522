package admin

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Dispute is an undo or a cancelled recovery, either of which suggests that two people
// claim one account.
type Dispute struct {
	ID        int64       `json:"id"`
	AccountID string      `json:"account_id"`
	Username  string      `json:"account"`
	Kind      events.Kind `json:"kind"`
	At        time.Time   `json:"at"`
	Settled   time.Time   `json:"settled,omitzero"`
	SettledBy string      `json:"settled_by,omitempty"`
	Reason    string      `json:"reason,omitempty"`
}

func findDisputes(tx db.ReadTx, w db.Where, c db.Cursor) db.Page[Dispute] {
	const query = `SELECT id, account_id, (SELECT username FROM accounts WHERE accounts.id = account_id),
		kind, at, settled, settled_by, reason FROM disputes `
	clauses, args := w.AndIf(c.Before > 0, "id < ?", c.Before).Clauses("id DESC", c.Most+1)
	all := []Dispute{}
	for row := range tx.Rows(query+clauses, args...) {
		var d Dispute
		row.Scan(&d.ID, &d.AccountID, &d.Username, &d.Kind, &d.At, &d.Settled, &d.SettledBy, &d.Reason)
		all = append(all, d)
	}
	return db.Cut(all, c.Most, 0, func(d Dispute) int64 { return d.ID })
}

func loadDispute(tx db.ReadTx, id int64) (Dispute, error) {
	found := findDisputes(tx, db.Where{}.And("id = ?", id), db.Cursor{Most: 1}).Items
	if len(found) == 0 {
		return Dispute{}, ErrNoDispute
	}
	return found[0], nil
}

// Disputes returns a page of open or of settled disputes, newest first.
func (s *Service) Disputes(
	ctx context.Context, by Actor, settled bool, c db.Cursor,
) (page db.Page[Dispute], err error) {
	if err := by.need(Read); err != nil {
		return page, err
	}
	condition := "settled = 0"
	if settled {
		condition = "settled <> 0"
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		page = findDisputes(tx, db.Where{}.And(condition), c)
		return nil
	})
	return page, err
}

// DisputeDetails is a dispute with the account that it is about.
type DisputeDetails struct {
	Dispute
	Values  []Disputed `json:"values"`
	Profile Profile    `json:"profile"`
}

// Disputed is one value in a dispute.
type Disputed = account.Disputed

// Dispute returns one dispute.
func (s *Service) Dispute(ctx context.Context, by Actor, id int64) (details DisputeDetails, err error) {
	if err := by.need(Read); err != nil {
		return details, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		d, err := loadDispute(tx, id)
		if err != nil {
			return err
		}
		profile, err := s.profile(tx, d.AccountID)
		details = DisputeDetails{Dispute: d, Values: account.DisputedIn(tx, id), Profile: profile}
		return err
	})
	return details, err
}

// Settle closes a dispute, and the account's other open ones. It takes the stolen
// contacts and factors, named by their ids, off the account for good.
func (s *Service) Settle(ctx context.Context, by Actor, id int64, stolen []string, reason string) error {
	return s.administer(ctx, by, Restore, reason, func(tx *db.WriteTx, from account.Origin) error {
		d, err := loadDispute(tx, id)
		if err != nil {
			return err
		}
		a, _ := account.Load(tx, d.AccountID)
		if err := by.checkActsOn(a); err != nil {
			return err
		}
		if !d.Settled.IsZero() {
			return ErrSettled
		}
		detail := from.Reason()
		if len(stolen) > 0 {
			if a.Staff() && !by.May(Override) {
				return ErrByCommand
			}
			kinds, err := s.confiscate(tx, from, a, stolen)
			if err != nil {
				return err
			}
			detail = "took off " + strings.Join(kinds, ", ") + ": " + detail
		}
		tx.Exec("UPDATE disputes SET settled = $2, settled_by = $3, reason = $4 WHERE account_id = $1 AND settled = 0",
			a.ID, tx.Now(), by.name, detail)
		from.Record(tx, events.DisputeSettled, a.ID, detail)
		return nil
	})
}

// confiscate erases credentials, and ends whatever they may have earned.
func (s *Service) confiscate(
	tx *db.WriteTx, from account.Origin, a *account.Account, ids []string,
) (kinds []string, err error) {
	for _, id := range ids {
		if _, has := a.Credential(id); !has {
			return nil, ErrNoCredential
		}
	}
	isStolen := func(c account.Credential) bool { return slices.Contains(ids, c.ID) }
	stolen := a.Where(isStolen)
	// Those being taken off are told too: it may be the administrator who is the thief.
	told := s.accounts.Contacts(a, func(c account.Credential) bool { return c.Live() || isStolen(c) })
	s.accounts.Tell(tx, from, a, told, administered("confiscated").About(stolen...))
	s.accounts.StopRecovery(tx, from, a)
	a.Erase(tx, stolen)
	account.SignOutEverywhere(tx, a.ID)
	account.RevokeDevices(tx, a.ID, "")
	s.accounts.EndOthersLinks(tx, a)
	for _, c := range stolen {
		kinds = append(kinds, string(c.Kind))
	}
	return kinds, nil
}
