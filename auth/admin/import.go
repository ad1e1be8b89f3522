package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
	"holdfast/internal/userfile"
)

const (
	// MaxImport bounds an import's one write, which sign-ins wait for.
	MaxImport = 200_000
	// maxImportFaults is how many faults end the reading of a file.
	maxImportFaults = 10_000
)

var (
	errTooManyUsers = problem.Invalid(problem.NoField, "too_many_users",
		fmt.Sprintf("one import takes up to %d users: split the file", MaxImport))
	errTooManyFaults = problem.Invalid(problem.NoField, "too_many_faults", "the rest of the file was not read")
	errFormerInFile  = fmt.Errorf("%w: change it in the file, or use `holdfast user add --reuse-username`",
		account.ErrFormerUsername)
)

// Import is a file of users that has been checked, and not yet stored.
type Import struct {
	Faults     []error          // in the order of the file; any one of them stops the import
	Notes      map[string][]int // what was left out, and on which lines
	Present    int              // users who were here already, and stay as they are
	NeedsSetUp int              // new users who cannot sign in without an invitation

	arrivals []*arrival
	claims   map[string]*arrival // by username and by contact
}

// New is how many accounts the import adds.
func (im *Import) New() int { return len(im.arrivals) }

func (im *Import) fault(line int, err error) {
	im.Faults = append(im.Faults, &userfile.LineError{Line: line, Err: err})
}

func (im *Import) note(line int, text string) { im.Notes[text] = append(im.Notes[text], line) }

// PlanImport checks users against each other and the accounts that exist. It changes nothing.
func (s *Service) PlanImport(ctx context.Context, by Actor, users iter.Seq2[userfile.Record, error]) (*Import, error) {
	if err := by.need(Server); err != nil {
		return nil, err
	}
	im := &Import{Notes: map[string][]int{}, claims: map[string]*arrival{}}
	for user, err := range users {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(im.arrivals) == MaxImport:
			return nil, errTooManyUsers
		case len(im.Faults) == maxImportFaults:
			im.Faults = append(im.Faults, errTooManyFaults)
			return im, nil
		case err != nil:
			im.Faults = append(im.Faults, err)
			continue
		}
		for _, text := range user.Notes {
			im.note(user.Line, text)
		}
		if err := s.planUser(im, user); err != nil {
			im.fault(user.Line, err)
		}
	}
	err := s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		im.keepOnlyNew(tx, s.accounts)
		return nil
	})
	slices.SortStableFunc(im.Faults, func(a, b error) int { return cmp.Compare(lineOf(a), lineOf(b)) })
	return im, err
}

func lineOf(fault error) int {
	if at, ok := errors.AsType[*userfile.LineError](fault); ok {
		return at.Line
	}
	return 0
}

// planUser adds a user to the plan, unless an earlier line is in the way.
func (s *Service) planUser(im *Import, user userfile.Record) error {
	n, err := s.arrivalOf(user)
	if err != nil {
		return err
	}
	for _, c := range n.claims() {
		if first := im.claims[c.value]; first != nil {
			message := fmt.Sprintf("the user on line %d has the same %s", first.line, c.what)
			return problem.Taken(c.taken.Field, "repeated_in_file", message)
		}
	}
	for _, c := range n.claims() {
		if c.value != "" {
			im.claims[c.value] = n
		}
	}
	im.arrivals = append(im.arrivals, n)
	return nil
}

// owners finds the accounts that have an identifier which the file claims. For a large
// file, one scan is many times quicker than a look-up for each.
func (im *Import) owners(tx db.ReadTx) map[string]string {
	const query = `SELECT username, id FROM accounts UNION ALL
		SELECT value, account_id FROM credentials WHERE kind IN ('email', 'phone') AND removed_in = 0`
	owners := map[string]string{}
	for row := range tx.Rows(query) {
		var value, id string
		row.Scan(&value, &id)
		if im.claims[value] != nil {
			owners[value] = id
		}
	}
	return owners
}

// keepOnlyNew drops the users who are here already or were once, and says why.
func (im *Import) keepOnlyNew(tx db.ReadTx, accounts *account.Store) {
	owners := im.owners(tx)
	isFormer := accounts.FormerUsernames(tx)
	var kept []*arrival
	for _, n := range im.arrivals {
		importedBefore := tx.Exists("SELECT 1 FROM imported WHERE id = $1", n.fingerprint)
		switch {
		case n.conflict(owners) != nil:
			im.explainConflict(tx, n, owners, importedBefore)
		case importedBefore:
			im.note(n.line, "the user was imported before and has been deleted since, so was left out; "+
				"`holdfast user add --reuse-username` brings one back")
		case isFormer(n.username):
			im.fault(n.line, errFormerInFile)
		default:
			kept = append(kept, n)
			if n.needsSetUp {
				im.NeedsSetUp++
			}
		}
	}
	im.arrivals = kept
}

// explainConflict tells a user who is here already from one whom another account is in the way of.
func (im *Import) explainConflict(tx db.ReadTx, n *arrival, owners map[string]string, importedBefore bool) {
	a, found := account.Load(tx, cmp.Or(owners[n.username], owners[n.email], owners[n.phone]))
	present := found && (importedBefore || n.isAccount(a))
	if !present {
		im.fault(n.line, n.conflict(owners))
		return
	}
	im.Present++
	// After an import the hash is expected to move on from the file.
	otherPassword := !importedBefore && n.passwordHash != a.PasswordHash
	if otherPassword || !n.sameDetails(a) {
		im.note(n.line, "the account exists and differs from the file; it was left as it is")
	}
}

// Import adds every new user of a plan that has no faults, or none. It calls stored after each.
func (s *Service) Import(ctx context.Context, by Actor, im *Import, stored func()) error {
	if err := by.need(Server); err != nil {
		return err
	}
	if len(im.Faults) > 0 || im.New() == 0 {
		return errors.Join(im.Faults...)
	}
	makesAdmin := slices.ContainsFunc(im.arrivals, func(n *arrival) bool { return n.admin })
	// The tables are kept in order of id.
	slices.SortFunc(im.arrivals, func(a, b *arrival) int { return cmp.Compare(a.id, b.id) })
	err := s.administer(ctx, by, Server, "import", func(tx *db.WriteTx, from account.Origin) error {
		if makesAdmin {
			if err := s.checkPromotes(tx, by); err != nil {
				return err
			}
		}
		im.store(ctx, tx, s.accounts, stored)
		from.Record(tx, events.UsersImported, "", strconv.Itoa(im.New()))
		return nil
	})
	if err != nil {
		return err
	}
	// The users are in, so this is no failure of the import. The next start finishes it.
	if err := s.accounts.FillWords(ctx); err != nil {
		s.accounts.Log.Warn("searches will miss some imported users until the next start or command", "error", err)
	}
	return nil
}

// store fails the write if an account has got in the way since the plan was made.
func (im *Import) store(ctx context.Context, tx *db.WriteTx, accounts *account.Store, stored func()) {
	owners := im.owners(tx)
	isFormer := accounts.FormerUsernames(tx)
	tx.Bulk(func() {
		for _, n := range im.arrivals {
			if err := n.conflict(owners); err != nil {
				tx.Fail(&userfile.LineError{Line: n.line, Err: err})
			}
			if isFormer(n.username) {
				tx.Fail(&userfile.LineError{Line: n.line, Err: errFormerInFile})
			}
			tx.Fail(ctx.Err())
			if tx.Err() != nil {
				return
			}
			n.store(tx, accounts)
			stored()
		}
	})
}
