package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/problem"
	"holdfast/internal/userfile"
	"holdfast/limits"
)

const (
	// MaxImport bounds an import's memory, in which the whole file is checked.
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

// ImportOptions are the operator's choices.
type ImportOptions struct {
	Update bool // set the groups and disabled flag of those who are here already
	Phones PhoneReading
}

// Import is a file of users that has been checked, and not yet stored.
type Import struct {
	Faults     []error          // in the order of the file; any one of them stops the import
	Notes      map[string][]int // what was left out or may not work, and on which lines
	Respelt    []Respelling     // of the new users' names
	Present    int              // users who were here already
	LeftOut    int              // users who are not added, as a note says
	Disabled   int              // new users who arrive disabled
	NeedsSetUp int              // new users who cannot sign in without an invitation

	options    ImportOptions
	phones     PhoneReading // as given, or as the numbers have settled it
	arrivals   []*arrival
	departures []*arrival // those whom the file marks as deleted
	updates    []update
	claims     map[string]*arrival // by username and by contact
}

// Respelling is a username that apps will be told differently from how the file has it.
type Respelling struct{ From, To string }

// New is how many accounts the import adds.
func (im *Import) New() int { return len(im.arrivals) }

// Updated is how many of the accounts that are here already it changes.
func (im *Import) Updated() int { return len(im.updates) }

func (im *Import) fault(line int, err error) {
	im.Faults = append(im.Faults, &userfile.LineError{Line: line, Err: err})
}

func (im *Import) note(line int, text string) { im.Notes[text] = append(im.Notes[text], line) }

// PlanImport checks users against each other and the accounts that exist. It changes nothing.
func (s *Service) PlanImport(
	ctx context.Context, by Actor, users iter.Seq2[userfile.Record, error], options ImportOptions,
) (*Import, error) {
	if err := by.need(Server); err != nil {
		return nil, err
	}
	im := &Import{Notes: map[string][]int{}, options: options, phones: options.Phones, claims: map[string]*arrival{}}
	var unsettled []userfile.Record // their numbers are read once all have been seen
	for user, err := range users {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(im.arrivals)+len(unsettled) == MaxImport:
			return nil, errTooManyUsers
		case len(im.Faults) == maxImportFaults:
			im.Faults = append(im.Faults, errTooManyFaults)
			return im, nil
		case err != nil:
			im.Faults = append(im.Faults, err)
		case options.Phones == "" && !user.LeftOut && lacksPlus(user.Phone):
			unsettled = append(unsettled, user)
		default:
			s.planUser(im, user)
		}
	}
	s.planUnsettled(im, unsettled)
	err := s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		im.keepOnlyNew(tx, s.accounts)
		im.checkKeepsAdmin(tx, s.accounts)
		return nil
	})
	slices.SortStableFunc(im.Faults, func(a, b error) int { return cmp.Compare(lineOf(a), lineOf(b)) })
	for _, lines := range im.Notes {
		slices.Sort(lines)
	}
	return im, err
}

func (s *Service) planUnsettled(im *Import, users []userfile.Record) {
	phones, err := s.settlePhones(users)
	if err != nil {
		im.Faults = append(im.Faults, err)
		return
	}
	im.phones = phones
	for _, user := range users {
		if phones == International {
			im.note(user.Line, "the numbers without a + were read as starting with their country code")
		}
		s.planUser(im, user)
	}
}

func lineOf(fault error) int {
	if at, ok := errors.AsType[*userfile.LineError](fault); ok {
		return at.Line
	}
	return 0
}

// planUser adds a user to the plan, or says why not.
func (s *Service) planUser(im *Import, user userfile.Record) {
	for _, text := range user.Notes {
		im.note(user.Line, text)
	}
	if user.LeftOut {
		im.LeftOut++
	}
	if user.LeftOut && !user.Disabled { // a deleted user may have an account here to disable
		return
	}
	n, err := s.arrivalOf(im, user)
	switch {
	case err != nil && user.LeftOut:
	case err != nil:
		im.fault(user.Line, err)
	case user.LeftOut:
		im.departures = append(im.departures, n)
	default:
		if err := im.claim(n); err != nil {
			im.fault(user.Line, err)
		}
	}
}

// claim makes a user one of the arrivals, unless another line is in the way.
func (im *Import) claim(n *arrival) error {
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

// keepOnlyNew drops the users who are here already or were once, and says why.
func (im *Import) keepOnlyNew(tx db.ReadTx, accounts *account.Store) {
	var usernames []string
	sought := slices.Collect(maps.Keys(im.claims))
	for _, n := range im.arrivals {
		usernames = append(usernames, n.username)
		if im.claims[n.otherName] != nil {
			n.otherName = "" // that account is another row's
		}
		if n.otherName != "" {
			sought = append(sought, n.otherName)
		}
	}
	slices.Sort(sought)
	owners := account.OwnersOf(tx, sought)
	isFormer := accounts.FormerUsernamesAmong(tx, usernames)
	var kept []*arrival
	for _, n := range im.arrivals {
		importedBefore := n.wasImported(tx)
		switch {
		case n.conflict(owners) != nil || owners[n.otherName] != "":
			im.explainConflict(tx, n, owners, importedBefore)
		case importedBefore:
			im.LeftOut++
			im.note(n.line, "the user was imported before and has been deleted since, so was left out; "+
				"`holdfast user add --reuse-username` brings one back")
		case isFormer(n.username):
			im.fault(n.line, errFormerInFile)
		default:
			kept = append(kept, n)
			im.welcome(n)
		}
	}
	im.arrivals = kept
	for _, n := range im.departures {
		im.planDeparture(tx, n)
	}
}

// welcome says what the operator must know of a new user.
func (im *Import) welcome(n *arrival) {
	if n.disabled {
		im.Disabled++
	}
	if n.needsSetUp {
		im.NeedsSetUp++
	}
	if n.written != "" {
		im.Respelt = append(im.Respelt, Respelling{From: n.written, To: n.username})
	}
	for _, warning := range n.warnings {
		im.note(n.line, warning)
	}
}

// explainConflict tells a user who is here already from one whom another account is in the way of.
func (im *Import) explainConflict(tx db.ReadTx, n *arrival, owners map[string]string, importedBefore bool) {
	a, found := account.Load(tx, cmp.Or(owners[n.username], owners[n.email], owners[n.phone], owners[n.otherName]))
	named := im.options.Update && n.onlyNamed
	present := found && (importedBefore || named || n.isAccount(a))
	if !present {
		im.fault(n.line, n.conflict(owners))
		return
	}
	im.Present++
	switch {
	case n.wasMisreadAs(a):
		im.note(n.line, "an earlier import read the number the other way, so codes may go to a stranger; "+
			"no import changes a number, so correct the account "+a.Username)
	case im.options.Update && n.hasOtherContact(a):
		im.note(n.line, "the account's email or phone differs from the file, and --update does not change those")
	}
	if im.options.Update {
		im.planUpdate(n, a)
		return
	}
	// After an import the hash is expected to move on from the file.
	otherPassword := !importedBefore && n.passwordHash != a.PasswordHash
	switch {
	case n.changesDisabled(a) && n.disabled:
		im.note(n.line, noteStillEnabled)
	case otherPassword || !n.sameDetails(a):
		im.note(n.line, "the account exists and differs from the file; it was left as it is")
	}
}

const noteStillEnabled = "the file shuts the user out, but their account here stays enabled; --update disables it"

// planDeparture looks for the account of a user whom the file marks as deleted, and has no other line for.
func (im *Import) planDeparture(tx db.ReadTx, n *arrival) {
	id := account.OwnerOf(tx, limits.Identifier(n.username))
	if id == "" && n.otherName != "" {
		id = account.OwnerOf(tx, limits.Identifier(n.otherName))
	}
	a, found := account.Load(tx, id)
	isTheirs := found && im.claims[a.Username] == nil && (n.isAccount(a) || n.wasImported(tx))
	switch {
	case !isTheirs || a.Disabled:
	case im.options.Update:
		im.planUpdate(n, a)
	default:
		im.note(n.line, noteStillEnabled)
	}
}
