package apps

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// guard is one path of a rule.
type guard struct {
	prefix []string // its segments, as read
	rule   *Rule
}

// needsBrowser reports whether the rule asks about the sign-in itself, which no app password can answer for.
func (r *Rule) needsBrowser() bool { return r.Sensitive || r.RecentSignIn != 0 || len(r.Factors) > 0 }

func (a *App) checkPaths() (err error) {
	a.Public, err = cleanPaths("app.public", a.Public)
	if err != nil {
		return err
	}
	a.Sensitive, err = cleanPaths("app.sensitive", a.Sensitive)
	if err != nil {
		return err
	}
	a.guard(Rule{Paths: a.Sensitive, Sensitive: true})
	for _, rule := range a.Rules {
		if err := a.addRule(rule); err != nil {
			return err
		}
	}
	for _, public := range a.Public {
		if slices.ContainsFunc(a.guards, func(g guard) bool { return read(public).mayBeUnder(g.prefix) }) {
			return fmt.Errorf("app.public has %q, but app.sensitive or an app.rule covers it, and the stricter wins: "+
				"narrow that rule, or remove the public path", cmp.Or(public, "/"))
		}
	}
	return a.checkFactorsAgree()
}

func (a *App) addRule(rule Rule) (err error) {
	rule.Paths, err = cleanPaths("app.rule.paths", rule.Paths)
	if err != nil {
		return err
	}
	rule.Groups, err = cleanGroups("app.rule.groups", rule.Groups)
	if err != nil {
		return err
	}
	if err := checkFactors("app.rule.factors", rule.Factors); err != nil {
		return err
	}
	switch {
	case len(rule.Paths) == 0:
		return errors.New(`app.rule.paths is missing: list the paths that the rule covers, such as ["/admin"]`)
	case rule.RecentSignIn != 0 && rule.RecentSignIn < time.Minute:
		return fmt.Errorf(`app.rule.recent_sign_in is %s, too short to use the page in: write "1m" or more`,
			rule.RecentSignIn)
	case len(rule.Groups) == 0 && !rule.needsBrowser():
		return fmt.Errorf("app.rule for %q asks for nothing: give it groups, factors, sensitive or recent_sign_in",
			rule.Paths)
	}
	a.guard(rule)
	return nil
}

// checkFactorsAgree refuses a path that no sign-in could open, since each uses one factor.
func (a *App) checkFactorsAgree() error {
	for _, inner := range a.guards {
		factors := a.Factors
		for _, outer := range a.guards {
			shared := min(len(outer.prefix), len(inner.prefix))
			covers := slices.Equal(outer.prefix, inner.prefix[:shared])
			if !covers || len(outer.rule.Factors) == 0 {
				continue
			}
			factors = narrowFactors(factors, outer.rule.Factors)
			if len(factors) == 0 {
				return fmt.Errorf("no one factor satisfies all that is asked of %q: "+
					"give app.factors and the rules for those paths a factor in common", inner.rule.Paths)
			}
		}
	}
	return nil
}

func (a *App) guard(rule Rule) {
	for _, p := range rule.Paths {
		a.guards = append(a.guards, guard{prefix: read(p).segments(), rule: &rule})
	}
}

// cleanPaths returns each path decoded and with no slash at its end, so that the root is "".
func cleanPaths(key string, given []string) (paths []string, err error) {
	for _, written := range given {
		p, err := url.PathUnescape(strings.TrimSpace(written))
		if err != nil || !isPlain(p) {
			return nil, fmt.Errorf(`%s has %q: write a plain path with no wildcard or query, `+
				`such as "/reports", which also covers everything below it`, key, written)
		}
		paths = append(paths, strings.TrimSuffix(p, "/"))
	}
	return paths, nil
}

// isPlain reports whether a path has no wildcard, and one meaning to every backend.
func isPlain(path string) bool {
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "*%") {
		return false
	}
	r := read(strings.TrimSuffix(path, "/") + "/")
	return !r.opaque && !r.drops
}
