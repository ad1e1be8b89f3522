//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// Every account has the same password and authenticator secret, and its own name,
// address, number and session. Account 0 is an administrator.
const (
	everyPassword = "three unrelated words"
	everyTOTP     = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	secretKey     = "a secret key that guards only made-up accounts"
)

// size is how much a database holds.
type size struct{ accounts, events int }

var (
	small = size{accounts: 100, events: 500}
	large = size{accounts: 1_000_000, events: 5_000_000}
)

// id spreads rows evenly over the range of random ids, in an order that is quick to insert.
func (s size) id(n int) string {
	return fmt.Sprintf("%016x%08x", math.MaxUint64/uint64(s.accounts)*uint64(n), n)
}

// tokenEnd makes a session's id into its token.
const tokenEnd = ".AAAAAAAAAAAAAAAAAAAAAAAAAA"

func (s size) sessionToken(n int) string { return s.id(n) + tokenEnd }

// pick scatters consecutive numbers over the accounts.
func (s size) pick(n int) int { return n * 7919 % s.accounts }

func username(n int) string { return fmt.Sprintf("user%07d", n) }
func phone(n int) string    { return fmt.Sprintf("+9198%08d", n) }

// seed writes rows as package auth would, since a million real sign-ins would take
// hours. If the two drift apart, the scenarios fail on their first reply.
func seed(ctx context.Context, store *db.DB, s size) error {
	keys, err := secret.Unlock(ctx, store, secretKey, "")
	if err != nil {
		return err
	}
	slot, err := password.NewPool().Acquire(ctx, password.Known)
	if err != nil {
		return err
	}
	hash := slot.Hash(everyPassword)
	slot.Release()

	err = inBatches(ctx, store, s.accounts, func(tx *db.WriteTx, n int) { s.insertAccount(tx, keys, hash, n) })
	if err != nil {
		return err
	}
	return inBatches(ctx, store, s.events, s.insertEvent)
}

// addAccount makes an account that a scenario may spoil. Its session has only just signed in.
func (in *installation) addAccount() (n int, err error) {
	ctx := context.Background()
	keys, err := secret.Unlock(ctx, in.store, secretKey, "")
	if err != nil {
		return 0, err
	}
	in.added++
	n = 100_000_000 - in.added // the last numbers, which nothing else invents
	return n, in.store.Write(ctx, func(tx *db.WriteTx) error {
		var hash string
		tx.Row("SELECT password_hash FROM accounts WHERE id = $1", in.id(0)).Scan(&hash)
		in.insertAccount(tx, keys, hash, n)
		return nil
	})
}

const month = 30 * 24 * time.Hour

var totpSettings = map[string]any{"Secret": everyTOTP, "Digits": 6, "Period": 30}

// insertAccount writes account n, with its contacts, its authenticator and one session.
func (s size) insertAccount(tx *db.WriteTx, keys *secret.Keys, passwordHash string, n int) {
	id := s.id(n)
	created := tx.Now().Add(-month)
	tx.Exec(`INSERT INTO accounts (id, username, password_hash, group_names, is_admin, language, created)
		VALUES ($1, $2, $3, 'staff', $4, 'en', $5)`,
		id, username(n), passwordHash, n == 0, created)
	tx.Exec(`INSERT INTO credentials (account_id, id, kind, value, secret, label, state, created, last_step, added_in)
		VALUES ($1, $2, 'email', $3, NULL, '', '', $8, 0, 0),
			($1, $4, 'phone', $5, NULL, '', '', $8, 0, 0),
			($1, $6, 'totp', '', $7, '', '', $8, 0, 0)`,
		id,
		secret.NewID(), username(n)+"@example.com",
		secret.NewID(), phone(n),
		secret.NewID(), keys.SealJSON("totp "+id, totpSettings),
		created)
	for _, word := range []string{username(n), "example", "com", "staff", ",staff,"} {
		tx.Exec("INSERT INTO search_words (entry, account_id) VALUES ($1, $2)", word+" "+username(n), id)
	}
	insertSession(tx, keys, id, id)
}

func insertSession(tx *db.WriteTx, keys *secret.Keys, id, accountID string) {
	tx.Exec(`INSERT INTO sessions (id, account_id, token_hash, device_id, methods, factor_in, remember,
			browser, address, authenticated, seen, expires)
		VALUES ($1, $5, $2, $1, 'password,totp', 0, 1, 'Firefox, Linux', '192.0.2.1', $3, $3, $4)`,
		id, keys.Hash("token", id+tokenEnd), tx.Now(), tx.Now().Add(month), accountID)
}

// visitEvents are the kinds of event that one visitor leaves, in order.
var visitEvents = [...]string{"wrong_code", "wrong_code", "signed_in", "signed_in", "signed_out"}

// insertEvent writes event n of a month of them, with a hold for every twenty-fifth.
func (s size) insertEvent(tx *db.WriteTx, n int) {
	spacing := month / time.Duration(s.events)
	at := tx.Now().Add(-month + spacing*time.Duration(n))
	visitor := n / len(visitEvents)
	account := s.id(s.pick(visitor))
	address := fmt.Sprintf("198.18.%d.%d", visitor%200, visitor%251)
	kind := visitEvents[n%len(visitEvents)]
	if n%25 == 0 {
		kind = "hold_started"
		tx.Exec(`INSERT INTO holds (counter_id, account_id, reason, lane, factor, source, since, started, ends)
			VALUES ($1, $1, 'wrong_codes', 'password', 'totp', $2, $3, $3, $4)`,
			account, address, at, at.Add(15*time.Minute))
	}
	tx.Exec(`INSERT INTO events (at, kind, account_id, actor, address, browser, counter_id, detail)
		VALUES ($1, $2, $3, '', $4, 'Firefox, Linux', '', '')`, at, kind, account, address)
}

func inBatches(ctx context.Context, store *db.DB, count int, insert func(tx *db.WriteTx, n int)) error {
	const batch = 100_000
	for from := 0; from < count; from += batch {
		err := store.Write(ctx, func(tx *db.WriteTx) error {
			for n := from; n < min(from+batch, count); n++ {
				insert(tx, n)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
