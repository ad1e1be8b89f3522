package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/auth/internal/signing"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
	"holdfast/internal/send"
	"holdfast/limits"
)

// RotateSigningKey makes a new key sign at once, and returns its id. With withdraw,
// older keys are deleted instead of staying published while their tokens live.
func (s *Service) RotateSigningKey(ctx context.Context, by Actor, reason string, withdraw bool) (string, error) {
	if err := by.need(Server); err != nil {
		return "", err
	}
	next, err := signing.Generate(s.accounts.Keys)
	if err != nil {
		return "", err
	}
	err = s.administer(ctx, by, Server, reason, func(tx *db.WriteTx, from account.Origin) error {
		if withdraw {
			signing.WithdrawAll(tx)
		}
		next.Publish(tx, tx.Now())
		from.Record(tx, events.SigningKeyRotated, "", "")
		return nil
	})
	if err != nil {
		return "", err
	}
	return next.ID, nil
}

// ChargeTest counts an operator's test, and pays for as many copies of a text. The caller
// sends it, so as to hear the gateway's answer.
func (s *Service) ChargeTest(
	ctx context.Context, by Actor, channel send.Channel, typed string, copies int,
) (destination string, err error) {
	if err := by.need(Server); err != nil {
		return "", err
	}
	to, err := s.testContact(channel, typed)
	if err != nil {
		return "", err
	}
	if !s.accounts.Reachable(to) {
		return "", fmt.Errorf("%w: see sms.countries", account.ErrNotTextable)
	}
	texts := 0
	if channel == send.SMS {
		texts = copies
	}
	err = s.accounts.Limits.ChargeTest(ctx, limits.Identifier(to.Value), texts)
	if refusal, refused := errors.AsType[*limits.Refusal](err); refused {
		wait := refusal.Until.Sub(s.accounts.DB.Now()).Round(time.Second)
		message := fmt.Sprintf("a test has just gone there: try again in %s", wait)
		return "", problem.New(http.StatusTooManyRequests, "test_too_soon", message)
	}
	return to.Destination(), err
}

func (s *Service) testContact(channel send.Channel, typed string) (account.Credential, error) {
	if channel == send.SMS {
		phone, err := s.accounts.Limits.ParseVouchedPhone(typed)
		return account.ContactOf(phone.ID), err
	}
	address, err := s.accounts.Limits.ParseMailbox(typed)
	return account.EmailOf(address), err
}
