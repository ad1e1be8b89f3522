package account

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/mileusna/useragent"

	"holdfast/auth/apikey"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Origin is where an action came from, as events and notices tell it. The zero value
// is the server itself.
type Origin struct {
	Source    netip.Addr
	UserAgent string
	Language  string // the browser's

	actor, reason string
	keyID         string // of the API key that pays for the notices
}

// ByAdministrator is the origin of what an administrator or a command does.
func ByAdministrator(actor, reason string) Origin { return Origin{actor: actor, reason: reason} }

// ByKey is the origin of what an API key does. Each notice is charged to the key, and
// one that it cannot pay for fails the write, so that nothing is done unannounced.
func ByKey(key apikey.Key, reason string) Origin {
	return Origin{actor: key.Actor(), reason: reason, keyID: key.ID}
}

// Reason is why an administrator acted.
func (o Origin) Reason() string { return o.reason }

var (
	browserNames = []string{
		useragent.Chrome, useragent.Firefox, useragent.Safari, useragent.Edge,
		useragent.Opera, useragent.Vivaldi, useragent.SamsungBrowser, useragent.HeadlessChrome,
	}
	systemNames = []string{
		useragent.Windows, useragent.MacOS, useragent.Linux, useragent.Android, useragent.IOS, useragent.ChromeOS,
	}
)

const longestUserAgent = 300

// BrowserName is a name such as "Firefox, Android". Only listed names pass, since an
// intruder writes the header and the owner reads it in a notice.
func (o Origin) BrowserName() string {
	if o.UserAgent == "" {
		return ""
	}
	agent := useragent.Parse(o.UserAgent[:min(len(o.UserAgent), longestUserAgent)])
	knownName := slices.Contains(browserNames, agent.Name)
	knownSystem := slices.Contains(systemNames, agent.OS)
	switch {
	case knownName && knownSystem:
		return agent.Name + ", " + agent.OS
	case knownName:
		return agent.Name
	case knownSystem:
		return agent.OS
	}
	return ""
}

// Address is the source as text, or "" if there is none.
func (o Origin) Address() string {
	if !o.Source.IsValid() {
		return ""
	}
	return o.Source.String()
}

// Record logs an event from this origin. With no detail it gives the administrator's reason.
func (o Origin) Record(tx *db.WriteTx, kind events.Kind, accountID, detail string) {
	events.Record(tx, o.event(kind, accountID, detail))
}

func (o Origin) event(kind events.Kind, accountID, detail string) events.Event {
	return events.Event{
		Kind:      kind,
		AccountID: accountID,
		Actor:     o.actor,
		Address:   o.Address(),
		Browser:   o.BrowserName(),
		Detail:    cmp.Or(detail, o.reason),
	}
}

// RecordWith is Record for an event that tells of an app or of a browser.
func (o Origin) RecordWith(tx *db.WriteTx, kind events.Kind, accountID, detail string, signals events.Signals) {
	e := o.event(kind, accountID, detail)
	e.Signals = signals
	events.Record(tx, e)
}
