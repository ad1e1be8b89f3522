package admin

import (
	"context"
	"encoding/base64"
	"time"
)

// keptLife is how long a page's address can bring something back.
const keptLife = 30 * time.Minute

type kept struct {
	Value any
	Until time.Time
}

// Keep seals a value that a page must not lose to a reload or a sign-in, so that the page's address
// can carry it. It opens only for the same purpose and in the same session, and not for long.
func (s *Service) Keep(_ context.Context, by Actor, purpose string, value any) (sealed string, err error) {
	if !by.May(Read) || by.session == nil {
		return "", ErrForbidden
	}
	content := kept{Value: value, Until: s.accounts.DB.Now().Add(keptLife)}
	return base64.RawURLEncoding.EncodeToString(s.accounts.Keys.SealJSON(keptLabel(by, purpose), content)), nil
}

// Recall opens what Keep sealed, or returns ErrNotKept.
func (s *Service) Recall(_ context.Context, by Actor, purpose, sealed string, into any) error {
	if !by.May(Read) || by.session == nil {
		return ErrForbidden
	}
	raw, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return ErrNotKept
	}
	content := kept{Value: into}
	err = s.accounts.Keys.OpenJSON(keptLabel(by, purpose), raw, &content)
	if err != nil || !s.accounts.DB.Now().Before(content.Until) {
		return ErrNotKept
	}
	return nil
}

func keptLabel(by Actor, purpose string) string { return "kept " + by.session.ID + " " + purpose }
