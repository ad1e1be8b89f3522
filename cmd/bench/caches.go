//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// These are more than the server's caches hold.
const (
	manySessions = 65_000
	manyNumbers  = 30_000
)

var fillingSettings = []string{"SIGN_UP=true", "LIMITS_SEND_WAITS=10m"}

// fillCaches leaves the server holding all the sessions, flows, refusals and counts that it can.
func (r *run) fillCaches(p *process) error {
	ctx := context.Background()
	keys, err := secret.Unlock(ctx, r.store, secretKey, "")
	if err != nil {
		return err
	}
	sessionID := func(n int) string { return fmt.Sprintf("ffff%020x", n) }
	token := func(n int) string { return sessionID(n) + tokenEnd }
	err = inBatches(ctx, r.store, manySessions, func(tx *db.WriteTx, n int) {
		insertSession(tx, keys, sessionID(n), r.id(n%r.accounts))
	})
	if err != nil {
		return err
	}
	_, sessionsErr := forEach(p, manySessions, func(v *visit, n int) {
		v.cookies["holdfast_session"] = token(n)
		v.get(http.StatusSeeOther, "/login")
	})

	_, numbersErr := forEach(p, manyNumbers, func(v *visit, n int) {
		number := phone(r.accounts + n*3001) // few to each range of numbers
		fields := []string{"identifier", number, "work", v.work(number)}
		if n >= manyNumbers-5000 {
			fields = append(fields, "padding", filler) // which a cache must not keep
		}
		v.post(http.StatusSeeOther, "/signup", fields...)
		v.browser = newBrowser()
		v.post(http.StatusTooManyRequests, "/signup", "identifier", number, "work", v.work(number))
	})
	return errors.Join(sessionsErr, numbersErr)
}
