package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// VerificationRequest asks for a code to be texted to a number.
type VerificationRequest struct {
	Phone       string
	Address     string // of the person, as the backend saw it
	Text        string // optional, as the rest are
	DeviceToken string
	Language    string
}

// asking is a VerificationRequest that has been read.
type asking struct {
	VerificationRequest
	by         apikey.Caller
	visitor    limits.Visitor
	knownSince time.Time // of its device, if it has one
}

// SendVerification texts a code. Asking again for the same person is a resend.
func (s *Service) SendVerification(ctx context.Context, by apikey.Caller, r VerificationRequest) (Verification, error) {
	if err := by.Need(apikey.Verifications); err != nil {
		return Verification{}, err
	}
	return apikey.Once(ctx, by, func(remember apikey.Remember[Verification]) (told Verification, err error) {
		ask, err := s.readAsking(ctx, by, r)
		if err != nil {
			return told, err
		}
		if err := s.sendCodeWait(ask.visitor, ask.visitor.Typed); err != nil {
			return told, err
		}
		err = s.limits.TrySend(ctx, ask.visitor, ask.visitor.Typed, func(tx *db.WriteTx, send *limits.Send) error {
			v, err := s.queueVerification(tx, send, ask)
			if err != nil {
				return err
			}
			told = v.justTexted()
			remember(tx, "", told)
			return nil
		})
		return told, err
	})
}

func (s *Service) readAsking(ctx context.Context, by apikey.Caller, r VerificationRequest) (asking, error) {
	ask := asking{VerificationRequest: r, by: by}
	if !s.Abilities().SMS {
		return ask, ErrNoGateway
	}
	phone, err := s.limits.ParsePhone(r.Phone)
	if err != nil {
		return ask, err
	}
	if _, textable := s.limits.Textable(phone); !textable {
		return ask, account.ErrNotTextable
	}
	address, err := parseAddress(r.Address)
	if err != nil {
		return ask, err
	}
	if r.Text != "" {
		if err := CheckAppText(r.Text); err != nil {
			return ask, err
		}
	}
	draft := verification{Phone: phone}
	if r.DeviceToken != "" {
		err = s.db.Read(ctx, func(tx db.ReadTx) error {
			draft.Device, ask.knownSince = s.deviceOfToken(tx, by, phone, r.DeviceToken)
			return nil
		})
	}
	ask.visitor = draft.visitor(by, address)
	return ask, err
}

// asker stands in for the cookie that binds a sign-in's code to its browser. So somebody at another
// address gets a code of their own, and cannot use up the tries of the owner's.
func (s *Service) asker(ask asking) string {
	who := cmp.Or(ask.visitor.Browser, ask.visitor.Place())
	return s.keys.Hash("verification asker", string(ask.visitor.Typed), who, ask.Text)
}

// verificationToText returns the asker's verification if it has time for a code, and otherwise a new one.
func (s *Service) verificationToText(tx db.ReadTx, ask asking) (*verification, error) {
	roomUntil := tx.Now().Add(s.policy.CodeLife)
	v, err := s.findVerification(tx, ask.by, "asker = $3 AND expires >= $4", s.asker(ask), roomUntil)
	if !errors.Is(err, ErrNoVerification) {
		return v, err
	}
	return &verification{
		Phone:   ask.visitor.Typed,
		Device:  ask.visitor.Browser,
		id:      secret.NewID(),
		expires: tx.Now().Add(max(s.policy.StepsLife, s.policy.CodeLife)),
	}, nil
}

func (s *Service) queueVerification(tx *db.WriteTx, send *limits.Send, ask asking) (*verification, error) {
	if err := ask.by.Recheck(tx); err != nil {
		return nil, err
	}
	// A text during a hold could only be paid for and refused.
	if err := s.limits.CodeHold(tx, ask.visitor, limits.SMS); err != nil {
		return nil, err
	}
	v, err := s.verificationToText(tx, ask)
	if err != nil {
		return nil, err
	}
	// Anyone can earn a token for a number of their own, so a young one's texts count as a stranger's.
	share := s.policy.ShareOf(ask.visitor.Lane.Share(), ask.knownSince, tx.Now())
	v.SMS.Receipt, err = s.chargeVerification(tx, send, ask, v, share)
	if err != nil {
		return nil, err
	}
	s.refreshVerification(tx, ask.visitor, v)
	v.SMS.Message = s.textVerification(tx, send, ask, v, share)
	v.SMS.Again = s.limits.NextSend(tx, ask.visitor, v.Phone)
	tx.Exec(`INSERT INTO verifications (id, key_id, asker, state, expires) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET state = excluded.state`,
		v.id, ask.by.ID, s.asker(ask), s.sealVerification(v), v.expires)
	recordOfNumber(tx, events.VerificationSent, ask.visitor, "")
	return v, nil
}

func (s *Service) chargeVerification(
	tx *db.WriteTx, send *limits.Send, ask asking, v *verification, share limits.Share,
) (receipt limits.Receipt, err error) {
	if v.SMS.Sent() && outbox.WasRefused(tx, v.SMS.Message) {
		s.limits.Undelivered(tx, v.SMS.Receipt)
	}
	proved := ask.visitor.Lane == limits.Known
	if !proved {
		// An account with this number shares the count of sends, so its owner is told of a hold.
		send.Concerns(account.OwnerOf(tx, v.Phone))
		proved = s.hasVerified(tx, ask.by, v.Phone)
	}
	if proved { // so whoever fills its range cannot keep its owner out
		receipt, err = send.Charge(tx, v.id)
	} else {
		receipt, err = send.ChargeNewNumber(tx, v.id, v.Phone)
	}
	if err != nil {
		return receipt, err
	}
	text := limits.VerificationText{KeyID: ask.by.ID, To: ask.visitor, Share: share}
	receipt.Text, err = s.limits.ChargeVerificationText(tx, text)
	return receipt, err
}

// refreshVerification leaves it with the code to send: the live one, or else a new one.
func (s *Service) refreshVerification(tx db.ReadTx, visitor limits.Visitor, v *verification) {
	digits := shortDigits
	if s.limits.LongCodes(tx, visitor, limits.SMS) {
		digits = longDigits
	}
	outgrown := len(v.SMS.Code) < digits
	if s.policy.Repeats(v.SMS.Challenge, tx.Now()) && !outgrown {
		return
	}
	v.SMS.Challenge = s.policy.NewChallenge(tx.Now())
	v.SMS.OldCode = v.SMS.Code
	v.SMS.Code = newCode(digits)
}

// textVerification queues the code, and returns the message whose delivery the backend is told of.
func (s *Service) textVerification(
	tx *db.WriteTx, send *limits.Send, ask asking, v *verification, share limits.Share,
) (message int64) {
	noAccount := &account.Account{Language: ask.Language}
	m := s.codeMessage(tx, &Browser{}, noAccount, v.Phone, v.SMS, share)
	m.Kind = "verification"
	if ask.Text != "" {
		m.Vars["text"] = ask.Text
	}
	reaches := send.Reaches(tx, v.Phone)
	if reaches {
		return s.accounts.Outbox.Add(tx, m)
	}
	m.To = "" // a pretend text
	s.accounts.Outbox.Add(tx, m)
	return standInMessage(tx, v.Phone)
}
