package forwardauth

import (
	"net/http"
	"strings"
	"time"
)

// The cookies of a protected host. A reply sets one at most, which is all that nginx passes on.
const (
	appCookie     = hostOnly + "holdfast_app"
	bindingCookie = hostOnly + "holdfast_binding"

	// hostOnly makes browsers refuse the cookie from any other host. It needs https.
	hostOnly = "__Host-"
)

// cookieName returns "" where cookies would cross a network in the clear.
func (c *check) cookieName(name string) string {
	switch {
	case c.at.Secure:
		return name
	case c.httpsOnly:
		return ""
	}
	return name[len(hostOnly):]
}

// cookie finds one cookie without parsing the app's own, which Request.Cookie
// would allocate for and, if they are many, give up on.
func (c *check) cookie(name string) string {
	name = c.cookieName(name)
	if name == "" {
		return ""
	}
	for _, line := range c.Request().Header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if key, value, _ := strings.Cut(strings.TrimLeft(pair, " "), "="); key == name {
				return value
			}
		}
	}
	return ""
}

// setCookie deletes the cookie if value is empty. With no life it lasts until the browser closes.
func (c *check) setCookie(name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: c.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: c.at.Secure, SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	if cookie.Name != "" {
		c.SetCookie(cookie)
	}
}
