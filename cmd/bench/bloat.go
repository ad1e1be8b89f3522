//go:build linux

package main

import (
	"context"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// largest are the pages that grow with an account's history.
var largest = []string{"/account", "/account/sessions", "/account/activity"}

// addBloatedAccount makes an account with more changes, events, sessions and browsers than any page lists.
func (r *run) addBloatedAccount() (int, error) {
	const longAddress = "2001:db8:1111:2222:3333:4444:5555:6666"
	account, err := r.addAccount()
	if err != nil {
		return 0, err
	}
	id := r.id(account)
	return account, r.store.Write(context.Background(), func(tx *db.WriteTx) error {
		later := tx.Now().Add(month)
		for version := 1; version <= 10_000; version++ {
			tx.Exec(`INSERT INTO changes (account_id, version, undo_to, kind, at) VALUES ($1, $2, 1, 'password', $3)`,
				id, version, tx.Now())
			tx.Exec(`INSERT INTO events (at, kind, account_id, actor, address, browser, counter_id, detail)
				VALUES ($1, 'signed_in', $2, '', $3, 'Firefox, Linux', '', $4)`,
				tx.Now(), id, longAddress, strings.Repeat("a", 250))
		}
		tx.Exec("UPDATE accounts SET version = 10000, cooling_from = 1, cooling_until = $2 WHERE id = $1", id, later)
		for range 200 {
			tx.Exec(`INSERT INTO devices (id, account_id, token_hash, browser, address, seen, expires)
				VALUES ($1, $2, '', 'Firefox, Linux', $3, $4, $5)`,
				secret.NewID(), id, longAddress, tx.Now(), later)
			tx.Exec(`INSERT INTO sessions (id, account_id, token_hash, device_id, methods, factor_in, remember,
					browser, address, authenticated, seen, expires)
				VALUES ($1, $2, '', $1, 'password,totp', 0, 1, 'Firefox, Linux', $3, $4, $4, $5)`,
				secret.NewID(), id, longAddress, tx.Now(), later)
		}
		return nil
	})
}

// views opens an account's pages from one address, on many connections at once.
func (r *run) views(account, connections int, paths []string) func(*process) error {
	return func(p *process) error {
		address := newBrowser().address
		crowd := load{connections: connections, count: 20_000, limit: 3 * time.Second}
		_, err := crowd.run(p, func(v *visit, n int) {
			v.address = address
			r.signedIn(v, account)
			v.insist(http.MethodGet, paths[n/connections%len(paths)], nil)
		})
		return err
	}
}
