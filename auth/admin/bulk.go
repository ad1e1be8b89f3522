package admin

import (
	"context"
	"iter"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// What is done to every account is done to administrators' too, and so needs Administrators.

// accountsPerBatch keeps few accounts in memory, and lets other writes pass between.
const accountsPerBatch = 100

// everyone yields the accounts in order of username, a batch at a time.
func (s *Service) everyone(ctx context.Context) iter.Seq2[[]*account.Account, error] {
	return func(yield func([]*account.Account, error) bool) {
		after := ""
		for {
			batch, err := s.accountsAfter(ctx, after)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(batch) == 0 {
				return
			}
			more := yield(batch, nil)
			if !more {
				return
			}
			after = batch[len(batch)-1].Username
		}
	}
}

func (s *Service) accountsAfter(ctx context.Context, username string) (batch []*account.Account, err error) {
	const query = "SELECT id FROM accounts WHERE username > $1 ORDER BY username LIMIT $2"
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		for _, id := range db.Column[string](tx, query, username, accountsPerBatch) {
			if a, found := account.Load(tx, id); found {
				batch = append(batch, a)
			}
		}
		return ctx.Err()
	})
	return batch, err
}

// Invitee is an account that was invited.
type Invitee struct {
	Username string `json:"username"`
	Email    string `json:"email,omitempty"`
	Phone    string `json:"phone,omitempty"`
	Link     string `json:"link,omitempty"` // for the administrator to pass on; empty if it was sent
}

// InviteAll invites every account that cannot sign in yet, and calls invited for each.
// With send, the link goes to the account's email address or else its phone, unless
// the limit on links says that it has just had one.
func (s *Service) InviteAll(ctx context.Context, by Actor, send bool, invited func(Invitee) error) error {
	if err := by.need(Server, Administrators); err != nil {
		return err
	}
	for batch, err := range s.everyone(ctx) {
		if err != nil {
			return err
		}
		invitees, err := s.inviteBatch(ctx, by, batch, send)
		if err != nil {
			return err
		}
		for _, invitee := range invitees {
			if err := invited(invitee); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) inviteBatch(
	ctx context.Context, by Actor, batch []*account.Account, send bool,
) (invitees []Invitee, err error) {
	err = s.administer(ctx, by, Server, "invite all", func(tx *db.WriteTx, from account.Origin) error {
		for _, a := range batch {
			if !s.accounts.NeedsSetUp(a) {
				continue
			}
			invitee, invited := s.inviteOne(tx, from, a.ID, send)
			if invited {
				invitees = append(invitees, invitee)
			}
		}
		return nil
	})
	return invitees, err
}

// inviteOne loads the account again, since it may have changed after its batch was read.
func (s *Service) inviteOne(tx *db.WriteTx, from account.Origin, id string, send bool) (invitee Invitee, invited bool) {
	a, found := account.Load(tx, id)
	if !found || a.Disabled || !s.accounts.NeedsSetUp(a) {
		return Invitee{}, false
	}
	var to []account.Credential
	if send {
		to = s.emailOrElsePhone(a)
	}
	if len(to) > 0 {
		due := s.accounts.Limits.MayResendInvitation(tx, a.ID)
		if !due {
			return Invitee{}, false
		}
	}
	link := s.accounts.Invite(tx, account.Origin{}, a, to)
	from.Record(tx, events.Invited, a.ID, "")
	invitee = Invitee{Username: a.Username, Email: a.Email(), Phone: string(a.Phone())}
	if len(to) == 0 {
		invitee.Link = link
	}
	return invitee, true
}

func (s *Service) emailOrElsePhone(a *account.Account) []account.Credential {
	byEmail := s.accounts.Contacts(a, func(c account.Credential) bool {
		return c.Kind == account.Email && c.TakesLinks()
	})
	if len(byEmail) > 0 {
		return byEmail
	}
	return s.accounts.Contacts(a, account.Credential.TakesLinks)
}

// SignOutAll is SignOutUser for every account.
func (s *Service) SignOutAll(ctx context.Context, by Actor, reason string) error {
	if err := by.need(Server, Administrators); err != nil {
		return err
	}
	for batch, err := range s.everyone(ctx) {
		if err != nil {
			return err
		}
		err = s.administer(ctx, by, Server, reason, func(tx *db.WriteTx, from account.Origin) error {
			for _, a := range batch {
				account.SignOutEverywhere(tx, a.ID)
				from.Record(tx, events.SignedOut, a.ID, "")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
