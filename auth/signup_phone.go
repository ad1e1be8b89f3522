package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// In code mode with sign-up there is one screen for everybody. A number that no account has
// begins a stranger's sign-in like any other, and what it leads to is settled once it is proved.

// HasOneScreen reports whether the sign-in form also signs people up.
func (s *Service) HasOneScreen() bool {
	return s.Mode == CodeMode && s.SignUp && len(s.SignUpDomains) == 0
}

// IsOnOneScreen reports whether a flow is a stranger's that may end in a new account.
// That follows from the settings and the form, and so says nothing of the number.
func (s *Service) IsOnOneScreen(f *Flow) bool {
	return s.HasOneScreen() && f.lacksPassword() && !f.IsBlind && f.Visitor.Lane == limits.Stranger
}

// isNewcomers reports whether a flow began on the one screen with a number that no account had.
func (s *Service) isNewcomers(f *Flow) bool { return s.IsOnOneScreen(f) && f.AccountID == "" }

// openToNewcomers lets a stranger's new sign-in text a number that no account has.
func (s *Service) openToNewcomers(ctx context.Context, f *Flow) error {
	_, textable := s.limits.Textable(f.Visitor.Typed)
	if !textable && f.Factor == limits.SMS {
		return account.ErrNotTextable
	}
	if !textable {
		f.Offers = s.everyFactor()
		return nil
	}
	return s.db.Read(ctx, func(tx db.ReadTx) error {
		formerOwner := account.FormerOwnerOf(tx, f.Visitor.Typed) // asked either way, so that the work is the same
		if f.AccountID == "" {
			f.Phone = f.Visitor.Typed
			f.Visitor.Newcomer = true
			// The code could undo that account's changes, so wrong ones count towards its long codes.
			f.Visitor.Account = formerOwner
		}
		return nil
	})
}

// newcomersNumberProved leads to the undo page if the number can still undo a change. Its holder
// is then an owner whom an intruder has pushed aside. Anybody else gets an account.
func (s *Service) newcomersNumberProved(tx *db.WriteTx, b *Browser, f *Flow) error {
	if err := account.CheckContactFree(tx, f.Phone, ""); err != nil {
		tx.CommitDespiteError()
		return s.numberTaken(tx, b, f, err)
	}
	former, _ := account.Load(tx, account.FormerOwnerOf(tx, f.Phone))
	number, undoes := former.First(func(c Credential) bool {
		return c.Value == string(f.Phone) && s.accounts.UndoerWith(tx, former, c).CanUndo()
	})
	if !undoes {
		return s.signUpWithNumber(tx, b, f)
	}
	if former.ID != f.Visitor.Account { // the guesses were not counted against it
		return ErrNoFlow
	}
	s.limits.NumberProved(tx, f.Visitor, f.id)
	f.AccountID = former.ID
	f.prove(number.ID)
	s.reviewUndo(tx, b, f)
	return nil
}

// signUpWithNumber asks for nothing more. The account page offers recovery codes.
func (s *Service) signUpWithNumber(tx *db.WriteTx, b *Browser, f *Flow) error {
	f.Purpose = Enrolling
	f.Draft = Draft{NewID: secret.NewID(), Username: newUsername(), Phone: f.Phone}
	_, _, err := s.enrolAndSignIn(tx, b, f, Credential{Kind: Phone})
	return err
}

// newUsername is random, since apps show usernames to other people.
func newUsername() string {
	const digits = 12
	return "user-" + secret.NewID()[:digits]
}
