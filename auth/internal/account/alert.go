package account

import (
	"fmt"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

const (
	// alertEvery keeps an attack from becoming a flood of alerts.
	alertEvery = time.Hour
	alertLife  = 24 * time.Hour

	budgetAlertPercent = 80
	// A budget stays spent for hours, and an alert by text spends more of it.
	budgetAlertEvery = 12 * time.Hour
)

// alert is something that administrators should look at.
type alert struct {
	topic, detail string
	page          string // of the console
	preferText    bool   // otherwise it goes by mail where it can
}

// alert tells each administrator, at one contact.
func (s *Store) alert(tx *db.WriteTx, what alert) {
	due := s.Limits.MayAlert(tx, what.topic, alertEvery)
	if !due {
		return
	}
	tx.AfterCommit(func() { s.Log.Warn("alert", "topic", what.topic, "detail", what.detail) })
	n := Notice{
		Kind:  "alert",
		Vars:  map[string]string{"alert": what.topic, "detail": what.detail},
		Link:  s.BaseURL.String() + what.page,
		Life:  alertLife,
		Share: limits.OwnersShare,
		First: true,
	}
	kinds := []Kind{Email, Phone}
	if what.preferText {
		kinds = []Kind{Phone, Email}
	}
	for _, id := range admins(tx) {
		a, _ := Load(tx, id)
		for _, kind := range kinds {
			if to, has := a.One(kind); has && s.Reachable(to) {
				s.Queue(tx, Origin{}, a, to, n)
				break
			}
		}
	}
}

// watchBudget alerts administrators when the day's texts are nearly spent.
func (s *Store) watchBudget(tx *db.WriteTx) {
	b := s.Limits.Budget(tx)
	nearlySpent := b.Sent*100 >= b.Limit*budgetAlertPercent
	strangersSpent := !s.Policy.Affords(b, limits.StrangersShare)
	if b.Sent == 0 || !nearlySpent && !strangersSpent {
		return
	}
	due := s.Limits.MayAlert(tx, "budget spent", budgetAlertEvery)
	if due {
		s.alert(tx, alert{topic: "budget", detail: fmt.Sprintf("%d / %d", b.Sent, b.Limit), page: "/admin"})
	}
}

// watchDelivery alerts administrators to a failing channel, by the other one where it can.
func (s *Store) watchDelivery(tx *db.WriteTx) {
	failing := outbox.Failing(tx)
	switch {
	case failing[send.SMS] != "":
		s.alert(tx, alert{topic: "delivery", detail: failing[send.SMS], page: "/admin"})
	case failing[send.Email] != "":
		s.alert(tx, alert{topic: "delivery", detail: failing[send.Email], page: "/admin", preferText: true})
	}
}
