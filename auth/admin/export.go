package admin

import (
	"context"
	"iter"

	"holdfast/auth/internal/account"
	"holdfast/auth/internal/authenticator"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

// ExportUsers yields every account in the form that an import takes, secrets included.
// Importing it must not let anyone in who is kept out here, so a frozen account comes
// out as disabled, and a factor that is switched off is left out, with a note.
func (s *Service) ExportUsers(ctx context.Context, by Actor) iter.Seq2[userfile.Record, error] {
	return func(yield func(userfile.Record, error) bool) {
		if err := s.beginExport(ctx, by); err != nil {
			yield(userfile.Record{}, err)
			return
		}
		for batch, err := range s.everyone(ctx) {
			if err != nil {
				yield(userfile.Record{}, err)
				return
			}
			for _, a := range batch {
				more := yield(s.recordOf(a))
				if !more {
					return
				}
			}
		}
	}
}

// beginExport logs the export before any secret leaves. Administrators' secrets are among them.
func (s *Service) beginExport(ctx context.Context, by Actor) error {
	if err := by.need(Server, Administrators); err != nil {
		return err
	}
	return s.administer(ctx, by, Server, "export", func(tx *db.WriteTx, _ account.Origin) error {
		events.Record(tx, events.Event{Kind: events.UsersExported, Actor: by.name})
		return nil
	})
}

func (s *Service) recordOf(a *account.Account) (userfile.Record, error) {
	user := userfile.Record{
		Username:     a.Username,
		Name:         a.Name,
		PasswordHash: a.PasswordHash,
		Groups:       a.Groups,
		Admin:        a.Admin,
		Disabled:     a.Disabled || a.Frozen(),
	}
	if a.Support {
		user.Notes = append(user.Notes, "the support role was left out")
	}
	if a.Frozen() {
		user.Notes = append(user.Notes, "a frozen account was written as disabled")
	}
	for _, c := range a.Where(account.Credential.Live) {
		switch {
		case c.Kind == account.RecoveryCodes:
		case c.Kind == account.Passkey:
			user.Notes = append(user.Notes, "a passkey was left out")
		case c.Standing() != account.Active:
			user.Notes = append(user.Notes, "a contact or factor that is switched off or suspended was left out")
		case c.Kind == account.Email:
			user.Email = c.Destination()
		case c.Kind == account.Phone:
			user.Phone = c.Value
		case c.Kind == account.TOTP:
			k, err := authenticator.Open(s.accounts.Keys, a.ID, c.Secret)
			if err != nil {
				return user, err
			}
			user.TOTP = userfile.SpellTOTP(a.Username, k.Secret, k.Algorithm.String(), k.Digits.Length(), int(k.Period))
		}
	}
	return user, nil
}
