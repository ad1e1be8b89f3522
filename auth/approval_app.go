package auth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"holdfast/auth/apikey"
	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
	"holdfast/limits"
)

// This file has an app's side of an approval: asking, reading and redeeming. Asking sends nothing,
// so a key cannot pester anyone, or spend what they need for signing in.

// Problems with what an app asks.
var (
	ErrApprovalReference = problem.Invalid(problem.NoField, "bad_reference",
		"reference must be one line of at most 200 characters")
	ErrApprovalReturn = problem.Invalid(problem.NoField, "bad_return_url",
		"return_url must be a whole https address, or http on localhost, of at most 2000 characters")
	ErrApprovalFactors = problem.Invalid(problem.NoField, "bad_factors", "factors may list passkey, totp and sms")

	ErrNoApprover    = problem.New(http.StatusNotFound, "unknown_user", "no user has that id")
	ErrStaffApprover = problem.New(http.StatusForbidden, "console_user",
		"a key cannot ask this of someone who may use the console")
	ErrFrozen           = problem.New(http.StatusForbidden, "account_frozen", "the account is frozen")
	ErrNoApprovalFactor = problem.Conflict("no_such_factor", "the user has none of the factors that could approve this")
)

// Problems with reading or redeeming.
var (
	ErrUnknownApproval = problem.New(http.StatusNotFound, "no_such_approval", "this key has no approval with that id")
	ErrOtherText       = problem.Conflict("other_text", "that is not the text that the user was asked to approve")
	ErrRedeemed        = problem.Conflict("already_redeemed", "the approval has been redeemed")
	ErrNotApproved     = problem.Conflict("not_approved", "it is not approved")
)

const (
	longestAccountID = 100
	longestReference = 200
	longestReturnURL = 2000
)

// approvalFactors leaves out recovery codes, which are for getting back in.
var approvalFactors = []limits.Factor{limits.Passkey, limits.TOTP, limits.SMS}

// ApprovalForm is what an app asks a person to approve.
type ApprovalForm struct {
	AccountID string
	Text      string
	Reference string
	ReturnURL string
	Factors   []limits.Factor // if empty, any will do
}

func (form ApprovalForm) check() error {
	isUnknown := func(f limits.Factor) bool { return !slices.Contains(approvalFactors, f) }
	switch {
	case !account.IsLine(form.AccountID, longestAccountID):
		return ErrNoApprover
	case !account.IsLine(form.Reference, longestReference):
		return ErrApprovalReference
	case form.ReturnURL != "" && !isWebAddress(form.ReturnURL):
		return ErrApprovalReturn
	case slices.ContainsFunc(form.Factors, isUnknown):
		return ErrApprovalFactors
	}
	return CheckAppText(form.Text)
}

func (form ApprovalForm) request(app string) account.ApprovalRequest {
	factors := approvalFactors
	if len(form.Factors) > 0 {
		factors = slices.Compact(slices.Sorted(slices.Values(form.Factors)))
	}
	return account.ApprovalRequest{
		App: app, Text: form.Text, Reference: form.Reference, ReturnURL: form.ReturnURL, Factors: factors,
	}
}

// isWebAddress accepts only what every browser reads as Go does.
func isWebAddress(text string) bool {
	mayBeRespelt := func(r rune) bool { return r <= ' ' || r == '\\' || r > '~' }
	if len(text) > longestReturnURL || strings.ContainsFunc(text, mayBeRespelt) {
		return false
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return false
	}
	return address.Scheme == "https" || address.Scheme == "http" && apps.IsLoopback(address.Hostname())
}

// AskApproval stores a pending approval, which belongs to the key.
func (s *Service) AskApproval(ctx context.Context, by apikey.Caller, form ApprovalForm) (*Approval, error) {
	if err := by.Need(apikey.Approvals); err != nil {
		return nil, err
	}
	if err := form.check(); err != nil {
		return nil, err
	}
	request := form.request(by.Name)
	return s.writeApproval(ctx, by, func(tx *db.WriteTx) (*Approval, error) {
		a, err := approvingAccount(tx, form.AccountID)
		if err != nil {
			return nil, err
		}
		if until := account.EveryBrowserCoolsUntil(tx, a.ID); !until.IsZero() {
			return nil, endingAt(ErrBrowserCooling, until)
		}
		if len(s.accounts.FactorsFor(a, request)) == 0 {
			return nil, ErrNoApprovalFactor
		}
		if err := s.limits.ChargeApproval(tx, by.ID, a.ID); err != nil {
			return nil, err
		}
		return s.accounts.AddApproval(tx, account.ByKey(by.Key, ""), a, by.ID, request), nil
	})
}

// writeApproval runs one of a key's writes, once for each idempotency key.
func (s *Service) writeApproval(
	ctx context.Context, by apikey.Caller, write func(*db.WriteTx) (*Approval, error),
) (*Approval, error) {
	return apikey.Once(ctx, by, func(remember apikey.Remember[*Approval]) (p *Approval, err error) {
		err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) (err error) {
			if err := by.Recheck(tx); err != nil {
				return err
			}
			p, err = write(tx)
			if err != nil {
				return err
			}
			remember(tx, p.AccountID, p)
			return nil
		})
		return p, err
	})
}

// approvingAccount loads an account, if an app may rely on its approvals now.
func approvingAccount(tx db.ReadTx, id string) (*account.Account, error) {
	a, found := account.Load(tx, id)
	switch {
	case !found:
		return nil, ErrNoApprover
	case a.Staff():
		return nil, ErrStaffApprover
	case a.Disabled:
		return nil, ErrDisabled
	case a.Frozen():
		return nil, ErrFrozen
	}
	if err := account.Approve.CheckCoolingOff(a, tx.Now()); err != nil {
		return nil, endingAt(err, a.CoolingUntil)
	}
	return a, nil
}

func endingAt(coolingOff error, until time.Time) error {
	return fmt.Errorf("%w: it ends at %s", coolingOff, until.UTC().Format(time.RFC3339))
}

// keysApproval answers for another key's approval as for one that does not exist.
func (s *Service) keysApproval(tx db.ReadTx, by apikey.Caller, id string) (*Approval, error) {
	p, found := s.accounts.LoadApproval(tx, id)
	if !found || p.KeyID != by.ID {
		return nil, ErrUnknownApproval
	}
	return p, nil
}

// Approval returns one of a key's approvals.
func (s *Service) Approval(ctx context.Context, by apikey.Caller, id string) (p *Approval, err error) {
	if err := by.Need(apikey.Approvals); err != nil {
		return nil, err
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		p, err = s.keysApproval(tx, by, id)
		return err
	})
	return p, err
}

// RedeemApproval uses an approval up, given the very text that was approved. A refusal changes nothing.
func (s *Service) RedeemApproval(ctx context.Context, by apikey.Caller, id, text string) (*Approval, error) {
	if err := by.Need(apikey.Approvals); err != nil {
		return nil, err
	}
	return s.writeApproval(ctx, by, func(tx *db.WriteTx) (*Approval, error) {
		p, err := s.keysApproval(tx, by, id)
		if err != nil {
			return nil, err
		}
		if err := checkRedeemable(tx, p, text); err != nil {
			return nil, err
		}
		p.Status = account.ApprovalRedeemed
		p.Redeemed = tx.Now()
		p.Save(tx, account.ByKey(by.Key, ""), events.ApprovalRedeemed)
		return p, nil
	})
}

func checkRedeemable(tx db.ReadTx, p *Approval, text string) error {
	if text != p.Text {
		return ErrOtherText
	}
	if p.Status == account.ApprovalRedeemed {
		return ErrRedeemed
	}
	if _, err := approvingAccount(tx, p.AccountID); err != nil {
		return err
	}
	if p.Status != ApprovalApproved {
		return fmt.Errorf("%w: its status is %s", ErrNotApproved, p.Status)
	}
	return nil
}
