package account

import (
	"strings"
	"time"

	"holdfast/internal/db"
)

// Setting the name is no change, but an undo puts back the one from before the intruder came.

const longestName = 100

// ParseName reads the name that apps show for a person.
func ParseName(typed string) (string, error) {
	name := strings.TrimSpace(typed)
	if !IsLine(name, longestName) {
		return "", ErrName
	}
	return name, nil
}

// Rename sets the name for the session that the account was loaded for.
func (s *Store) Rename(tx *db.WriteTx, a *Account, name string) {
	a.formerName = s.nameBeforeBrowser(a, tx.Now())
	a.renamedBy, a.renamed = a.actingBrowser, tx.Now()
	a.Name = name
	a.Save(tx)
	tx.Exec("UPDATE accounts SET former_name = $2, renamed_by = $3, renamed = $4 WHERE id = $1",
		a.ID, a.formerName, a.renamedBy, a.renamed)
}

// nameBeforeBrowser is the name without what the acting browser has lately made of it. A change
// that is confirmed by a link has no browser, so it may be any.
func (s *Store) nameBeforeBrowser(a *Account, now time.Time) string {
	lately := now.Sub(a.renamed) < s.Policy.CoolingOff
	sameBrowser := a.actingBrowser == "" || a.actingBrowser == a.renamedBy
	if lately && sameBrowser {
		return a.formerName
	}
	return a.Name
}
