package account

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/mtibben/confusables"
	"golang.org/x/text/secure/precis"

	"holdfast/internal/db"
	"holdfast/limits"
)

// Apps know a person by their username. So one is not given out twice unless an administrator
// says so, and nobody may choose one that would pass for another's.

// reservedUsernames would pass for the operator's own, to people or to an app.
var reservedUsernames = []string{
	"abuse", "admin", "administrator", "helpdesk", "holdfast", "hostmaster", "no-reply", "noreply",
	"postmaster", "root", "security", "superuser", "support", "sysadmin", "system", "webmaster",
}

// CheckNewUsername refuses the characters that RFC 8264 keeps out of identifiers, such as
// invisible ones. Signing in does not ask this, so older names still work.
func CheckNewUsername(name limits.Identifier) error {
	_, err := precis.NewIdentifier().String(string(name))
	if err != nil {
		return limits.ErrUsername
	}
	return nil
}

// IsReservedUsername reports whether a name is, or looks like, one that only an administrator may give.
func IsReservedUsername(name string) bool {
	look := skeleton(name)
	return slices.ContainsFunc(reservedUsernames, func(reserved string) bool { return skeleton(reserved) == look })
}

// skeleton is the same for names that look the same, as in Unicode's UTS 39. Stored
// likenesses are made from it, so a change here needs a migration that empties accounts.likeness,
// and cannot reach the names of deleted accounts.
func skeleton(name string) string {
	visible := strings.Map(dropInvisible, name)
	// A skeleton can have capitals, such as O for 0, which usernames do not tell from small letters.
	lowered := strings.ToLower(confusables.Skeleton(visible))
	return confusables.Skeleton(lowered)
}

func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return r
}

func (s *Store) likeness(name string) string { return s.Keys.Hash("username likeness", skeleton(name)) }

func (s *Store) formerUsernameID(name string) string { return s.Keys.Hash("former username", name) }

// LooksTaken reports whether a name is, or looks like, that of a present or a deleted account.
func (s *Store) LooksTaken(tx db.ReadTx, name string) bool {
	const query = `SELECT 1 FROM accounts WHERE username = $1 OR likeness = $2
		UNION ALL SELECT 1 FROM former_usernames WHERE likeness = $2 LIMIT 1`
	likeness := s.likeness(name)
	tx.Lock(likeness)
	return tx.Exists(query, name, likeness)
}

// IsFormerUsername reports whether a deleted account had exactly this name.
func (s *Store) IsFormerUsername(tx db.ReadTx, name string) bool {
	return tx.Exists("SELECT 1 FROM former_usernames WHERE id = $1", s.formerUsernameID(name))
}

func (s *Store) retireUsername(tx *db.WriteTx, name string) {
	tx.Exec("INSERT INTO former_usernames (id, likeness) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING",
		s.formerUsernameID(name), s.likeness(name))
}

const likenessBatch = 2000

// FillLikenesses gives a likeness to each account that was stored without one. It
// writes nothing if there is none.
func (s *Store) FillLikenesses(ctx context.Context) error {
	const query = "SELECT username FROM accounts WHERE likeness = '' LIMIT $1"
	for {
		var names []string
		err := s.DB.Read(ctx, func(tx db.ReadTx) error {
			names = db.Column[string](tx, query, likenessBatch)
			return nil
		})
		if err != nil || len(names) == 0 {
			return err
		}
		err = s.DB.Write(ctx, func(tx *db.WriteTx) error {
			tx.Bulk(func() {
				for _, name := range names {
					tx.Exec("UPDATE accounts SET likeness = $2 WHERE username = $1", name, s.likeness(name))
				}
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
}
