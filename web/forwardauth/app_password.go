package forwardauth

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
)

// longestAuthorization has room for the longest username. Anything longer is the app's own.
const longestAuthorization = 1024

// appPasswordIn returns the app password that a request has as Basic or Bearer, or "". The
// password alone says whose it is, so a username is ignored.
func appPasswordIn(header http.Header) string {
	authorization := only(header, "Authorization")
	if len(authorization) > longestAuthorization {
		return ""
	}
	scheme, credentials, _ := strings.Cut(authorization, " ")
	credentials = strings.TrimLeft(credentials, " ")
	var password string
	switch {
	case strings.EqualFold(scheme, "Bearer"):
		password = credentials
	case strings.EqualFold(scheme, "Basic"):
		pair, err := base64.StdEncoding.DecodeString(credentials)
		if err == nil {
			_, password, _ = strings.Cut(string(pair), ":")
		}
	}
	if !strings.HasPrefix(password, sso.AppPasswordPrefix) {
		return ""
	}
	return password
}

// answerAppPassword judges a request by its app password alone. It never redirects, since
// no person is there to follow.
func (c *check) answerAppPassword(password string) error {
	ctx := c.Request().Context()
	session, err := c.sso.AppPasswordSession(ctx, c.at.App.Host, password)
	if errors.Is(err, auth.ErrNoSession) {
		if err := c.sso.MissAppPassword(ctx, c.site.Source(c.Context), password); err != nil {
			return c.unavailable(err)
		}
		return c.askForAppPassword("That app password is wrong, has ended, or is for another app.")
	}
	if err != nil {
		return c.unavailable(err)
	}
	visitor := apps.Visitor{Groups: session.Groups, Methods: session.Methods, AppPassword: true}
	verdict := c.at.Decide(&visitor, c.site.Clock())
	switch {
	case verdict.Passes():
		return c.pass(verdict, session)
	case verdict == apps.NotInGroup:
		return c.refuse(http.StatusForbidden, notInGroup)
	case verdict == apps.NeedsFactor:
		return c.refuse(http.StatusForbidden, "This app now needs a stronger sign-in. Make a new app password.")
	}
	return c.refuse(http.StatusForbidden, "An app password cannot open this. Open it in your browser.")
}

// askForAppPassword has the challenge that git and WebDAV clients wait for. A page's own script
// gets none, or its browser would open a box that invites the account's real password.
func (c *check) askForAppPassword(reason string) error {
	if c.Request().Header.Get("Sec-Fetch-Dest") == "" {
		c.Response().Header().Set("WWW-Authenticate", `Basic realm="App password for `+c.at.App.Host+`"`)
	}
	page := c.site.Auth.BaseURL.String() + "/account/app-passwords"
	return c.refuse(http.StatusUnauthorized, reason+" Make one at "+page)
}
