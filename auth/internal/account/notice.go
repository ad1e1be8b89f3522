package account

import (
	"maps"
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
}

// Reachable reports whether a message to a contact could be delivered.
func (s *Store) Reachable(contact Credential) bool {
	if contact.Kind == Phone && s.Outbox.Has(send.SMS) {
		_, textable := s.Limits.Textable(limits.Identifier(contact.Value))
		return textable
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
		Content:   outbox.Content{To: to.Value, Language: a.languageFor(kind, from, s.DB.Now()), Vars: vars},
	}
	if to.Kind == Phone {
		m.Channel = send.SMS
		m.Country, _ = s.Limits.Textable(limits.Identifier(to.Value))
	}
	return m
}

// Queue adds a notice for one contact, saying when and from where it was caused.
func (s *Store) Queue(tx *db.WriteTx, from Origin, a *Account, to Credential, n Notice) {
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
	m.Share = string(s.Policy.ShareOf(n.Share, a.Created, tx.Now()))
	m.Expires = expires
	s.Outbox.Add(tx, m)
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

// Tell sends news to contacts.
func (s *Store) Tell(tx *db.WriteTx, from Origin, a *Account, contacts []Credential, news News) {
	for _, to := range contacts {
		if to.Kind == Phone && !news.Urgent {
			due := s.Limits.MayTextNotice(tx, a.ID)
			if !due {
				continue
			}
		}
		n := Notice{Kind: news.Kind, Vars: news.Vars, Life: s.Policy.UndoLife, Share: limits.ReserveShare}
		if news.LinkFor != nil {
			n.Link = news.LinkFor(to)
		}
		s.Queue(tx, from, a, to, n)
	}
}

// TellEveryContact sends news to the account's present contacts.
func (s *Store) TellEveryContact(tx *db.WriteTx, from Origin, a *Account, news News) {
	s.Tell(tx, from, a, s.Contacts(a, Credential.Live), news)
}

// tellOfHold is the limiter's hook. A hold on an invented name costs the same work.
func (s *Store) tellOfHold(tx *db.WriteTx, v limits.Visitor, h limits.Hold) {
	if h.Reason == limits.SourceFailures {
		return
	}
	a, exists := s.LoadOrStandIn(tx, v.Account, v.Typed)
	cause := "attempts"
	if v.Lane == limits.Password {
		cause = "password"
	}
	tx.Rehearse(func() (keep bool) {
		life := s.Policy.HoldLinkLife
		for _, to := range s.Contacts(a, Credential.Live) {
			n := Notice{Kind: "hold", Vars: map[string]string{"cause": cause}, Life: life, Share: v.Lane.Share()}
			if to.TakesLinks() {
				n.Link = s.NewLink(tx, Link{AccountID: a.ID, Purpose: VouchLink}, life)
			}
			s.Queue(tx, Origin{Source: v.Source}, a, to, n)
		}
		due := s.Limits.MayTellOfHold(tx, a.ID, v.Lane)
		return due && exists && !a.Disabled
	})
	if h.Reason == limits.ManyWrongCodes && exists {
		s.alert(tx, alert{topic: "long_hold", detail: a.Username, page: "/admin/holds"})
	}
}
