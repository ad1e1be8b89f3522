package oidc

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
)

// A refusal is shown to a person or handed to an app, and the operator who can put it right sees
// neither. So each leaves a line in the log.

const (
	unknownClient = "no [[app]] has this client_id: add one and reload, or correct the id in the app"
	// longestQuotedID is shorter than any secret, which may have been pasted into the wrong box.
	longestQuotedID = 31
	longestQuote    = 200
)

// logRefusal names the app and the problem in the message itself. The logger paces each message
// by itself, so a flood of one refusal hides no other. problem must come from a fixed set.
func (p *provider) logRefusal(c echo.Context, clientID, problem, fix string) {
	name := "an unknown app"
	if app := p.apps.List().Client(clientID); app != nil {
		name = app.Name
	} else if len(clientID) > longestQuotedID {
		clientID = "(too long to show)"
	}
	p.site.Log.Warn("refused a request from "+name+": "+problem,
		"client_id", clientID, "fix", fix, "route", c.Path(), "address", p.site.Source(c))
}

// quoted is an address that a stranger may have written, without its query, which may hold a secret.
func quoted(address string) string {
	address, _, hasQuery := strings.Cut(address, "?")
	if len(address) > longestQuote {
		return address[:longestQuote] + "…"
	}
	if hasQuery {
		return address + "?…"
	}
	return address
}

// call is one request from an app. It keeps the body of a refusal, since the library words
// many of those by itself.
type call struct {
	http.ResponseWriter
	echo     echo.Context
	refusal  []byte
	clientID string // set where only a token names the app
	advice   string // for the operator, if there is more to say than the app is told
}

func (c *call) Write(body []byte) (int, error) {
	if c.echo.Response().Status >= http.StatusBadRequest {
		c.refusal = append(c.refusal, body...)
	}
	return c.ResponseWriter.Write(body)
}

func (p *provider) logIfRefused(c *call) {
	var told struct {
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	ourFault := c.echo.Response().Status >= http.StatusInternalServerError // logged where it happened
	if len(c.refusal) == 0 || ourFault || json.Unmarshal(c.refusal, &told) != nil {
		return
	}
	description := told.Description[:min(len(told.Description), longestQuote)] // it may quote the request
	clientID, _ := credentialsOf(c.echo.Request())
	p.logRefusal(c.echo, cmp.Or(c.clientID, clientID), told.Error, cmp.Or(c.advice, description))
}

// credentialsOf reads a client id, and whether a secret came with it, from a parsed request.
func credentialsOf(request *http.Request) (clientID string, hasSecret bool) {
	user, password, basic := request.BasicAuth()
	if !basic {
		return request.PostForm.Get("client_id"), request.PostForm.Get("client_secret") != ""
	}
	clientID, _ = url.QueryUnescape(user) // what is malformed names no app
	return clientID, password != ""
}
