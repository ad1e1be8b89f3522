package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// vouching returns the id of the browser's vouching for an account, or "".
func (s *Service) vouching(tx db.ReadTx, b *Browser, accountID string) string {
	if b.Vouch == "" {
		return ""
	}
	const query = "SELECT 1 FROM links WHERE id = $1 AND purpose = $2 AND account_id = $3 AND expires > $4"
	id := s.accounts.LinkID(b.Vouch)
	if !tx.Exists(query, id, account.Vouching, accountID, tx.Now()) {
		return ""
	}
	return id
}

// vouch moves a browser out of the lanes that strangers can fill. It signs nobody in.
func (s *Service) vouch(tx *db.WriteTx, b *Browser, accountID string) limits.Visitor {
	return s.vouchFor(tx, b, accountID, "")
}

// vouchFor is vouch, with a detail for the event log.
func (s *Service) vouchFor(tx *db.WriteTx, b *Browser, accountID, detail string) limits.Visitor {
	v := s.visitor(tx, b, "", accountID)
	switch v.Lane {
	case limits.Known:
		return v
	case limits.Vouched:
		tx.Exec("UPDATE links SET expires = $2 WHERE id = $1", v.Browser, tx.Now().Add(s.policy.VouchLife))
		return v
	}
	token := s.accounts.StoreLink(tx, account.Link{AccountID: accountID, Purpose: account.Vouching}, s.policy.VouchLife)
	tx.AfterCommit(func() { b.Vouch = token })
	b.Record(tx, events.BrowserVouched, accountID, detail)
	v.Lane, v.Browser = limits.Vouched, s.accounts.LinkID(token)
	return v
}

func (s *Service) useVouchLink(tx *db.WriteTx, b *Browser, _ account.Link, a *account.Account) (*Flow, error) {
	return s.vouchAndCarryOn(tx, b, a.ID), nil
}

// vouchAndCarryOn also carries over a sign-in that the browser has under way, so that the
// link is the only extra step. It returns that sign-in, or nil.
func (s *Service) vouchAndCarryOn(tx *db.WriteTx, b *Browser, accountID string) *Flow {
	v := s.vouchFor(tx, b, accountID, "to_skip_a_wait")
	f, err := s.flow(tx, b, StepVerify)
	if err != nil || f.AccountID != accountID || f.NewNumber {
		return nil
	}
	if f.Visitor.Lane != v.Lane {
		v.Typed = f.Visitor.Typed
		f.Visitor = v
		s.prompt(tx, f, f.Factor)
		s.begin(tx, b, f)
	}
	return f
}

// VouchWithRecoveryCode is the link's stand-in for an owner whom nothing can reach.
// The code is not spent, so that it can be the factor as well.
func (s *Service) VouchWithRecoveryCode(ctx context.Context, b *Browser, identifier, typedCode string) (*Flow, error) {
	typed, err := s.parseIdentifier(identifier)
	if err != nil {
		return nil, err
	}
	code, wellFormed := parseRecoveryCode(typedCode)
	if !wellFormed {
		return nil, ErrCodeForm
	}
	owner, err := s.recoveryCodeOwner(ctx, typed, code)
	if err != nil {
		return nil, err
	}
	if owner == "" {
		if err := s.limits.Miss(ctx, b.Source); err != nil {
			return nil, err
		}
		return nil, &limits.Wrong{}
	}
	payer := limits.Payer{Account: owner, Proof: limits.RecoveryCodeProof, Holder: owner, Source: b.Source}
	if err := s.limits.ChargeRequest(ctx, payer); err != nil {
		return nil, err
	}
	var f *Flow
	err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		f = s.vouchAndCarryOn(tx, b, owner)
		return nil
	})
	if err != nil || f == nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// recoveryCodeOwner returns the id of the account that was typed, if it has the code, or "".
func (s *Service) recoveryCodeOwner(ctx context.Context, typed limits.Identifier, code string) (id string, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		a, exists := s.accounts.LoadNamed(tx, typed)
		hasCode := slices.ContainsFunc(a.Live(RecoveryCodes), func(set Credential) bool {
			_, had := s.without(set, a.ID, code)
			return had
		})
		if hasCode && exists && !a.Disabled {
			id = a.ID
		}
		return nil
	})
	return id, err
}
