package account

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// An undo is worked out as a Plan, which a page shows and Freeze carries out. So the page
// cannot say one thing and the button do another.

// Undoer is whoever asks for an undo, and how far they may go.
type Undoer struct {
	shown       []Credential
	coolingOffs []int64 // the first version of each that they may undo, oldest first
	usual       int64   // the version to go back before unless they choose; 0 if there is none
	mayKeepAll  bool    // they may freeze and undo nothing
}

// CanUndo reports whether there is anything that they could do.
func (u Undoer) CanUndo() bool { return u.usual > 0 }

// UndoerWith is someone who has shown proofs. They usually go back as far as they can, since
// an intruder may have waited out one cooling-off and begun another.
func (s *Store) UndoerWith(tx db.ReadTx, a *Account, proofs ...Credential) Undoer {
	const query = "SELECT DISTINCT undo_to FROM changes WHERE account_id = $1 AND at > $2 ORDER BY undo_to"
	u := Undoer{shown: a.Where(func(c Credential) bool { return c.IsAmong(proofs) })}
	for _, version := range db.Column[int64](tx, query, a.ID, tx.Now().Add(-s.Policy.UndoLife)) {
		if u.undoes(version) {
			u.coolingOffs = append(u.coolingOffs, version)
			u.usual = cmp.Or(u.usual, version)
		}
	}
	return u
}

// UndoerOfLink is whoever has an undo link. They usually undo what it was sent about.
func (s *Store) UndoerOfLink(tx db.ReadTx, a *Account, l Link) Undoer {
	contact, _ := a.Credential(l.Contact)
	u := s.UndoerWith(tx, a, contact)
	if !u.undoes(l.UndoTo) {
		return Undoer{}
	}
	u.usual = l.UndoTo
	return u
}

// Insider is a session or an administrator, who can undo only a running cooling-off.
func (a *Account) Insider(now time.Time) Undoer {
	u := Undoer{usual: a.FreezeVersion(now), mayKeepAll: true}
	if a.Cooling(now) {
		u.coolingOffs = []int64{a.coolingFrom}
	}
	return u
}

func (u Undoer) undoes(version int64) bool {
	return slices.ContainsFunc(u.shown, func(c Credential) bool { return c.undoes(version) })
}

// undoes reports whether a credential is proof enough to go back to before a version.
func (c Credential) undoes(version int64) bool {
	switch {
	case !c.olderThan(version):
		return false
	case c.State != Unproven:
		return true
	case c.doubtedIn == spending: // it may still go further back while its one freeze lasts
		return true
	}
	// It reverses nothing later, or its holder could freeze the account for ever. It does reverse
	// earlier changes, or an intruder could disarm it with an undo of their own.
	return version < c.doubtedIn
}

// Plan is what a freeze would do.
type Plan struct {
	From         int64    // the first version that it undoes
	Undone, Kept []Change // the From of one is 0 unless the undoer may choose it
	// KeepAll, unless it is 0, is the From that would undo nothing.
	KeepAll int64

	Erased        []Credential // those that the account has today and would lose
	Disowned      []Credential // those that would come back, or be left, switched off
	Taken         []Credential // contacts that would come back, had another account not proved them since
	LeavesFactor  bool         // something could sign in, once it had been shown
	TextsStayOff  bool         // though they were on before the changes
	VoidsPassword bool
	Renames       bool
	Name          string
	Proofs        Proofs // that could then lift the freeze

	after Account
	shown []Credential
}

// PlanUndo works out going back to before a version, or as far as is usual if that is 0.
// It reports whether the undoer may.
func (s *Store) PlanUndo(tx db.ReadTx, a *Account, u Undoer, from int64) (Plan, bool) {
	p := Plan{From: cmp.Or(from, u.usual), Name: a.Name, shown: u.shown}
	if !u.CanUndo() {
		return p, false
	}
	if u.mayKeepAll {
		p.KeepAll = a.version + 1
	}
	p.Undone = u.choices(a.ChangesFrom(tx, p.From))
	chosen := len(p.Undone) > 0 && p.Undone[0].From == p.From
	if !chosen && p.From != u.usual && p.From != p.KeepAll {
		return p, false
	}
	if len(u.coolingOffs) > 0 {
		earlier := a.ChangesFrom(tx, u.coolingOffs[0])
		p.Kept = u.choices(slices.DeleteFunc(earlier, func(c Change) bool { return c.From >= p.From }))
	}

	p.after = *a
	p.after.Credentials = goBack(tx, a, p.From, u.shown)
	p.after.frozenFrom = p.firstDistrusted(a, tx.Now())
	if len(p.Undone) > 0 {
		p.Name = p.Undone[0].nameBefore
	} else if len(u.shown) > 0 && tx.Now().Sub(a.renamed) < s.Policy.UndoLife {
		p.Name = a.formerName // the link was about a sign-in, which may have changed nothing else
	}
	p.describe(a)
	p.LeavesFactor = slices.ContainsFunc(p.after.Credentials, s.SignsInOnceShown)
	p.VoidsPassword = s.UsesPassword(a)
	p.Proofs = s.ProofsOf(&p.after)
	return p, true
}

// choices takes the From off the changes that the undoer may not start from.
func (u Undoer) choices(changes []Change) []Change {
	for i, c := range changes {
		if !slices.Contains(u.coolingOffs, c.coolingFrom) {
			changes[i].From = 0
		}
	}
	return changes
}

// firstDistrusted is the first version whose credentials do not count towards lifting the freeze.
// What is kept of a cooling-off does not, or keeping it would be a way round the wait.
func (p Plan) firstDistrusted(a *Account, now time.Time) int64 {
	version := min(p.From, a.FreezeVersion(now))
	if len(p.Undone) > 0 {
		version = min(version, p.Undone[0].coolingFrom)
	}
	if a.Frozen() {
		version = min(version, a.frozenFrom)
	}
	return version
}

func (p *Plan) describe(a *Account) {
	today := a.Where(Credential.Live)
	left := p.after.Where(Credential.Live)
	p.Erased = slices.DeleteFunc(today, func(c Credential) bool { return c.IsAmong(left) })
	for _, c := range left {
		before, _ := a.Credential(c.ID)
		if c.Disowned() {
			p.Disowned = append(p.Disowned, c)
		}
		p.TextsStayOff = p.TextsStayOff || c.TextsOff && !before.TextsOff
	}
	p.Taken = a.Where(func(c Credential) bool { return c.olderThan(p.From) && !c.IsAmong(left) })
	p.Renames = p.Name != a.Name
}

// goBack returns the rows that an account would have if it went back to just before a version.
func goBack(tx db.ReadTx, a *Account, version int64, shown []Credential) (rows []Credential) {
	since := a.Where(func(c Credential) bool { return c.Live() || c.removedIn >= version })
	older := a.Where(func(c Credential) bool { return c.olderThan(version) })
	undoesLifting := tx.Exists("SELECT 1 FROM changes WHERE account_id = $1 AND version >= $2 AND kind = $3 LIMIT 1",
		a.ID, version, Unfrozen)
	for _, c := range a.Credentials {
		switch {
		case c.IsAmong(older) && c.AddedIn >= version:
			continue // a later state of one that is put back
		case c.olderThan(version):
			if provedBySomeoneElse(tx, a, c) {
				continue
			}
			c = putBack(c, version, since)
		case c.AddedIn >= version && !c.TakenOff():
			if !c.IsContact() || !c.Live() {
				continue
			}
			c.removedIn = c.AddedIn
		}
		rows = append(rows, c)
	}
	spendShown(rows, shown, undoesLifting)
	return rows
}

func provedBySomeoneElse(tx db.ReadTx, a *Account, c Credential) bool {
	stillHas := c.IsAmong(a.Live(c.Kind))
	return c.IsContact() && !stillHas && CheckContactFree(tx, limits.Identifier(c.Value), a.ID) != nil
}

// putBack returns a credential as an undo leaves it. since are the rows that the account
// has had from the version on. No protection among them ends: a factor that was suspended,
// removed or replaced comes back disowned, and texts that were turned off stay off.
func putBack(c Credential, version int64, since []Credential) Credential {
	var stillHas, wasDisowned bool
	for _, later := range since {
		if later.Kind == Phone && c.Kind == Phone {
			c.TextsOff = c.TextsOff || later.TextsOff
		}
		if later.SameAs(c) {
			stillHas = stillHas || later.Live()
			wasDisowned = wasDisowned || later.Disowned() || later.confirmedIn >= version
		}
	}
	altered := !c.Live() || c.confirmedIn >= version
	pushedAside := c.Kind != Email && altered && (wasDisowned || !stillHas)
	if pushedAside && c.State != Unproven {
		c.State, c.doubtedIn = Unproven, version
	}
	c.removedIn = 0
	if c.confirmedIn >= version {
		c.confirmedIn = 0
	}
	return c
}

// spendShown uses up the one freeze of each disowned factor that asked for the undo. A factor
// that undoes a lifting is disowned by that, or a thief could freeze again before the owner
// had suspended it. Recovery codes run out by themselves.
func spendShown(rows, shown []Credential, undoesLifting bool) {
	trusted := slices.DeleteFunc(slices.Clone(rows), func(c Credential) bool { return !c.Live() || c.Disowned() })
	for i, c := range rows {
		usedUp := c.Disowned() && c.doubtedIn == spent
		shownFactor := c.Kind != Email && c.IsAmong(shown) && !usedUp
		freezesAgain := undoesLifting && c.Kind != RecoveryCodes
		if shownFactor && (freezesAgain || !c.IsAmong(trusted)) {
			rows[i].State, rows[i].doubtedIn = Unproven, spending
		}
	}
}
