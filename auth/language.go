package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// An intruder could choose a language that the owner cannot read, and then make
// changes unnoticed. So for as long as a change can be undone, notices also carry
// the languages that the account had before.

const (
	defaultLanguage = "en"
	// maxFormerLanguages keeps a notice short enough to be sent as a text.
	maxFormerLanguages = 2
)

// ErrLanguages refuses a language that would push an earlier one out of notices.
var ErrLanguages = errors.New("the language has been changed too often lately")

// languages lists those that the owner may read, oldest first and the present one last.
func (a *Account) languages(now time.Time) []string {
	var former []string
	if now.Before(a.formerUntil) {
		former = strings.Fields(a.formerLanguages)
	}
	return append(former, cmp.Or(a.Language, defaultLanguage))
}

// languageFor chooses a message's languages, separated by spaces. A visitor's browser
// has a say only in a code or a confirmation, and only until the account has a language.
func (a *Account) languageFor(kind string, c *Client, now time.Time) string {
	switch kind {
	case "code", "confirm":
		return cmp.Or(a.Language, c.Language)
	case "alert": // it quotes the console
		return defaultLanguage
	}
	return strings.Join(a.languages(now), " ")
}

// languageOf reads a row whether or not there is an account, so that its time tells nothing.
func languageOf(tx db.ReadTx, accountID string) string {
	var id, language string
	tx.Row("SELECT id, language FROM accounts WHERE id >= $1 ORDER BY id LIMIT 1", accountID).Scan(&id, &language)
	if id != accountID {
		return ""
	}
	return language
}

func (s *Service) switchLanguage(tx db.ReadTx, a *Account, language string) {
	former := slices.DeleteFunc(a.languages(tx.Now()), func(l string) bool { return l == language })
	a.Language, a.formerLanguages, a.formerUntil = language, strings.Join(former, " "), tx.Now().Add(s.policy.UndoLife)
}

// adoptLanguage gives an account with no language that of the browser signing in.
func (s *Service) adoptLanguage(tx *db.WriteTx, c *Client, a *Account) {
	if a.Language != "" || c.Language == "" {
		return
	}
	if tx.Now().Before(a.setUpUntil) { // whoever set it up is its owner
		a.Language = c.Language
	} else {
		s.switchLanguage(tx, a, c.Language)
	}
	a.save(tx)
}

// restoreLanguage is a freeze's part: the owner comes back to pages that they can read.
func (s *Service) restoreLanguage(tx db.ReadTx, a *Account) {
	if languages := a.languages(tx.Now()); len(languages) > 1 {
		s.switchLanguage(tx, a, languages[0])
		a.formerLanguages = strings.Join(languages[1:], " ")
	}
}

// SetLanguage sets the language of a signed-in person's pages and messages. The
// caller has checked that there is a catalogue for it.
func (s *Service) SetLanguage(ctx context.Context, c *Client, session *Session, language string) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		if language == a.Language {
			return nil
		}
		recent := a.languages(tx.Now())
		isNew := !slices.Contains(recent, language)
		if isNew && len(recent) > maxFormerLanguages {
			return ErrLanguages
		}
		s.switchLanguage(tx, a, language)
		a.save(tx)
		c.record(tx, events.Changed, a.ID, "language")
		if isNew { // so going back and forth sends nothing more
			s.tell(tx, c, a, s.contacts(a, Credential.live), notice{kind: "language"}, false, nil)
		}
		return nil
	})
}
