package auth

import (
	"maps"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

// notice is a message about an account. Package messages has each kind's wording.
type notice struct {
	kind  string
	vars  map[string]string
	link  string
	life  time.Duration // how long it is worth delivering
	share limits.Share
}

// reachable reports whether a message to a contact could be delivered.
func (s *Service) reachable(contact Credential) bool {
	if contact.Kind == Phone && s.outbox.Has(send.SMS) {
		_, textable := s.limits.Textable(limits.Identifier(contact.Value))
		return textable
	}
	return contact.Kind == Email && s.outbox.Has(send.Email)
}

func (s *Service) message(c *Client, a *Account, to Credential, kind string, vars map[string]string) outbox.Message {
	m := outbox.Message{
		Channel: send.Email, Kind: kind, AccountID: a.ID,
		Content: outbox.Content{To: to.Value, Language: a.languageFor(kind, c, s.db.Now()), Vars: vars},
	}
	if to.Kind == Phone {
		m.Channel = send.SMS
		m.Country, _ = s.limits.Textable(limits.Identifier(to.Value))
	}
	return m
}

// queue adds a notice for one contact, saying when and from where it was caused.
func (s *Service) queue(tx *db.WriteTx, c *Client, a *Account, to Credential, n notice) {
	vars := map[string]string{
		"account": a.Username, "at": tx.Now().Format(time.RFC3339), "browser": c.browser(), "address": c.address(), "link": n.link,
		"until": tx.Now().Add(n.life).Format(time.RFC3339),
	}
	maps.Copy(vars, n.vars)
	maps.DeleteFunc(vars, func(_, value string) bool { return value == "" })
	m := s.message(c, a, to, n.kind, vars)
	m.Share, m.Expires = string(s.policy.ShareOf(n.share, a.Created, tx.Now())), tx.Now().Add(n.life)
	s.outbox.Add(tx, m)
}

// contacts returns each reachable destination among the credentials that keep accepts.
func (s *Service) contacts(a *Account, keep func(Credential) bool) []Credential {
	seen := map[string]bool{}
	return a.where(func(c Credential) bool {
		if !c.isContact() || !keep(c) || seen[c.Value] || !s.reachable(c) {
			return false
		}
		seen[c.Value] = true
		return true
	})
}

// tell sends a change or recovery notice to contacts, each with the link that linkFor
// makes. Unless it is urgent, the text is dropped for an account that has had its
// day's worth, so that one account cannot spend the reserve.
func (s *Service) tell(tx *db.WriteTx, c *Client, a *Account, contacts []Credential, n notice, urgent bool, linkFor func(Credential) string) {
	n.share, n.life = limits.ReserveShare, s.policy.UndoLife
	for _, to := range contacts {
		if to.Kind == Phone && !urgent && !s.limits.MayTextNotice(tx, a.ID) {
			continue
		}
		if linkFor != nil {
			n.link = linkFor(to)
		}
		s.queue(tx, c, a, to, n)
	}
}

// alertEvery keeps an attack from becoming a flood of alerts.
const alertEvery = time.Hour

// alert tells each administrator, by email if they have it.
func (s *Service) alert(tx *db.WriteTx, topic, detail, page string) {
	s.alertBy(tx, []Kind{Email, Phone}, topic, detail, page)
}

// alertBy uses the first of the kinds of contact that an administrator has.
func (s *Service) alertBy(tx *db.WriteTx, kinds []Kind, topic, detail, page string) {
	if !s.limits.MayAlert(tx, topic, alertEvery) {
		return
	}
	tx.AfterCommit(func() { s.Log.Warn("alert", "topic", topic, "detail", detail) })
	for _, id := range admins(tx) {
		a, _ := s.account(tx, id)
		for _, kind := range kinds {
			if to, has := a.One(kind); has && s.reachable(to) {
				s.queue(tx, &Client{}, a, to, notice{
					kind: "alert", vars: map[string]string{"alert": topic, "detail": detail},
					link: s.BaseURL.String() + page, life: 24 * time.Hour, share: limits.OwnersShare,
				})
				break
			}
		}
	}
}
