package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const (
	demoPassword   = "three sample words"
	demoAccountAge = 30 * 24 * time.Hour
)

var demoAccounts = []admin.NewUser{
	{Username: "admin", Name: "Administrator", Email: "admin@example.com", Admin: true},
	{Username: "owner", Name: "Signs in by text", Email: "owner@example.com", Phone: "+12025550119"},
	{Username: "target", Name: "Under attack now", Email: "target@example.com", Phone: "+12025550120"},
	{Username: "payer", Name: "Pays with the wallet", Email: "payer@example.com", Phone: "+12025550121"},
}

// playHistory makes the sample accounts, and plays a week of sign-ins and attacks up to now.
func (d *demo) playHistory(ctx context.Context, now time.Time) error {
	defer d.setClock(time.Time{})
	for _, u := range demoAccounts {
		u.Password = demoPassword
		if u.Username != "owner" {
			u.TOTP = secret.NewToken()[:24]
			d.totpSecret[u.Username] = u.TOTP
		}
		if _, err := d.admin.AddUser(ctx, admin.Command("demo"), u, false); err != nil {
			return err
		}
	}
	for i, hoursAgo := range []int{160, 139, 118, 97, 70, 52, 45, 21, 14, 9, 5, 2} {
		d.setClock(now.Add(-time.Duration(hoursAgo) * time.Hour))
		// One to three scanners at a time, from four sets of addresses that take turns.
		scanners := i%3 + 1
		firstHost := i % 4 * 3
		for scanner := range scanners {
			d.guessLinks(ctx, demoBrowser("203.0.113", firstHost+scanner))
		}
		if i%3 == 0 {
			d.guessCodes(ctx, demoBrowser("198.51.100", i), "target")
		}
		signInErr := d.signInByText(ctx, demoBrowser("192.0.2", 1))
		flushErr := d.outbox.Flush(ctx)
		if err := errors.Join(signInErr, flushErr); err != nil {
			return fmt.Errorf("playing the demo's history: %w", err)
		}
	}
	d.setClock(now.Add(-6 * time.Minute))
	d.guessCodes(ctx, demoBrowser("198.51.100", 40), "target")
	return d.outbox.Flush(ctx)
}

func demoBrowser(network string, host int) *auth.Browser {
	source := netip.MustParseAddr(fmt.Sprintf("%s.%d", network, host+1))
	return &auth.Browser{Origin: auth.Origin{Source: source}}
}

func (d *demo) signInByText(ctx context.Context, b *auth.Browser) error {
	f, err := d.auth.SignInWithPassword(ctx, b, auth.PasswordForm{Identifier: "owner", Password: demoPassword})
	flushErr := d.outbox.Flush(ctx)
	if err != nil || flushErr != nil {
		return errors.Join(err, flushErr)
	}
	_, err = d.auth.Verify(ctx, b, auth.CodeForm{Factor: limits.SMS, Code: f.SMS.Code})
	return err
}

// guessCodes is an intruder with the password, who waits out each pause and stops at a hold.
func (d *demo) guessCodes(ctx context.Context, b *auth.Browser, username string) {
	_, _ = d.auth.SignInWithPassword(ctx, b, auth.PasswordForm{Identifier: username, Password: demoPassword})
	for range 4 * d.settings.Limits.ShortHoldAfter {
		_, _ = d.auth.Choose(ctx, b, limits.TOTP)
		_, err := d.auth.Verify(ctx, b, auth.CodeForm{Factor: limits.TOTP, Code: "000000", Next: "000000"})
		wrong, counted := errors.AsType[*limits.Wrong](err)
		if !counted || wrong.Next.Held {
			return
		}
		if wrong.Next.Until.After(d.DB.Now()) {
			d.setClock(wrong.Next.Until)
		}
	}
}

// guessLinks is a scanner that tries invented links until its address is held.
func (d *demo) guessLinks(ctx context.Context, b *auth.Browser) {
	for range d.settings.Limits.SourceFailures + 1 {
		_, _, _ = d.auth.UseLink(ctx, b, secret.NewToken())
	}
}
