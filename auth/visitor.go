package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// stranger is who a browser is counted as when it has shown nothing.
func (b *Browser) stranger(typed limits.Identifier) limits.Visitor {
	return limits.Visitor{Lane: limits.Stranger, Typed: typed, Source: b.Source}
}

// hasEvidence reports whether a browser holds a token that could take it out of the strangers' lane.
func (b *Browser) hasEvidence() bool { return b.Devices != "" || b.Vouch != "" }

// visitor finds the lane of a browser's best evidence for an account, which may be "".
func (s *Service) visitor(tx db.ReadTx, b *Browser, typed limits.Identifier, accountID string) limits.Visitor {
	v := b.stranger(typed)
	v.Account = accountID
	if device := s.accounts.KnownDevice(tx, b.Devices, accountID); device != "" {
		v.Lane, v.Browser = limits.Known, device
	} else if vouching := s.vouching(tx, b, accountID); vouching != "" {
		v.Lane, v.Browser = limits.Vouched, vouching
	}
	b.CountedAs = v
	return v
}

// signedInVisitor is visitor, for a browser that has a session of the account.
func (s *Service) signedInVisitor(tx db.ReadTx, b *Browser, accountID string) limits.Visitor {
	v := s.visitor(tx, b, "", accountID)
	if v.Lane == limits.Stranger { // it has been forgotten since it signed in
		v.Lane = limits.Vouched
	}
	return v
}

// earlyRefusal turns a visitor away, from memory alone, or returns nil.
type earlyRefusal func(limits.Visitor, *account.Account) error

// identify finds who a browser is counted as when it names an account, and loads that account
// or its stand-in. A browser that holds no token can only be a stranger, so refuse can turn it
// away before any query.
func (s *Service) identify(
	ctx context.Context, b *Browser, typed limits.Identifier, refuse earlyRefusal,
) (v limits.Visitor, a *account.Account, err error) {
	if !b.hasEvidence() {
		if err := s.refuseStranger(ctx, b, typed, refuse); err != nil {
			return v, nil, err
		}
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		var id string
		var exists bool
		a, exists = s.accounts.LoadNamed(tx, typed)
		if exists {
			id = a.ID
		}
		v = s.visitor(tx, b, typed, id)
		return nil
	})
	if err != nil {
		return v, nil, err
	}
	return v, a, refuse(v, a)
}

func (s *Service) refuseStranger(ctx context.Context, b *Browser, typed limits.Identifier, refuse earlyRefusal) error {
	if err := refuse(b.stranger(typed), &account.Account{}); err != nil {
		return err
	}
	if b.Flow != "" { // it may be joining a sign-in that is under way, which needs no proof of work
		return nil
	}
	return s.limits.AdmitWait(ctx, b.Work)
}

// parseIdentifier reads a username, an email address or a phone number. Its error depends
// on the text alone, so it says nothing of any account.
func (s *Service) parseIdentifier(typed string) (limits.Identifier, error) {
	return s.limits.Parse(typed)
}

// MayLackCountry reports whether text that passed as a username looks more like a number with no country code.
func (s *Service) MayLackCountry(typed string) bool {
	if !limits.LooksLikePhone(typed) {
		return false
	}
	identifier, err := s.limits.Parse(typed)
	return err == nil && !identifier.IsPhone()
}

// Puzzle returns a proof of work for a stranger's form. A known or vouched browser
// gets none, or others' failures would make it wait.
func (s *Service) Puzzle(ctx context.Context, b *Browser, identifier string) (*limits.Puzzle, error) {
	typed, _ := s.limits.Parse(identifier) // an unfinished field gets the server's own level
	if b.hasEvidence() {
		v, _, err := s.identify(ctx, b, typed, func(limits.Visitor, *account.Account) error { return nil })
		if err != nil || v.Lane != limits.Stranger {
			return nil, err
		}
	}
	puzzle, err := s.limits.NewPuzzle(ctx, typed)
	return &puzzle, err
}
