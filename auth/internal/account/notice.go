package account

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

// Notice is one message about an account. Package messages has each kind's wording.
type Notice struct {
	Kind  string
	Vars  map[string]string
	Link  string
	Life  time.Duration // how long it is worth delivering
	Share limits.Share
	// First puts it ahead of links and invitations in the outbox.
	First bool
	// Urgent lets it spend its share even if the account is young.
	Urgent bool
}

// ShareOf returns the share that pays for a text about an account. Anyone can sign up, so a
// young account's texts count as a stranger's.
func (s *Store) ShareOf(wanted limits.Share, a *Account, now time.Time) limits.Share {
	var signedUp time.Time
	if a.SelfMade {
		signedUp = a.Created
	}
	return s.Policy.ShareOf(wanted, signedUp, now)
}

// Reachable reports whether a message to a contact could be delivered.
func (s *Store) Reachable(contact Credential) bool {
	if contact.Kind == Phone && s.Outbox.Has(send.SMS) {
		return s.Limits.TextableOnAccount(limits.Identifier(contact.Value))
	}
	return contact.Kind == Email && s.Outbox.Has(send.Email)
}

// Contacts returns each reachable destination among the credentials that keep accepts.
func (s *Store) Contacts(a *Account, keep func(Credential) bool) (found []Credential) {
	seen := map[string]bool{}
	for _, c := range a.Where(Credential.IsContact) {
		if keep(c) && !seen[c.Value] && s.Reachable(c) {
			seen[c.Value] = true
			found = append(found, c)
		}
	}
	return found
}

// Message addresses a message of some kind to a contact, in the right languages.
func (s *Store) Message(from Origin, a *Account, to Credential, kind string, vars map[string]string) outbox.Message {
	m := outbox.Message{
		Channel:   send.Email,
		Kind:      kind,
		AccountID: a.ID,
		Content:   outbox.Content{To: to.Destination(), Language: a.languageFor(kind, from, s.DB.Now()), Vars: vars},
	}
	if to.Kind == Phone {
		m.Channel = send.SMS
		m.Country = limits.Identifier(to.Value).Country()
	}
	return m
}

// Queue adds a notice for one contact, saying when and from where it was caused. It returns
// the message's number.
func (s *Store) Queue(tx *db.WriteTx, from Origin, a *Account, to Credential, n Notice) int64 {
	if from.keyID != "" {
		tx.Fail(s.Limits.ChargeKeyNotice(tx, from.keyID, limits.Identifier(to.Value)))
		n.Share = limits.OwnersShare // the reserve is for what owners do
	}
	expires := tx.Now().Add(n.Life)
	vars := map[string]string{
		"account": a.Username,
		"at":      tx.Now().Format(time.RFC3339),
		"browser": from.BrowserName(),
		"address": from.Address(),
		"link":    n.Link,
		"until":   expires.Format(time.RFC3339),
	}
	maps.Copy(vars, n.Vars)
	maps.DeleteFunc(vars, func(_, value string) bool { return value == "" })
	m := s.Message(from, a, to, n.Kind, vars)
	m.Share = string(n.Share)
	if !n.Urgent {
		m.Share = string(s.ShareOf(n.Share, a, tx.Now()))
	}
	m.First = n.First
	m.Expires = expires
	return s.Outbox.Add(tx, m)
}

// News is word of a change, a freeze or a recovery, for several contacts.
type News struct {
	Kind string
	Vars map[string]string
	// Unless it is Urgent, the text is dropped for an account that has had its day's
	// worth, so that one account cannot spend the texts that are kept for such news.
	Urgent bool
	// LinkFor, unless nil, makes each contact's own link.
	LinkFor func(to Credential) string
}

// About returns the news with the contacts and factors that it concerns. Of a number it gives
// only the end, since it may go to someone who has taken over another of the contacts.
func (n News) About(credentials ...Credential) News {
	var kinds, passkeys []string
	vars := maps.Clone(n.Vars)
	for _, c := range credentials {
		if !slices.Contains(kinds, string(c.Kind)) {
			kinds = append(kinds, string(c.Kind))
		}
		if c.Kind == Phone {
			vars["number_end"] = c.Value[max(0, len(c.Value)-4):]
		}
		if c.Kind == Passkey && c.Label != "" {
			passkeys = append(passkeys, c.Label)
		}
	}
	vars["factors"] = strings.Join(kinds, ",")
	vars["passkey_name"] = strings.Join(passkeys, ", ")
	n.Vars = vars
	return n
}

// Tell sends news to contacts.
func (s *Store) Tell(tx *db.WriteTx, from Origin, a *Account, contacts []Credential, news News) {
	for _, to := range contacts {
		if to.Kind == Phone && !news.Urgent {
			due := s.countTextedNews(tx, from, a)
			if !due {
				continue
			}
		}
		n := Notice{
			Kind:   news.Kind,
			Vars:   news.Vars,
			Life:   s.Policy.UndoLife,
			Share:  limits.ReserveShare,
			First:  true,
			Urgent: news.Urgent,
		}
		if news.LinkFor != nil {
			n.Link = news.LinkFor(to)
		}
		s.Queue(tx, from, a, to, n)
	}
}

// countTextedNews charges a text that is not urgent to its shares, and reports whether it may go.
func (s *Store) countTextedNews(tx *db.WriteTx, from Origin, a *Account) bool {
	due := s.Limits.MayTextNotice(tx, a.ID)
	young := s.ShareOf(limits.ReserveShare, a, tx.Now()) == limits.StrangersShare
	if due && young && from.Source.IsValid() {
		return s.Limits.MayTextYoungAccount(tx, from.Source)
	}
	return due
}

// TellEveryContact sends news to the account's present contacts.
func (s *Store) TellEveryContact(tx *db.WriteTx, from Origin, a *Account, news News) {
	s.Tell(tx, from, a, s.Contacts(a, Credential.Live), news)
}
