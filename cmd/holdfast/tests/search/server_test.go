package search

import (
	"context"
	"fmt"
	"testing"
	"time"

	"holdfast/auth"
	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/cmd/holdfast/internal/simulate"
	"holdfast/internal/rig"
	"holdfast/internal/send"
	"holdfast/limits"
)

const day = 24 * time.Hour

// server is a scratch installation, on which each story has an account of its own.
type server struct {
	*simulate.Installation
	t       *testing.T
	mode    auth.Mode
	clock   *rig.Clock
	inboxes map[string][]send.Message
	serial  int
}

// lenient takes away the limits on rates and on a session's age. They could only hinder an
// intruder, and the rules must hold without their help.
func lenient() limits.Policy {
	const many = 1_000_000
	p := limits.Defaults()
	p.FreshSignIn, p.SessionIdle, p.SessionLife = 100*day, 100*day, 100*day
	p.SendWaits, p.LinkWait = []time.Duration{time.Nanosecond}, time.Nanosecond
	p.SendsAnHour, p.SendsAnHourKnown, p.SendsADay, p.LinksADay = many, many, many, many
	p.ShortHoldAfter, p.MediumHoldAfter, p.LongHoldAfter, p.LongCodesAfter = many, many, many, many
	p.SourceFailures, p.SourceUnanswered, p.AccountSendsADay, p.ChangeTextsADay = many, many, many, many
	p.VerdictsADay, p.VerdictsAYear, p.VerdictsAnHour = many, many, many
	return p
}

func openServer(t *testing.T, mode auth.Mode) *server {
	t.Helper()
	s := &server{t: t, mode: mode, clock: rig.NewClock(time.Date(2030, 3, 4, 9, 0, 0, 0, time.UTC))}
	var err error
	s.Installation, err = cli.OpenScratch(t.Context(), simulate.Setup{
		Mode: mode, Policy: lenient(), DailyTexts: 1_000_000, Clock: s.clock.Now, Gateway: s, Log: t.Output(),
	})
	s.must(err)
	t.Cleanup(func() { s.must(s.Close()) })
	return s
}

func (s *server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Send implements send.Sender.
func (s *server) Send(_ context.Context, m send.Message) error {
	s.inboxes[m.To] = append(s.inboxes[m.To], m)
	return nil
}

func (s *server) deliver() {
	for _, channel := range []send.Channel{send.SMS, send.Email} {
		for more := true; more; {
			var err error
			more, err = s.Outbox.Round(s.t.Context(), channel)
			s.must(err)
		}
	}
}

// received returns a variable of each message of a kind that a contact has had, oldest first.
func (s *server) received(contact, kind, variable string) (values []string) {
	s.deliver()
	for _, m := range s.inboxes[contact] {
		if m.Kind == kind && m.Vars[variable] != "" {
			values = append(values, m.Vars[variable])
		}
	}
	return values
}

// newest is the last of what received returns, or "".
func (s *server) newest(contact, kind, variable string) string {
	values := append([]string{""}, s.received(contact, kind, variable)...)
	return values[len(values)-1]
}

// pass moves the clock on, and does what time brings about.
func (s *server) pass(d time.Duration) {
	s.deliver()
	s.clock.Advance(d)
	s.must(s.Upkeep(s.t.Context(), s.next()))
}

func (s *server) next() int {
	s.serial++
	return s.serial
}

func (s *server) newBrowser() *rig.Visitor {
	v := rig.NewVisitor(s.t, "http://localhost:8080")
	v.Site = s.Site
	return v
}

func (s *server) newEmail() string { return fmt.Sprintf("box%d@example.com", s.next()) }

// newPhone is far from the last, so that no range of numbers fills.
func (s *server) newPhone() string {
	const stride = 61_803_399
	return fmt.Sprintf("+9199%08d", s.next()*stride%100_000_000)
}

func (s *server) newPassword() string { return fmt.Sprintf("violet anchor meadow %d", s.next()) }
