package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"holdfast/auth/apps"
)

// reloadOn reads the apps again at each signal, until ctx ends.
func (p *Program) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			p.reload()
		}
	}
}

// reload puts the settings' apps in force, unless anything in the settings is wrong.
func (p *Program) reload() {
	fresh, err := p.World.settings()
	var list *apps.List
	if err == nil { // they were checked against the file's base_url, which may not be the running one
		list, err = apps.New(fresh.Apps, p.settings.base.Hostname())
	}
	if err != nil {
		p.log.Error("not reloaded, so the earlier apps stay in force", "error", err)
		return
	}
	p.apps.Replace(list)
	if keys := changedKeys(p.settings, fresh); len(keys) > 0 {
		p.log.Warn("these settings have changed, but take a restart", "keys", strings.Join(keys, ", "))
	}
	p.log.Info("reloaded the apps", "apps", len(list.All))
}

// changedKeys lists the keys and sections that differ, the apps apart.
func changedKeys(running, fresh *settings) (keys []string) {
	for field, value := range reflect.ValueOf(*running).Fields() {
		key := field.Tag.Get("toml")
		if key == "" || key == "app" {
			continue
		}
		other := reflect.ValueOf(*fresh).FieldByIndex(field.Index)
		if !reflect.DeepEqual(value.Interface(), other.Interface()) {
			keys = append(keys, key)
		}
	}
	return keys
}

// appsDigest is the same in two processes if they have the same apps.
func (p *Program) appsDigest() string {
	text, _ := json.Marshal(p.apps.List().All) // settings are all plain data
	return p.keys.Hash("apps", string(text))
}

// reloaded compares the apps in the settings with those that the server has in force.
func (c *checkup) reloaded(p *Program, serversDigest string) {
	var err error
	if serversDigest != p.appsDigest() {
		err = errors.New("the server has other [[app]] blocks than these settings: " +
			"send it SIGHUP (systemctl reload holdfast), and read its log")
	}
	c.report("apps in force", err)
}

// openApps notes each app that anyone at all can get into. That may be meant, so it is no failure.
func (c *checkup) openApps(s *settings) {
	if !s.SignUp {
		return
	}
	who := "anyone"
	if len(s.SignUpDomains) > 0 {
		who = "anyone with an address in sign_up_domains"
	}
	for _, app := range s.apps.All {
		if len(app.Groups) == 0 {
			fmt.Fprintf(c.out, "note  %s can sign up and open %s: if that is not meant, give the app groups\n",
				who, app.Name)
		}
	}
}
