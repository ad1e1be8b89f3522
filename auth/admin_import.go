package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
	"holdfast/limits"
)

const (
	// MaxImport bounds an import's one write, which sign-ins wait for.
	MaxImport = 200_000
	// maxImportFaults is how many faults end the reading of a file.
	maxImportFaults = 10_000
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

// arrival is an account to be. It is much smaller than an Account, as a file's worth is in memory.
type arrival struct {
	line                             int
	id, username, name, passwordHash string
	email, phone, groups             string
	totp                             []byte
	// fingerprint stands for the user as the file has them. It outlives the account, so
	// that importing the file again undoes neither a change nor a deletion.
	fingerprint                 string
	admin, disabled, needsSetUp bool
}

type claim struct {
	value, what string
	taken       error
}

func (n *arrival) identifiers() [3]claim {
	return [3]claim{{n.username, "username", ErrNameTaken}, {n.email, "email address", ErrEmailTaken}, {n.phone, "phone number", ErrPhoneTaken}}
}

func (im *Import) fault(line int, err error) {
	im.Faults = append(im.Faults, &userfile.LineError{Line: line, Err: err})
}

func (im *Import) note(line int, text string) { im.Notes[text] = append(im.Notes[text], line) }

// PlanImport checks users against each other and the accounts that exist. It changes nothing.
func (s *Service) PlanImport(ctx context.Context, users iter.Seq2[userfile.Record, error]) (*Import, error) {
	im := &Import{Notes: map[string][]int{}, claims: map[string]*arrival{}}
	for user, err := range users {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(im.arrivals) == MaxImport:
			return nil, fmt.Errorf("one import takes up to %d users: split the file", MaxImport)
		case len(im.Faults) == maxImportFaults:
			im.Faults = append(im.Faults, errors.New("the rest of the file was not read"))
			return im, nil
		case err != nil:
			im.Faults = append(im.Faults, err)
			continue
		}
		for _, text := range user.Notes {
			im.note(user.Line, text)
		}
		n, err := s.arrivalOf(user)
		if err == nil {
			err = im.add(n)
		}
		if err != nil {
			im.fault(user.Line, err)
		}
	}
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		s.dropPresent(tx, im)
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

func (s *Service) arrivalOf(user userfile.Record) (*arrival, error) {
	if user.Username == "" {
		var err error
		if user.Username, err = s.usernameFor(user); err != nil {
			return nil, err
		}
	}
	a, credentials, err := s.newAccount(NewUser{
		Username: user.Username, Name: user.Name, Email: user.Email, Phone: user.Phone, TOTP: user.TOTP, Groups: user.Groups,
	})
	if err != nil {
		return nil, err
	}
	if a.passwordHash, err = password.Import(user.PasswordHash); err != nil {
		return nil, err
	}
	a.credentials = credentials
	app, _ := a.One(TOTP)
	// Cloning lets go of the file's line, of which each field is a part.
	n := &arrival{
		line: user.Line, id: a.ID, username: strings.Clone(a.Username), name: strings.Clone(a.Name),
		passwordHash: strings.Clone(a.passwordHash), email: a.Email(), phone: string(a.Phone()), totp: app.secret,
		groups: strings.Clone(strings.Join(a.Groups, ",")), admin: user.Admin, disabled: user.Disabled,
		needsSetUp: !user.Disabled && s.needsSetUp(a),
	}
	n.fingerprint = s.keys.Hash("imported", n.username, n.email, n.phone, n.passwordHash)
	return n, nil
}

// usernameFor names a user who has only contacts, alike on every import. Apps are told the
// username, and a number may pass to someone else, so a phone does not show in it.
func (s *Service) usernameFor(user userfile.Record) (string, error) {
	if user.Email != "" {
		address, err := s.limits.ParseEmail(user.Email)
		return string(address), err
	}
	phone, err := s.limits.ParsePhone(user.Phone)
	return "user-" + s.keys.Hash("username", string(phone))[:12], err
}

func (im *Import) add(n *arrival) error {
	for _, c := range n.identifiers() {
		if first := im.claims[c.value]; first != nil {
			return fmt.Errorf("the user on line %d has the same %s", first.line, c.what)
		}
	}
	for _, c := range n.identifiers() {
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
	owners := map[string]string{}
	for row := range tx.Rows(`SELECT username, id FROM accounts UNION ALL
		SELECT value, account_id FROM credentials WHERE kind IN ('email', 'phone') AND removed_in = 0`) {
		var value, id string
		if row.Scan(&value, &id); im.claims[value] != nil {
			owners[value] = id
		}
	}
	return owners
}

func (n *arrival) conflict(owners map[string]string) error {
	for _, c := range n.identifiers() {
		if owners[c.value] != "" {
			return c.taken
		}
	}
	return nil
}

// dropPresent leaves only the new users, and finds those whom another account is in the way of.
func (s *Service) dropPresent(tx db.ReadTx, im *Import) {
	owners := im.owners(tx)
	im.arrivals = slices.DeleteFunc(im.arrivals, func(n *arrival) bool {
		conflict := n.conflict(owners)
		before := tx.Exists("SELECT 1 FROM imported WHERE id = $1", n.fingerprint)
		if conflict == nil && before {
			im.note(n.line, "the user was imported before and has been deleted since, so was left out; `holdfast user add` brings one back")
			return true
		}
		if conflict == nil {
			if n.needsSetUp {
				im.NeedsSetUp++
			}
			return false
		}
		a, found := s.account(tx, cmp.Or(owners[n.username], owners[n.email], owners[n.phone]))
		if !found || !before && !n.isAccount(a) {
			im.fault(n.line, conflict)
			return true
		}
		if im.Present++; n.name != a.Name || n.email != a.Email() || n.phone != string(a.Phone()) ||
			n.groups != strings.Join(a.Groups, ",") || n.admin != a.Admin || n.disabled != a.Disabled || !before && n.passwordHash != a.passwordHash {
			im.note(n.line, "the account exists and differs from the file; it was left as it is")
		}
		return true
	})
}

// isAccount reports whether an account is this same person's, and not just a namesake's.
func (n *arrival) isAccount(a *Account) bool {
	email, phone, hash := n.email == a.Email(), n.phone == string(a.Phone()), n.passwordHash == a.passwordHash
	return n.username == a.Username &&
		(email && phone && hash || email && n.email != "" || phone && n.phone != "" || hash && n.passwordHash != "")
}

// Import adds every new user of a plan that has no faults, or none. It calls stored after each.
func (s *Service) Import(ctx context.Context, by Actor, im *Import, stored func()) error {
	if len(im.Faults) > 0 || im.New() == 0 {
		return errors.Join(im.Faults...)
	}
	// The tables are kept in order of id.
	slices.SortFunc(im.arrivals, func(a, b *arrival) int { return cmp.Compare(a.id, b.id) })
	return s.administer(ctx, by, "import", func(tx *db.WriteTx, _ string) error {
		owners := im.owners(tx)
		tx.Bulk(func() {
			for _, n := range im.arrivals {
				if err := n.conflict(owners); err != nil {
					tx.Fail(&userfile.LineError{Line: n.line, Err: err})
				}
				if tx.Fail(ctx.Err()); tx.Err() != nil {
					return
				}
				n.store(tx)
				stored()
			}
		})
		events.Record(tx, events.Event{Kind: events.UsersImported, Actor: by.name, Detail: fmt.Sprint(im.New())})
		return nil
	})
}

func (n *arrival) store(tx *db.WriteTx) {
	a := &Account{
		ID: n.id, Username: n.username, Name: n.name, Groups: strings.Split(n.groups, ","),
		Admin: n.admin, Disabled: n.disabled, passwordHash: n.passwordHash,
	}
	a.insert(tx)
	for _, contact := range []string{n.email, n.phone} {
		if contact != "" {
			a.add(tx, contactOf(limits.Identifier(contact)))
		}
	}
	if n.totp != nil {
		a.add(tx, Credential{Kind: TOTP, secret: n.totp})
	}
	tx.Exec("INSERT INTO imported (id) VALUES ($1)", n.fingerprint)
}
