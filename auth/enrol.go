package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/auth/internal/authenticator"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// An enrolment gives an account its first factor: at sign-up, by invitation, for the first
// administrator, or at the end of a recovery.

// Draft is what an enrolment has gathered. None of it touches the account until a
// factor is proved, and then all of it does at once.
type Draft struct {
	NewID         string            `json:",omitempty"` // set when the account does not exist yet
	Username      string            `json:",omitempty"`
	NeedsPassword bool              `json:",omitempty"`
	HasPassword   bool              `json:",omitempty"` // so a recovery can take it as a proof
	PasswordHash  string            `json:",omitempty"`
	Email         limits.Identifier `json:",omitempty"`
	EmailGiven    string            `json:",omitempty"`
	Phone         limits.Identifier `json:",omitempty"`
	Admin         bool              `json:",omitempty"` // or support staff, so the factor must suit the console
	Move          PhoneMove         `json:",omitzero"`
	Recovered     bool              `json:",omitempty"`
	TOTP          []byte            `json:",omitempty"`
	RecoveryCodes []string          `json:",omitempty"`
}

// contacts returns the address and the number that have been proved, if any.
func (d Draft) contacts() (proved []Credential) {
	if d.Email != "" {
		proved = append(proved, account.EmailOf(limits.Mailbox{ID: d.Email, Given: d.EmailGiven}))
	}
	if d.Phone != "" {
		proved = append(proved, account.ContactOf(d.Phone))
	}
	return proved
}

// owner is the id that new factors are tied to.
func (f *Flow) owner() string {
	if f.AccountID == "" {
		return f.Draft.NewID
	}
	return f.AccountID
}

func (s *Service) useInviteLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	if !s.accounts.NeedsSetUp(a) {
		return nil, ErrLink
	}
	f := &Flow{Purpose: Enrolling, AccountID: a.ID, Link: l.ID}
	f.Visitor = s.vouch(tx, b, a.ID)
	f.Draft = Draft{Username: a.Username, Admin: a.Staff()}
	f.Draft.NeedsPassword = s.accounts.UsesPassword(a) && !a.HasPassword()
	return f, s.advance(tx, b, f)
}

// advance takes an enrolment to whatever it still lacks, or finishes it.
func (s *Service) advance(tx *db.WriteTx, b *Browser, f *Flow) error {
	a, _ := account.Load(tx, f.AccountID)
	d := &f.Draft
	factors, phone := s.keptByEnrolment(tx, a, *d)
	f.NewNumber = false
	f.Phone = ""
	f.SMS = SMSChallenge{}
	f.Offers = nil
	switch {
	case d.Username == "" || d.NeedsPassword:
		f.Step = StepDetails
	case !s.willUsePassword(a, *d) && d.Phone == "" && phone == "":
		f.Step = StepPhone
	case d.Phone != "" && !d.Admin:
		return s.finishEnrolment(tx, b, f, Credential{Kind: Phone})
	case len(factors) > 0: // an administrator gave the account a factor
		f.Visitor = s.vouch(tx, b, a.ID)
		s.offer(tx, f, a, factors)
	default:
		f.Step = StepFactor
		if d.TOTP == nil {
			d.TOTP = authenticator.NewSecret()
		}
	}
	s.begin(tx, b, f)
	return nil
}

// willUsePassword is UsesPassword, for an account that a draft may have yet to create.
func (s *Service) willUsePassword(a *account.Account, d Draft) bool {
	return d.Admin || s.accounts.UsesPassword(a)
}

// keptByEnrolment returns the account's factors that could finish an enrolment, and the
// number that it will still have afterwards.
func (s *Service) keptByEnrolment(tx db.ReadTx, a *account.Account, d Draft) ([]limits.Factor, limits.Identifier) {
	if d.Recovered {
		return nil, a.RecoveredPhone(tx)
	}
	factors := s.accounts.FactorsOf(a)
	if d.Admin {
		factors = slices.DeleteFunc(factors, func(f limits.Factor) bool { return f == limits.SMS })
	}
	return factors, a.Phone()
}

// SetDetails takes the username and password that an enrolment asked for.
func (s *Service) SetDetails(ctx context.Context, b *Browser, username, plain string) (*Flow, error) {
	f, err := s.Flow(ctx, b, StepDetails)
	if err != nil {
		return nil, err
	}
	d := f.Draft
	if f.AccountID == "" {
		d.Username, err = s.freeUsername(ctx, b, username, d.Admin)
		if err != nil {
			return f, err
		}
	}
	if d.NeedsPassword {
		d.PasswordHash, err = s.hashDraftPassword(ctx, f, d, plain)
		if err != nil {
			return f, err
		}
		d.NeedsPassword = false
	}
	f, err = s.inFlow(ctx, b, []Step{StepDetails}, func(tx *db.WriteTx, f *Flow) error {
		f.Draft = d
		return s.advance(tx, b, f)
	})
	if err != nil {
		return f, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// freeUsername reads a username, and refuses one that would pass for somebody else's. The first
// administrator may take a reserved one.
func (s *Service) freeUsername(ctx context.Context, b *Browser, typed string, firstAdmin bool) (string, error) {
	name, err := s.limits.ParseUsername(typed)
	if err != nil {
		return "", err
	}
	if err := account.CheckNewUsername(name); err != nil {
		return "", err
	}
	if !firstAdmin && account.IsReservedUsername(string(name)) {
		return "", ErrNameInUse
	}
	var isFree bool
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		isFree = !s.accounts.LooksTaken(tx, string(name))
		return nil
	})
	if err != nil {
		return "", err
	}
	err = s.limits.TryUsername(ctx, b.Source, name, isFree)
	if limits.IsWrong(err) {
		return "", ErrNameInUse
	}
	return string(name), err
}

// hashDraftPassword judges a password against the account as it will be.
func (s *Service) hashDraftPassword(ctx context.Context, f *Flow, d Draft, plain string) (string, error) {
	var a *account.Account
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		a, _ = account.Load(tx, f.AccountID) // an invitation or a recovery has one
		return nil
	})
	if err != nil {
		return "", err
	}
	a.Username = d.Username
	a.Credentials = append(a.Credentials, d.contacts()...)
	return s.accounts.HashNewPassword(ctx, f.Visitor.Lane, plain, a)
}

// enrolFactor takes a proved authenticator app or passkey.
func (s *Service) enrolFactor(tx *db.WriteTx, b *Browser, f *Flow, factor Credential) error {
	switch f.Purpose {
	case Enrolling:
		return s.finishEnrolment(tx, b, f, factor)
	case Adding:
		return s.addToAccount(tx, b, f, factor)
	}
	return ErrNotOffered
}

func (s *Service) finishEnrolmentWithOwnFactor(
	tx *db.WriteTx, b *Browser, f *Flow, _ *account.Account, factor Credential,
) error {
	return s.finishEnrolment(tx, b, f, factor)
}

// finishEnrolment uses up the link, signs in and goes on to the first recovery codes. The factor is
// a new one, one that the account has, or just the kind Phone for the draft's number.
func (s *Service) finishEnrolment(tx *db.WriteTx, b *Browser, f *Flow, factor Credential) error {
	if f.Link != "" {
		usedNow := account.UseUpLink(tx, f.Link)
		if !usedNow && f.Draft.Admin && f.AccountID == "" {
			return deadFirstLink(tx)
		}
		if !usedNow {
			return ErrLink
		}
	}
	factor, sessionID, err := s.enrolAndSignIn(tx, b, f, factor)
	if err != nil {
		return err
	}
	s.offerFirstCodes(tx, b, f, factor, sessionID)
	return nil
}

// enrolAndSignIn makes the draft real, and returns the factor as it is now stored.
func (s *Service) enrolAndSignIn(
	tx *db.WriteTx, b *Browser, f *Flow, factor Credential,
) (stored Credential, sessionID string, err error) {
	d := f.Draft
	a, err := s.enrolledAccount(tx, f)
	if err != nil {
		return Credential{}, "", err
	}
	for _, contact := range d.contacts() {
		if err := account.CheckContactFree(tx, limits.Identifier(contact.Value), a.ID); err != nil {
			return Credential{}, "", err
		}
	}
	apply := func() { factor = applyDraft(tx, a, d, factor) }
	if d.Recovered {
		s.accounts.FinishRecovery(tx, b.Origin, a, apply)
	} else {
		apply()
		s.accounts.FinishSetUp(tx, a)
		b.Record(tx, events.AccountSetUp, a.ID, string(factor.Kind))
	}
	f.AccountID = a.ID
	f.Password = d.PasswordHash != ""
	return factor, s.signIn(tx, b, f, a, factor), nil
}

// applyDraft gives the account what was gathered, and returns the factor as it is now stored.
func applyDraft(tx *db.WriteTx, a *account.Account, d Draft, factor Credential) Credential {
	if d.PasswordHash != "" {
		a.PasswordHash = d.PasswordHash
	}
	for _, contact := range d.contacts() {
		a.Add(tx, contact)
	}
	switch {
	case factor.Kind == Phone:
		factor, _ = a.One(Phone)
	case factor.ID == "":
		factor = a.Add(tx, factor)
	}
	return factor
}

// enrolledAccount loads, or creates, the account that an enrolment is for.
func (s *Service) enrolledAccount(tx *db.WriteTx, f *Flow) (*account.Account, error) {
	if f.AccountID == "" {
		return s.createAccount(tx, f.Draft)
	}
	a, err := flowAccount(tx, f)
	if err != nil {
		return nil, err
	}
	if !f.Draft.Recovered && !s.accounts.NeedsSetUp(a) {
		return nil, ErrLink // it was set up meanwhile
	}
	return a, nil
}

func (s *Service) createAccount(tx *db.WriteTx, d Draft) (*account.Account, error) {
	if d.Admin && hasAdmin(tx) {
		return nil, ErrLink
	}
	if s.accounts.LooksTaken(tx, d.Username) {
		return nil, account.ErrNameTaken
	}
	a := &account.Account{ID: d.NewID, Username: d.Username, Admin: d.Admin, SelfMade: !d.Admin}
	s.accounts.Insert(tx, a)
	return a, nil
}
