package account

import (
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// The limiter's hooks warn an owner of attempts on their account. Attempts on an invented
// name cost the same work, and the same part of their source's share of texts.

// tellOfHold is called as a hold starts.
func (s *Store) tellOfHold(tx *db.WriteTx, v limits.Visitor, h limits.Hold) {
	if h.Reason == limits.SourceFailures {
		return
	}
	if v.Verifies() && h.Reason != limits.TooManySends { // only its sends are shared with an account
		if h.Reason == limits.ManyWrongCodes {
			s.alert(tx, alert{topic: "long_hold_on_number", detail: h.Verification(), page: "/admin/holds"})
		}
		return
	}
	a, exists := s.LoadOrStandIn(tx, v.Account, v.Typed)
	cause := "attempts"
	if v.Lane == limits.Password {
		cause = "password"
	}
	byText := s.Limits.MayTextOfHold(tx, v)
	tx.Rehearse(func() (keep bool) {
		told := s.warn(tx, v, a, cause, byText)
		due := s.Limits.MayTellOfHold(tx, a.ID, v.Lane)
		return told && due && exists && !a.Disabled
	})
	if h.Reason == limits.ManyWrongCodes && exists {
		s.alert(tx, alert{topic: "long_hold", detail: a.Username, page: "/admin/holds"})
	}
}

// tellOfGuessing is called as the password step goes blind for what a stranger typed.
func (s *Store) tellOfGuessing(tx *db.WriteTx, v limits.Visitor) {
	a, exists := s.LoadOrStandIn(tx, v.Account, v.Typed)
	paid := s.Limits.MayTextOfHold(tx, v)
	address, _ := a.One(Email)
	tx.Rehearse(func() (keep bool) {
		s.warn(tx, v, a, "guessing", paid && !s.Reachable(address))
		Origin{Source: v.Source}.Record(tx, events.PasswordGuessing, a.ID, "")
		due := s.Limits.MayTellOfGuessing(tx, a.ID)
		return due && exists && !a.Disabled
	})
}

// warn queues a notice for every contact, with a link that lets the owner past the attempts.
func (s *Store) warn(tx *db.WriteTx, v limits.Visitor, a *Account, cause string, byText bool) (told bool) {
	life := s.Policy.HoldLinkLife
	for _, to := range s.Contacts(a, Credential.Live) {
		if to.Kind == Phone && !byText {
			continue
		}
		n := Notice{Kind: "hold", Life: life, Share: v.Lane.Share(), First: true}
		n.Vars = map[string]string{"cause": cause}
		if to.TakesLinks() {
			n.Link = s.NewLink(tx, Link{AccountID: a.ID, Purpose: VouchLink}, life)
		}
		s.Queue(tx, Origin{Source: v.Source}, a, to, n)
		told = true
	}
	return told
}
