package account

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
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
var ErrLanguages = problem.Invalid(problem.NoField, "too_many_languages",
	"the language has been changed too often lately")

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
func (a *Account) languageFor(kind string, from Origin, now time.Time) string {
	switch kind {
	case "code", "confirm":
		return cmp.Or(a.Language, from.Language)
	case "alert": // it quotes the console
		return defaultLanguage
	}
	return strings.Join(a.languages(now), " ")
}

// LanguageOf reads a row whether or not there is an account, so that its time tells nothing.
func LanguageOf(tx db.ReadTx, accountID string) string {
	var id, language string
	tx.Row("SELECT id, language FROM accounts WHERE id >= $1 ORDER BY id LIMIT 1", accountID).Scan(&id, &language)
	if id != accountID {
		return ""
	}
	return language
}

func (s *Store) switchLanguage(tx db.ReadTx, a *Account, language string) {
	former := slices.DeleteFunc(a.languages(tx.Now()), func(l string) bool { return l == language })
	a.Language = language
	a.formerLanguages = strings.Join(former, " ")
	a.formerUntil = tx.Now().Add(s.Policy.UndoLife)
}

// forgetFormerLanguages erases those that notices no longer carry. It takes no locks, so it
// tests each row again as it changes it.
func forgetFormerLanguages(tx *db.WriteTx) {
	tx.Exec(`UPDATE accounts SET former_languages = '', former_until = 0
		WHERE id IN (SELECT id FROM accounts WHERE former_until > 0 AND former_until <= $1 LIMIT $2)
		AND former_until <= $1`,
		tx.TrustedNow(), sweepBatch)
}

// AdoptLanguage gives an account with no language that of the browser signing in.
func (s *Store) AdoptLanguage(tx *db.WriteTx, from Origin, a *Account) {
	if a.Language != "" || from.Language == "" {
		return
	}
	if a.settingUp(tx.Now()) { // whoever set it up is its owner
		a.Language = from.Language
	} else {
		s.switchLanguage(tx, a, from.Language)
	}
	a.Save(tx)
}

// restoreLanguage is a freeze's part: the owner comes back to pages that they can read.
func (s *Store) restoreLanguage(tx db.ReadTx, a *Account) {
	languages := a.languages(tx.Now())
	if len(languages) > 1 {
		s.switchLanguage(tx, a, languages[0])
		a.formerLanguages = strings.Join(languages[1:], " ")
	}
}

// SetLanguage sets the language of an account's pages and messages.
func (s *Store) SetLanguage(tx *db.WriteTx, from Origin, a *Account, language string) error {
	if language == a.Language {
		return nil
	}
	recent := a.languages(tx.Now())
	isNew := !slices.Contains(recent, language)
	if isNew && len(recent) > maxFormerLanguages {
		return ErrLanguages
	}
	s.switchLanguage(tx, a, language)
	a.Save(tx)
	from.Record(tx, events.Changed, a.ID, "language")
	if isNew { // so going back and forth sends nothing more
		s.TellEveryContact(tx, from, a, News{Kind: "language"})
	}
	return nil
}
