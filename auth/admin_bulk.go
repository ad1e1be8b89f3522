package auth

import (
	"context"
	"iter"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

// everyone yields the accounts in order of username, holding only a few in memory.
func (s *Service) everyone(ctx context.Context) iter.Seq2[[]*Account, error] {
	return func(yield func([]*Account, error) bool) {
		for after := ""; ; {
			var page []*Account
			err := s.db.Read(ctx, func(tx db.ReadTx) error {
				for _, id := range db.Column[string](tx, "SELECT id FROM accounts WHERE username > $1 ORDER BY username LIMIT $2", after, sweepBatch) {
					if a, found := s.account(tx, id); found {
						page = append(page, a)
					}
				}
				return ctx.Err()
			})
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 || !yield(page, nil) {
				return
			}
			after = page[len(page)-1].Username
		}
	}
}

// ExportUsers yields every account in the form that an import takes, secrets included.
// Importing it must not let anyone in who is kept out here, so a frozen account comes
// out as disabled, and a factor that is switched off is left out, with a note.
func (s *Service) ExportUsers(ctx context.Context, by Actor) iter.Seq2[userfile.Record, error] {
	return func(yield func(userfile.Record, error) bool) {
		if err := s.administer(ctx, by, "export", func(tx *db.WriteTx, _ string) error {
			events.Record(tx, events.Event{Kind: events.UsersExported, Actor: by.name})
			return nil
		}); err != nil {
			yield(userfile.Record{}, err)
			return
		}
		for page, err := range s.everyone(ctx) {
			if err != nil {
				yield(userfile.Record{}, err)
			}
			for _, a := range page {
				if !yield(s.recordOf(a)) {
					return
				}
			}
		}
	}
}

func (s *Service) recordOf(a *Account) (userfile.Record, error) {
	user := userfile.Record{
		Username: a.Username, Name: a.Name, PasswordHash: a.passwordHash, Groups: a.Groups,
		Admin: a.Admin, Disabled: a.Disabled || a.Frozen(),
	}
	if a.Frozen() {
		user.Notes = append(user.Notes, "a frozen account was written as disabled")
	}
	for _, c := range a.where(Credential.live) {
		switch {
		case c.Kind == RecoveryCodes:
		case c.Kind == Passkey:
			user.Notes = append(user.Notes, "a passkey was left out")
		case c.State != Active:
			user.Notes = append(user.Notes, "a contact or factor that is switched off or suspended was left out")
		case c.Kind == Email:
			user.Email = c.Value
		case c.Kind == Phone:
			user.Phone = c.Value
		case c.Kind == TOTP:
			var k totpKey
			if err := s.keys.OpenJSON("totp "+a.ID, c.secret, &k); err != nil {
				return user, err
			}
			user.TOTP = userfile.SpellTOTP(a.Username, k.Secret, k.Algorithm.String(), k.Digits.Length(), int(k.Period))
		}
	}
	return user, nil
}

// Invitee is an account that was invited.
type Invitee struct {
	Username string `json:"username"`
	Email    string `json:"email,omitempty"`
	Phone    string `json:"phone,omitempty"`
	Link     string `json:"link,omitempty"` // for the administrator to hand over; empty if it was sent
}

// InviteAll invites every account that cannot sign in yet, and calls invited for each.
// With send, the link goes to the account's email address or else its phone, unless
// the limit on links says that it has just had one.
func (s *Service) InviteAll(ctx context.Context, by Actor, send bool, invited func(Invitee) error) error {
	for page, err := range s.everyone(ctx) {
		if err != nil {
			return err
		}
		var done []Invitee
		err = s.administer(ctx, by, "invite all", func(tx *db.WriteTx, reason string) error {
			for _, a := range page {
				if !s.needsSetUp(a) {
					continue
				}
				a, found := s.account(tx, a.ID) // it may have changed since the page was read
				to := s.contacts(a, func(c Credential) bool { return send && c.takesLinks() && c.Kind == Email })
				if len(to) == 0 {
					to = s.contacts(a, func(c Credential) bool { return send && c.takesLinks() })
				}
				if !found || a.Disabled || !s.needsSetUp(a) || len(to) > 0 && !s.limits.MaySendLink(tx, a.ID, true) {
					continue
				}
				invitee := Invitee{Username: a.Username, Email: a.Email(), Phone: string(a.Phone())}
				if link := s.invite(tx, &Client{}, a, to); len(to) == 0 {
					invitee.Link = link
				}
				events.Record(tx, events.Event{Kind: events.Invited, AccountID: a.ID, Actor: by.name, Detail: reason})
				done = append(done, invitee)
			}
			return nil
		})
		for i := 0; i < len(done) && err == nil; i++ {
			err = invited(done[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SignOutAll is SignOutUser for every account, a few at a time so that other writes pass between.
func (s *Service) SignOutAll(ctx context.Context, by Actor, reason string) error {
	for page, err := range s.everyone(ctx) {
		if err != nil {
			return err
		}
		if err := s.administer(ctx, by, reason, func(tx *db.WriteTx, reason string) error {
			for _, a := range page {
				signOutEverywhere(tx, a.ID)
				events.Record(tx, events.Event{Kind: events.SignedOut, AccountID: a.ID, Actor: by.name, Detail: reason})
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
