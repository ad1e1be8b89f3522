package apps

import (
	"slices"
	"time"
)

// Visitor is what the rules need to know of someone who is signed in.
type Visitor struct {
	Groups       []string
	Methods      []string // of the sign-in
	SignedIn     time.Time
	CoolingUntil time.Time
	AppPassword  bool // the request has one in place of a session
}

// Verdict is the answer to a request. The zero value lets nobody in.
type Verdict int

// The verdicts.
const (
	SignIn       Verdict = iota // nobody is signed in
	NotInGroup                  // the app or the path is for other groups
	NeedsBrowser                // the path is closed to app passwords
	NeedsFactor                 // the app or the path demands a factor that the sign-in did not use
	CoolingOff                  // the path is sensitive
	SignInAgain                 // the path demands a recent sign-in
	Anonymous                   // the path is public, and the app may not learn who asks
	Allowed
)

// Passes reports whether the request may reach the app.
func (v Verdict) Passes() bool { return v == Allowed || v == Anonymous }

// Decide judges a request by someone who is signed in, or by nobody if v is nil.
// A rule applies if any backend could read the path as one of its own, and a path
// is public only if all would.
func (a Address) Decide(v *Visitor, now time.Time) Verdict {
	admitted := v != nil && a.App.Admits(v.Groups)
	// Someone who is let in is named to the app, even on a public path.
	named := admitted && a.App.Accepts(v.Methods)
	mayBePublic := !named && len(a.App.Public) > 0
	var asked demands
	if len(a.App.guards) > 0 || mayBePublic { // otherwise the path need not be read
		path := a.Path()
		r := read(path)
		asked = a.App.demandsOn(r, v, now)
		if mayBePublic && !asked.guarded && r.surelyUnder(path, a.App.Public) {
			return Anonymous
		}
	}
	switch {
	case v == nil:
		return SignIn
	case !admitted || asked.otherGroup:
		return NotInGroup
	case asked.browser && v.AppPassword:
		return NeedsBrowser
	case asked.otherFactor || !a.App.Accepts(v.Methods):
		return NeedsFactor
	case asked.sensitive && now.Before(v.CoolingUntil):
		return CoolingOff
	case asked.newerSignIn:
		return SignInAgain
	}
	return Allowed
}

// Guarded reports whether any rule covers the address.
func (a Address) Guarded() bool {
	return a.App.demandsOn(read(a.Path()), nil, time.Time{}).guarded
}

// demands is what all the rules that cover a path ask of one visitor.
type demands struct {
	guarded     bool // some rule covers the path, so it is not public
	otherGroup  bool // a group that the visitor is not in
	otherFactor bool // a factor that the visitor did not sign in with
	browser     bool // a session, and no app password
	sensitive   bool // no cooling-off
	newerSignIn bool // a more recent sign-in than the visitor's
}

func (a *App) demandsOn(path reading, v *Visitor, now time.Time) (asked demands) {
	for _, g := range a.guards {
		if !path.mayBeUnder(g.prefix) {
			continue
		}
		asked.guarded = true
		if v == nil {
			break // they must sign in, whatever else is asked
		}
		if !admits(g.rule.Groups, v.Groups) {
			asked.otherGroup = true
		}
		if !admits(g.rule.Factors, v.Methods) {
			asked.otherFactor = true
		}
		if g.rule.needsBrowser() {
			asked.browser = true
		}
		if g.rule.Sensitive {
			asked.sensitive = true
		}
		if g.rule.RecentSignIn > 0 && now.Sub(v.SignedIn) > g.rule.RecentSignIn {
			asked.newerSignIn = true
		}
	}
	return asked
}

// Factors lists those that would satisfy both the app and every rule that covers the address.
func (a Address) Factors() []string {
	path := read(a.Path())
	factors := a.App.Factors
	for _, g := range a.App.guards {
		if len(g.rule.Factors) > 0 && path.mayBeUnder(g.prefix) {
			factors = narrowFactors(factors, g.rule.Factors)
		}
	}
	return factors
}

// narrowFactors returns what two lists both accept. An empty list accepts anything.
func narrowFactors(first, second []string) []string {
	return slices.DeleteFunc(slices.Clone(second), func(factor string) bool { return !admits(first, []string{factor}) })
}
