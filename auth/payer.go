package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// The route table says who pays for each request. These operations find that payer, and
// charge the limiter, before the route's handler runs.

// ChargeBrowser charges a request to the account that the browser holds a token of, and
// otherwise to its source. So a neighbour at the same address cannot spend an owner's share.
func (s *Service) ChargeBrowser(ctx context.Context, b *Browser) error {
	payer, err := s.browserPayer(ctx, b)
	if err != nil {
		return err
	}
	return s.limits.ChargeRequest(ctx, payer)
}

// ChargeSession charges a request to the account that is signed in.
func (s *Service) ChargeSession(ctx context.Context, session *Session) error {
	payer := limits.Payer{Account: session.AccountID, Proof: limits.DeviceProof, Holder: session.DeviceID}
	return s.limits.ChargeRequest(ctx, payer)
}

// Waive lets a request pass every share. It still waits the turn of whoever would have paid.
func (s *Service) Waive(ctx context.Context, b *Browser) error {
	payer, err := s.browserPayer(ctx, b)
	if err != nil {
		return err
	}
	s.limits.WaiveRequest(ctx, payer)
	return nil
}

func (s *Service) browserPayer(ctx context.Context, b *Browser) (payer limits.Payer, err error) {
	if b.hasEvidence() {
		err = s.db.Read(ctx, func(tx db.ReadTx) error {
			payer = s.tokenPayer(tx, b)
			return nil
		})
	}
	payer.Source = b.Source
	return payer, err
}

// tokenPayer returns the account of the browser's newest device token, or else of its vouching.
func (s *Service) tokenPayer(tx db.ReadTx, b *Browser) limits.Payer {
	if device, accountID := s.accounts.NewestDevice(tx, b.Devices); device != "" {
		return limits.Payer{Account: accountID, Proof: limits.DeviceProof, Holder: device}
	}
	if b.Vouch == "" {
		return limits.Payer{}
	}
	if l, found := s.accounts.LoadLink(tx, b.Vouch); found && l.Purpose == account.Vouching {
		return limits.Payer{Account: l.AccountID, Proof: limits.VouchProof, Holder: l.ID}
	}
	return limits.Payer{}
}

// chargeLink charges the use of a link to its account. Those that stop a takeover pass every
// share: each works once.
func (s *Service) chargeLink(ctx context.Context, b *Browser, l account.Link) error {
	payer := limits.Payer{Account: l.AccountID, Proof: limits.LinkProof, Holder: l.ID, Source: b.Source}
	stopsTakeover := []LinkPurpose{account.UndoLink, account.CancelRecoveryLink, account.CancelLiftingLink}
	if slices.Contains(stopsTakeover, l.Purpose) {
		s.limits.WaiveRequest(ctx, payer)
		return nil
	}
	return s.limits.ChargeRequest(ctx, payer)
}
