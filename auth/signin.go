package auth

import (
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// The first step is in signin_password.go or signin_phone.go, and the second in verify.go.

// isShared reports whether f is a sign-in that another tab has under way as the same visitor.
func (s *Service) isShared(f *Flow, v limits.Visitor, now time.Time) bool {
	hasTimeForACode := f.expires.Sub(now) >= s.policy.CodeLife
	return f.Purpose == SigningIn && sameVisitor(v, f.Visitor) && hasTimeForACode
}

// resume gives a shared sign-in the choices of the latest form.
func (s *Service) resume(tx *db.WriteTx, f *Flow, factor limits.Factor, remember bool) {
	f.Remember = remember
	s.prompt(tx, f, factor)
	s.saveFlow(tx, f)
}

// signIn completes a sign-in whose last proof was factor. It is the only way to a session.
func (s *Service) signIn(
	tx *db.WriteTx, b *Browser, f *Flow, a *account.Account, factor Credential,
) (sessionID string) {
	s.limits.SignedIn(tx, f.Visitor, f.id, a.Phone())
	followHolds := limits.FollowHolds(tx, a.ID) // its query goes with the next
	s.accounts.CancelRecovery(tx, b.Origin, a)
	followHolds()
	s.accounts.AdoptLanguage(tx, b.Origin, a)
	methods := string(factor.Kind.Factor())
	if f.Password {
		methods = "password," + methods
	}
	s.accounts.EndOthersAppSessions(tx, b.Devices, a.ID)
	device := s.accounts.IssueDevice(tx, b.Origin, b.Devices, a.ID)
	coolingUntil := s.judgeBrowser(tx, b, f, a, factor, device)
	token, remember := s.accounts.StartSession(tx, b.Origin, account.SignIn{
		AccountID:    a.ID,
		DeviceID:     device.ID,
		Methods:      methods,
		Factor:       factor,
		Remember:     f.Remember,
		OldToken:     b.Session,
		OneFactor:    f.restsOnOne(factor),
		CoolingUntil: coolingUntil,
		KnownSince:   device.KnownSince,
	})
	tx.AfterCommit(func() {
		b.Devices = device.Tokens
		b.Session, b.Remember = token, remember
	})
	signals := events.Signals{KnownSince: device.KnownSince, CoolingUntil: a.CoolingUntilFor(coolingUntil)}
	b.RecordWith(tx, events.SignedIn, a.ID, methods, signals)
	s.finish(tx, b, f)
	if f.front != nil {
		s.finishBlind(tx, f.front)
	}
	return account.TokenID(token)
}

// lacksPassword reports whether a flow is a sign-in that has shown nothing before its factor.
// Every other purpose began with a link or takes a second proof.
func (f *Flow) lacksPassword() bool { return f.Purpose == SigningIn && !f.Password }

// restsOnOne reports whether one code is all that a sign-in has shown.
func (f *Flow) restsOnOne(factor Credential) bool { return f.lacksPassword() && factor.Kind != Passkey }

func (f *Flow) byTextAlone(factor Credential) bool {
	return f.restsOnOne(factor) && factor.Kind == Phone
}

// judgeBrowser tells the owner of a new browser, and returns the end of its own cooling-off, if any.
func (s *Service) judgeBrowser(
	tx *db.WriteTx, b *Browser, f *Flow, a *account.Account, factor Credential, device account.IssuedDevice,
) (coolingUntil time.Time) {
	if f.byTextAlone(factor) {
		coolingUntil = s.accounts.CoolBrowser(tx, device)
	} else {
		account.TrustBrowser(tx, a.ID, device)
	}
	if device.IsNew && f.Purpose != Enrolling {
		s.accounts.TellOfNewBrowser(tx, b.Origin, a, coolingUntil)
	}
	return coolingUntil
}
