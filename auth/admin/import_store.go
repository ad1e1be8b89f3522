package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"holdfast/auth/internal/account"
	"holdfast/auth/internal/authenticator"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

// An import is many short writes, so that sign-ins pass between them.
const (
	arrivalsPerWrite = 200
	updatesPerWrite  = 50
)

// Import carries out a plan that has no faults. After each write it calls stored with the number of users in it.
// If it stops half-way, planning the same file again leaves what remains.
func (s *Service) Import(ctx context.Context, by Actor, im *Import, stored func(users int)) error {
	if err := by.need(Server); err != nil {
		return err
	}
	if len(im.Faults) > 0 {
		return errors.Join(im.Faults...)
	}
	write := func(users int, fn func(*db.WriteTx, account.Origin) error) error {
		err := s.accounts.InTurn(ctx, func() error { return s.administer(ctx, by, Server, "import", fn) })
		if err == nil {
			stored(users)
		}
		return err
	}
	if err := s.lineUp(im.arrivals); err != nil {
		return err
	}
	for batch := range slices.Chunk(im.arrivals, arrivalsPerWrite) {
		err := write(len(batch), func(tx *db.WriteTx, from account.Origin) error {
			return s.storeArrivals(tx, by, from, batch)
		})
		if err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(im.inOrderOfUpdating(), updatesPerWrite) {
		err := write(len(batch), func(tx *db.WriteTx, from account.Origin) error {
			for _, u := range batch {
				if err := s.applyUpdate(tx, by, from, u); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lineUp puts the arrivals in order of username, and gives each write's users neighbouring ids. Nearly every
// table and index is kept in one of those orders, so a write then touches few pages.
func (s *Service) lineUp(arrivals []*arrival) error {
	slices.SortFunc(arrivals, func(a, b *arrival) int { return cmp.Compare(a.username, b.username) })
	ids := make([]string, len(arrivals))
	for i, n := range arrivals {
		ids[i] = n.id
	}
	slices.Sort(ids)
	// The runs are shuffled, so that an id says nothing of where a name comes in the alphabet.
	runs := slices.Collect(slices.Chunk(ids, arrivalsPerWrite))
	rand.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	for i, id := range slices.Concat(runs...) {
		n := arrivals[i]
		if n.totp != nil { // it is sealed to its account's id
			key, err := authenticator.Open(s.accounts.Keys, n.id, n.totp)
			if err != nil {
				return err
			}
			n.totp = key.Seal(s.accounts.Keys, id)
		}
		n.id = id
	}
	return nil
}

func (s *Service) storeArrivals(tx *db.WriteTx, by Actor, from account.Origin, batch []*arrival) error {
	if slices.ContainsFunc(batch, func(n *arrival) bool { return n.admin }) {
		if err := s.checkPromotes(tx, by); err != nil {
			return err
		}
	}
	if err := s.checkStillFree(tx, batch); err != nil {
		return err
	}
	tx.Bulk(func() {
		for _, n := range batch {
			s.accounts.InsertWhole(tx, n.account())
			tx.Exec("INSERT INTO imported (id) VALUES ($1)", n.fingerprint)
		}
	})
	from.Record(tx, events.UsersImported, "", strconv.Itoa(len(batch)))
	return nil
}

// checkStillFree fails if an account has got in the way since the plan was made.
func (s *Service) checkStillFree(tx db.ReadTx, batch []*arrival) error {
	var usernames, identifiers []string
	for _, n := range batch {
		usernames = append(usernames, n.username)
		for _, c := range n.claims() {
			identifiers = append(identifiers, c.value)
		}
	}
	owners := account.OwnersOf(tx, identifiers)
	isFormer := s.accounts.FormerUsernamesAmong(tx, usernames)
	for _, n := range batch {
		if err := n.conflict(owners); err != nil {
			return &userfile.LineError{Line: n.line, Err: fmt.Errorf("since the file was checked, %w", err)}
		}
		if isFormer(n.username) {
			return &userfile.LineError{Line: n.line, Err: errFormerInFile}
		}
	}
	return nil
}
