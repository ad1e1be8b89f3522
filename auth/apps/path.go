package apps

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"
)

// guard is one path of a rule.
type guard struct {
	path string
	rule *Rule
}

func (a *App) checkPaths() (err error) {
	if a.Public, err = tidyPaths("app.public", a.Public); err != nil {
		return err
	}
	if a.Sensitive, err = tidyPaths("app.sensitive", a.Sensitive); err != nil {
		return err
	}
	a.guard(Rule{Paths: a.Sensitive, Sensitive: true})
	for _, rule := range a.Rules {
		if rule.Paths, err = tidyPaths("app.rule.paths", rule.Paths); err != nil {
			return err
		}
		if rule.Groups, err = tidyGroups("app.rule.groups", rule.Groups); err != nil {
			return err
		}
		switch {
		case len(rule.Paths) == 0:
			return errors.New(`app.rule.paths is missing: list the paths that the rule covers, such as ["/admin"]`)
		case rule.RecentSignIn != 0 && rule.RecentSignIn < time.Minute:
			return fmt.Errorf(`app.rule.recent_sign_in is %s, too short to use the page in: write "1m" or more`, rule.RecentSignIn)
		case len(rule.Groups) == 0 && !rule.Sensitive && rule.RecentSignIn == 0:
			return fmt.Errorf("app.rule for %q asks for nothing: give it groups, sensitive or recent_sign_in", rule.Paths)
		}
		a.guard(rule)
	}
	return nil
}

func (a *App) guard(rule Rule) {
	for _, p := range rule.Paths {
		a.guards = append(a.guards, guard{path: p, rule: &rule})
	}
}

// tidyPaths returns each path decoded and with no slash at its end, so that the root is "".
func tidyPaths(key string, given []string) (paths []string, err error) {
	for _, written := range given {
		p, err := url.PathUnescape(strings.TrimSpace(written))
		if err != nil || !strings.HasPrefix(p, "/") || strings.ContainsAny(p, `*?#;\%`) || path.Clean(p) != p && path.Clean(p)+"/" != p {
			return nil, fmt.Errorf(`%s has %q: write a plain path with no wildcard or query, such as "/reports", which also covers everything below it`, key, written)
		}
		paths = append(paths, strings.TrimRight(p, "/"))
	}
	return paths, nil
}
