package auth

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// The factor for an approval is asked for by a flow, like any other. But that flow's token is
// worked out from the approval and the session, and never leaves the server. So the browser's own
// flow is left alone, and no page but the approval's can reach this one.

// FlowApproval is the approval that a flow is for, with what its text message quotes.
type FlowApproval struct{ ID, KeyID, Text string }

// approvalFlow returns the flow in which a browser answers an approval, and a copy of the browser
// that holds its token. A flow that is not stored yet has no sealed form.
func (s *Service) approvalFlow(tx db.ReadTx, b *Browser, p sessionsApproval) (*Flow, *Browser) {
	v := s.signedInVisitor(tx, b, p.AccountID)
	approver := *b
	approver.Flow = s.keys.Hash("approval flow", p.ID, p.session.ID, v.Browser)
	f, err := s.flow(tx, &approver, StepVerify)
	if err == nil {
		return f, &approver
	}
	f = &Flow{
		Purpose:   Approving,
		AccountID: p.AccountID,
		SessionID: p.session.ID,
		Visitor:   v,
		Approval:  FlowApproval{ID: p.ID, KeyID: p.KeyID, Text: p.Text},
		id:        s.flowID(approver.Flow),
		expires:   p.Due,
	}
	s.offer(tx, f, p.account, s.accounts.FactorsFor(p.account, p.ApprovalRequest))
	return f, &approver
}

// approver is a browser in the middle of an approval.
type approver struct {
	*Browser
	approval *Approval
	flow     *Flow
}

func (s *Service) findApprover(tx db.ReadTx, b *Browser, session *Session, id string) (approver, error) {
	p, err := s.loadApprovable(tx, session.ID, id)
	if err != nil {
		return approver{}, err
	}
	f, withToken := s.approvalFlow(tx, b, p)
	return approver{Browser: withToken, approval: p.Approval, flow: f}, nil
}

// beginApproving checks that the session may approve, and stores its flow if this is the first step.
func (s *Service) beginApproving(
	ctx context.Context, b *Browser, session *Session, id string,
) (by approver, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		by, err = s.findApprover(tx, b, session, id)
		return err
	})
	if err != nil || by.flow.sealed != nil {
		return by, err
	}
	err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		by, err = s.findApprover(tx, b, session, id)
		if err == nil && by.flow.sealed == nil {
			s.beginUntil(tx, by.Browser, by.flow, by.Flow, by.approval.Due)
		}
		return err
	})
	return by, err
}

// ChooseApprovalFactor is Choose, for an approval.
func (s *Service) ChooseApprovalFactor(
	ctx context.Context, b *Browser, session *Session, id string, factor limits.Factor,
) error {
	by, err := s.beginApproving(ctx, b, session, id)
	if err != nil {
		return err
	}
	_, err = s.Choose(ctx, by.Browser, factor)
	return err
}

// TextApprovalCode is Resend, for an approval.
func (s *Service) TextApprovalCode(ctx context.Context, b *Browser, session *Session, id string) error {
	by, err := s.beginApproving(ctx, b, session, id)
	if err != nil {
		return err
	}
	_, err = s.Resend(ctx, by.Browser)
	return err
}

// quoteApproval makes a code's message say what the code approves, and charges it to the app's key.
func (s *Service) quoteApproval(tx *db.WriteTx, m *outbox.Message, p FlowApproval) error {
	if err := s.limits.ChargeKeyText(tx, p.KeyID); err != nil {
		return ErrNoTexts // the person has not asked too often, and has other ways
	}
	m.Kind = "approval"
	m.Vars["text"] = p.Text
	return nil
}

// ApprovalDelivery says what became of the text of an approval's flow.
func (s *Service) ApprovalDelivery(ctx context.Context, b *Browser, f *Flow) (Delivery, error) {
	if !f.FollowsText() {
		return Delivery{}, nil
	}
	return s.Delivery(ctx, b, s.deliveryTicket(s.db.Now(), f.SMS.Message))
}

// ApproveWithCode returns the approval if the code has approved it.
func (s *Service) ApproveWithCode(
	ctx context.Context, b *Browser, session *Session, id string, form CodeForm,
) (*Approval, error) {
	by, err := s.beginApproving(ctx, b, session, id)
	if err != nil {
		return nil, err
	}
	_, err = s.Verify(ctx, by.Browser, form)
	return by.approval, err
}

// approvalChallenge is random bytes, followed by a hash of those, the approval's id and its text.
// So what the passkey signs fits no other text.
func approvalChallenge(p *Approval) []byte {
	const randomBytes = 16
	random := secret.Bytes(randomBytes)
	sum := sha256.Sum256(slices.Concat(random, []byte(p.ID), []byte(p.Text)))
	return slices.Concat(random, sum[:])
}

// PromptApprovalPasskey begins approving with a passkey.
func (s *Service) PromptApprovalPasskey(
	ctx context.Context, b *Browser, session *Session, id string,
) (Ceremony, error) {
	var by approver
	var allowed []protocol.CredentialDescriptor
	err := s.db.Read(ctx, func(tx db.ReadTx) (err error) {
		by, err = s.findApprover(tx, b, session, id)
		if err != nil {
			return err
		}
		if !by.flow.offers(limits.Passkey) {
			return ErrNotOffered
		}
		passkeys := s.candidates(tx, by.flow, Passkey)
		allowed = s.passkeyUser(tx, passkeys.accountID, passkeys.credentials).descriptors()
		return nil
	})
	if err != nil {
		return Ceremony{}, err
	}
	options, state, err := s.webauthn.BeginDiscoverableLogin(
		webauthn.WithUserVerification(protocol.VerificationPreferred),
		webauthn.WithChallenge(approvalChallenge(by.approval)),
	)
	if err != nil {
		return Ceremony{}, err
	}
	options.Response.AllowedCredentials = allowed
	return s.ceremony(b, flowCeremony(by.Browser), options, state), nil
}

// ApproveWithPasskey finishes PromptApprovalPasskey.
func (s *Service) ApproveWithPasskey(
	ctx context.Context, b *Browser, session *Session, id string, form PasskeyForm,
) (*Approval, error) {
	by, err := s.beginApproving(ctx, b, session, id)
	if err != nil {
		return nil, err
	}
	_, err = s.VerifyPasskey(ctx, by.Browser, form)
	return by.approval, err
}

func (s *Service) finishApproving(tx *db.WriteTx, b *Browser, f *Flow, _ *account.Account, factor Credential) error {
	p, err := s.loadApprovable(tx, f.SessionID, f.Approval.ID)
	if err != nil {
		return err
	}
	p.Status = ApprovalApproved
	p.Factor = factor.Kind.Factor()
	p.Answered = tx.Now()
	p.Due = tx.Now().Add(s.policy.ApprovalLife)
	p.Save(tx, b.Origin, events.ApprovalApproved)
	s.limits.Approved(tx, f.Visitor, f.id)
	s.finish(tx, b, f)
	return nil
}
