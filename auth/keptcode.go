package auth

import (
	"context"

	"holdfast/internal/db"
	"holdfast/limits"
)

// Somebody who starts again just after a text, by Cancel or Back, must wait for another. So the
// new flow takes over the code that is on its way, with the time and the tries that it has left.

// stepCancelled is all that Cancel leaves of a flow with such a code. No page and no operation sees it.
const stepCancelled Step = "cancelled"

// Abandon ends whatever is under way in a browser.
func (s *Service) Abandon(ctx context.Context, b *Browser) error {
	_, err := s.inFlow(ctx, b, nil, func(tx *db.WriteTx, f *Flow) error {
		mayHaveCode := f.IsBlind || f.hasLiveText(tx.Now())
		if !mayHaveCode {
			s.finish(tx, b, f)
			return nil
		}
		s.saveFlow(tx, &Flow{
			Purpose:   f.Purpose,
			Step:      stepCancelled,
			AccountID: f.AccountID,
			Visitor:   f.Visitor,
			Phone:     f.Phone,
			NewNumber: f.NewNumber,
			SMS:       f.SMS,
			IsBlind:   f.IsBlind,
			Blind:     f.Blind,
			id:        f.id,
		})
		return nil
	})
	return err
}

// keepCode gives a new flow the code of the browser's last one, if that was for the same
// thing and it is too soon for another text.
func (s *Service) keepCode(tx db.ReadTx, b *Browser, f *Flow) (kept bool) {
	last, err := s.storedFlow(tx, b)
	if err != nil || last.IsBlind || !last.hasLiveText(tx.Now()) {
		return false
	}
	sameNumber := last.Phone == f.Phone && last.NewNumber == f.NewNumber
	sameTask := last.Purpose == f.Purpose && last.AccountID == f.AccountID
	if !sameNumber || !sameTask || !sameVisitor(last.Visitor, f.Visitor) {
		return false
	}
	again := s.limits.NextSend(tx, f.Visitor, f.Phone)
	if !again.Until.After(tx.Now()) {
		f.SMS.OldCode = last.SMS.Code // so that it gets "use the newest text"
		return false
	}
	f.SMS = last.SMS
	f.SMS.Again = again
	return true
}

// beginWithKeptCode stores a new flow whose text was refused, or returns that refusal if there is no code to keep.
func (s *Service) beginWithKeptCode(ctx context.Context, b *Browser, f *Flow, refusal error) error {
	keep := func(tx db.ReadTx) error {
		kept := s.keepCode(tx, b, f)
		if !kept {
			return refusal
		}
		return nil
	}
	if err := s.db.Read(ctx, keep); err != nil { // refusals stay away from the writer
		return err
	}
	return s.limits.Write(ctx, f.Visitor, func(tx *db.WriteTx) error {
		if err := keep(tx); err != nil {
			return err
		}
		s.begin(tx, b, f)
		return nil
	})
}

// sameVisitor lets anyone but a stranger use any of the account's identifiers.
func sameVisitor(a, b limits.Visitor) bool {
	if a.Lane != limits.Stranger {
		a.Typed = b.Typed
	}
	return a == b
}
