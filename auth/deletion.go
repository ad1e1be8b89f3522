package auth

import (
	"context"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// AskDeletion schedules the deletion of a signed-in person's account.
func (s *Service) AskDeletion(ctx context.Context, c *Client, session *Session) error {
	return s.act(ctx, session, DeleteAccount, func(tx *db.WriteTx, a *Account) error {
		if isLastAdmin(tx, a) {
			return ErrLastAdmin
		}
		s.change(tx, c, a, DeletionAsked, func() { a.DeleteAt = tx.Now().Add(s.policy.DeletionWait) })
		return nil
	})
}

// CancelDeletion keeps the account after all.
func (s *Service) CancelDeletion(ctx context.Context, c *Client, session *Session) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		keepAccount(tx, c, a, "")
		return nil
	})
}

func keepAccount(tx *db.WriteTx, c *Client, a *Account, why string) {
	if !a.DeleteAt.IsZero() {
		a.DeleteAt = time.Time{}
		a.save(tx)
		c.record(tx, events.DeletionCancelled, a.ID, why)
	}
}

func (s *Service) carryOutDeletions(tx *db.WriteTx) {
	for _, id := range db.Column[string](tx, "SELECT id FROM accounts WHERE delete_at > 0 AND delete_at <= $1 LIMIT $2", tx.TrustedNow(), sweepBatch) {
		if a, _ := s.account(tx, id); isLastAdmin(tx, a) {
			keepAccount(tx, &Client{}, a, "last administrator")
		} else {
			deleteAccount(tx, id, "", "")
		}
	}
}

// accountTables are those with an account_id. A test checks the list against the schema.
var accountTables = []string{
	"credentials", "changes", "recoveries", "disputes", "devices", "sessions", "grants", "handoffs", "flows", "links", "holds", "events", "outbox",
}

// deleteAccount leaves one event, which names nobody.
func deleteAccount(tx *db.WriteTx, id, actor, why string) {
	for _, table := range accountTables {
		tx.Exec("DELETE FROM "+table+" WHERE account_id = $1", id)
	}
	tx.Exec("DELETE FROM accounts WHERE id = $1", id)
	tx.Signal(id)
	events.Record(tx, events.Event{Kind: events.AccountDeleted, AccountID: id, Actor: actor, Detail: why})
}
