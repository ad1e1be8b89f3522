package auth

import (
	"context"
	"net/http"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
	"holdfast/limits"
)

// An app asks for an approval and redeems it through package admin. This file has the person's
// side: reading it, and refusing it. approval_factor.go has approving it.

// Problems with an approval's page.
var (
	// ErrNoApproval is the same whether it does not exist or is somebody else's.
	ErrNoApproval    = problem.New(http.StatusNotFound, "not_your_approval", "this account has no such approval")
	ErrApprovalEnded = problem.Conflict("approval_ended", "the approval can no longer be answered")
)

// sessionsApproval is an approval, with the signed-in person whom it asks.
type sessionsApproval struct {
	*Approval
	session *Session
	account *account.Account
}

func (s *Service) loadApproval(tx db.ReadTx, sessionID, id string) (sessionsApproval, error) {
	session, a, found := s.accounts.LoadSession(tx, sessionID)
	if !found {
		return sessionsApproval{}, ErrNoSession
	}
	p, found := s.accounts.LoadApproval(tx, id)
	if !found || p.AccountID != a.ID {
		return sessionsApproval{}, ErrNoApproval
	}
	return sessionsApproval{Approval: p, session: session, account: a}, nil
}

// loadApprovable is loadApproval, for one that the session could approve now.
func (s *Service) loadApprovable(tx db.ReadTx, sessionID, id string) (sessionsApproval, error) {
	p, err := s.loadApproval(tx, sessionID, id)
	if err != nil {
		return p, err
	}
	return p, p.checkApprovable(tx.Now())
}

func (p sessionsApproval) checkApprovable(now time.Time) error {
	if err := account.Approve.CheckBrowser(p.session, now); err != nil {
		return err
	}
	if err := account.Approve.CheckCoolingOff(p.account, now); err != nil {
		return err
	}
	if p.Status != ApprovalPending {
		return ErrApprovalEnded
	}
	return nil
}

// ApprovalReview is what an approval's page shows.
type ApprovalReview struct {
	*Approval
	Flow   *Flow // nil unless this browser could approve it now
	Hold   *limits.Refusal
	CodeAt time.Time // when the delay after a wrong code ends
	// CoolingUntil is zero unless a cooling-off is what stands in its way.
	CoolingUntil time.Time
}

// ReviewApproval returns one of a signed-in person's approvals. It writes and sends nothing.
func (s *Service) ReviewApproval(
	ctx context.Context, b *Browser, session *Session, id string,
) (review ApprovalReview, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		p, err := s.loadApproval(tx, session.ID, id)
		if err != nil {
			return err
		}
		review = ApprovalReview{Approval: p.Approval}
		approvable := p.checkApprovable(tx.Now()) == nil
		stopped := p.Status == ApprovalPending || p.Status == ApprovalVoided
		switch {
		case approvable:
			review.Flow, _ = s.approvalFlow(tx, b, p)
			review.Hold = s.standing(tx, review.Flow).Hold
		case stopped && tx.Now().Before(p.session.CoolingUntil):
			review.CoolingUntil = p.session.CoolingUntil
		}
		return nil
	})
	if err == nil && review.Flow != nil {
		review.CodeAt = s.CodeDelay(ctx, review.Flow)
	}
	return review, err
}

// DeclineApproval needs no factor. It also takes back an approval that the app has not redeemed.
func (s *Service) DeclineApproval(ctx context.Context, b *Browser, session *Session, id string) (*Approval, error) {
	return s.refuseApproval(ctx, session, id, func(tx *db.WriteTx, p *Approval) error {
		if !p.Open() {
			return ErrApprovalEnded
		}
		decline(tx, b, p)
		return nil
	})
}

// ReportApproval is "this wasn't me". Somebody else is then using the person's name in the app,
// so it also ends their other sessions and approvals. It works once, however the approval stands.
func (s *Service) ReportApproval(ctx context.Context, b *Browser, session *Session, id string) (*Approval, error) {
	return s.refuseApproval(ctx, session, id, func(tx *db.WriteTx, p *Approval) error {
		if p.Reported {
			return ErrApprovalEnded
		}
		if p.Open() {
			decline(tx, b, p)
		}
		p.Reported = true
		p.Save(tx, b.Origin, events.ApprovalReported)
		account.VoidApprovals(tx, p.AccountID)
		endSession(tx, b, session, "")
		return nil
	})
}

func decline(tx *db.WriteTx, b *Browser, p *Approval) {
	p.Status = ApprovalDeclined
	p.Factor = ""
	p.Answered = tx.Now()
	p.Save(tx, b.Origin, events.ApprovalDeclined)
}

// refuseApproval runs what can only help the owner, and so is allowed in the account's cooling-off.
func (s *Service) refuseApproval(
	ctx context.Context, session *Session, id string, refuse func(*db.WriteTx, *Approval) error,
) (*Approval, error) {
	var p sessionsApproval
	err := s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, _ *account.Account) (err error) {
		p, err = s.loadApproval(tx, session.ID, id)
		if err != nil {
			return err
		}
		return refuse(tx, p.Approval)
	})
	return p.Approval, err
}
