package apikey

import (
	"context"
	"errors"
	"net/http"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

// ErrOtherRequest refuses an idempotency key that has been used for something else.
var ErrOtherRequest = problem.New(http.StatusUnprocessableEntity, "idempotency_key_reused",
	"that Idempotency-Key was used for a different request")

// errRepeated undoes the write of a repeat that ran beside the first request.
var errRepeated = errors.New("the request has been carried out already")

// repeat names a request that may be sent again. It is empty for one with no idempotency key.
type repeat struct{ id, request string }

// Repeatable returns the caller of a request that carries an idempotency key. request is all that it asks for.
func (by Caller) Repeatable(idempotencyKey, request string) Caller {
	by.repeat = repeat{
		id:      by.store.secrets.Hash("idempotency key", by.ID, idempotencyKey),
		request: by.store.secrets.Hash("api request", request),
	}
	return by
}

// Remember stores a result, encrypted, in the write that brings it about. accountID is
// whom it is about, if anyone, so that it is deleted with them.
type Remember[T any] func(tx *db.WriteTx, accountID string, result T)

// Once returns what create returns, or what it returned when this request was first carried out.
// create must call remember in its write. A failure is not remembered, so it can be tried again.
func Once[T any](ctx context.Context, by Caller, create func(remember Remember[T]) (T, error)) (T, error) {
	if by.repeat.id == "" {
		return create(func(*db.WriteTx, string, T) {})
	}
	earlier, found, err := recall[T](ctx, by)
	if found || err != nil {
		return earlier, err
	}
	result, createErr := create(func(tx *db.WriteTx, accountID string, result T) {
		by.remember(tx, accountID, result)
	})
	if createErr == nil {
		return result, nil
	}
	// Whatever refused it may have been the work of its twin.
	earlier, found, err = recall[T](ctx, by)
	if found || err != nil {
		return earlier, err
	}
	return result, createErr
}

func (by Caller) remember(tx *db.WriteTx, accountID string, result any) {
	s := by.store
	sealed := s.secrets.SealJSON(by.repeat.id, result)
	expires := tx.Now().Add(s.limits.Policy.IdempotencyLife)
	stored := tx.Count(`INSERT INTO api_results (id, account_id, request, result, expires) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET account_id = excluded.account_id, request = excluded.request,
		result = excluded.result, expires = excluded.expires WHERE api_results.expires <= $6`,
		by.repeat.id, accountID, by.repeat.request, sealed, expires, tx.Now())
	if stored == 0 {
		tx.Fail(errRepeated)
	}
}

func recall[T any](ctx context.Context, by Caller) (result T, found bool, err error) {
	const query = "SELECT request, result FROM api_results WHERE id = $1 AND expires > $2"
	err = by.store.db.Read(ctx, func(tx db.ReadTx) error {
		var request string
		var sealed []byte
		found = tx.Row(query, by.repeat.id, tx.Now()).Scan(&request, &sealed)
		switch {
		case !found:
			return nil
		case request != by.repeat.request:
			return ErrOtherRequest
		}
		return by.store.secrets.OpenJSON(by.repeat.id, sealed, &result)
	})
	return result, found, err
}
