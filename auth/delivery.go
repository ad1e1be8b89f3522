package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

const (
	budgetAlertPercent = 80
	// A budget stays spent for hours, and an alert by text spends more of it.
	budgetAlertEvery = 12 * time.Hour
)

// watchDelivery alerts administrators to a nearly spent budget and to failing delivery.
func (s *Service) watchDelivery(tx *db.WriteTx) {
	b := s.limits.Budget(tx)
	if b.Sent > 0 && (b.Sent*100 >= b.Limit*budgetAlertPercent || !s.policy.Affords(b, limits.StrangersShare)) &&
		s.limits.MayAlert(tx, "budget spent", budgetAlertEvery) {
		s.alert(tx, "budget", fmt.Sprintf("%d / %d", b.Sent, b.Limit), "/admin")
	}
	// The alert goes by the other channel where it can.
	switch failing := outbox.Failing(tx); {
	case failing[send.SMS] != "":
		s.alert(tx, "delivery", failing[send.SMS], "/admin")
	case failing[send.Email] != "":
		s.alertBy(tx, []Kind{Phone, Email}, "delivery", failing[send.Email], "/admin")
	}
}

// ChargeTest counts an operator's test, and pays for as many copies of a text. The caller
// sends it, so as to hear the gateway's answer.
func (s *Service) ChargeTest(ctx context.Context, channel send.Channel, typed string, copies int) (limits.Identifier, error) {
	parse := s.limits.ParseEmail
	if channel == send.SMS {
		parse = s.limits.ParsePhone
	}
	to, err := parse(typed)
	if err != nil {
		return "", err
	}
	if !s.reachable(contactOf(to)) {
		return "", fmt.Errorf("%w: see sms.countries", ErrNotTextable)
	}
	// Tests have a count of their own, so they delay nobody's sign-in.
	v := limits.Visitor{Lane: limits.Known, Browser: "test " + string(to)}
	err = s.limits.TrySend(ctx, v, to, func(tx *db.WriteTx, try *limits.Send) error {
		_, err := try.Charge(tx, "test")
		for range copies {
			if err == nil && channel == send.SMS && !s.limits.PayForText(tx, limits.OwnersShare) {
				err = errors.New("the day's texts are spent: wait, or raise sms.daily_limit")
			}
		}
		return err
	})
	if refusal, ok := errors.AsType[*limits.Refusal](err); ok {
		err = fmt.Errorf("a test has just gone there: try again in %s", refusal.Until.Sub(s.db.Now()).Round(time.Second))
	}
	return to, err
}
