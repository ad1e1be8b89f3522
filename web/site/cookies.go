package site

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	sessionCookie = "holdfast_session"
	deviceCookie  = "holdfast_device"
	flowCookie    = "holdfast_flow"
	vouchCookie   = "holdfast_vouch"
	nonceCookie   = "holdfast_passkey"
	nextCookie    = "holdfast_next"
	doneCookie    = "holdfast_done"

	// hostOnly makes browsers refuse the cookie from any other host, siblings included.
	hostOnly = "__Host-"
)

func (r *Request) readCookies() {
	for _, cookie := range r.Request().Cookies() {
		name, prefixed := strings.CutPrefix(cookie.Name, hostOnly)
		if prefixed != r.site.secure {
			continue
		}
		switch name {
		case sessionCookie:
			r.had.Session = cookie.Value
		case flowCookie:
			r.had.Flow = cookie.Value
		case vouchCookie:
			r.had.Vouch = cookie.Value
		case nonceCookie:
			r.had.Nonce = cookie.Value
		case nextCookie:
			r.lastNext = cookie.Value
		case doneCookie:
			r.hadDone = cookie.Value
		case deviceCookie:
			var tokens []byte
			if r.site.signer.Decode(deviceCookie, cookie.Value, &tokens) == nil {
				r.had.Devices = string(tokens)
			}
		}
	}
}

// writeCookies sends the tokens that auth has changed.
func (r *Request) writeCookies() {
	now, policy := r.Browser.Tokens, r.site.Auth.Policy()
	if now.Session != r.had.Session {
		var life time.Duration
		if now.Remember {
			life = policy.StayLife
		}
		r.setCookie(sessionCookie, now.Session, life)
		if r.lastNext != "" {
			r.setCookie(nextCookie, "", 0)
		}
	}
	if now.Devices != r.had.Devices {
		if signed, err := r.site.signer.Encode(deviceCookie, []byte(now.Devices)); err == nil {
			r.setCookie(deviceCookie, signed, policy.DeviceLife)
		} else {
			r.site.Log.Error("cannot sign a device cookie", "error", err)
		}
	}
	if now.Flow != r.had.Flow {
		r.setCookie(flowCookie, now.Flow, policy.StepsLife)
	}
	if now.Vouch != r.had.Vouch {
		r.setCookie(vouchCookie, now.Vouch, policy.HoldLinkLife) // the link can renew it
	}
	if now.Nonce != r.had.Nonce {
		r.setCookie(nonceCookie, now.Nonce, 0)
	}
	if r.hadDone != "" {
		r.setCookie(doneCookie, "", 0)
	}
}

// setCookie deletes the cookie if value is empty. With no life it lasts until the browser closes.
func (r *Request) setCookie(name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: r.site.secure, SameSite: http.SameSiteLaxMode,
	}
	if r.site.secure {
		cookie.Name = hostOnly + name
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	r.SetCookie(cookie)
}

// KeepNext lets the return address outlive a detour through a mailbox.
func (r *Request) KeepNext() {
	const roomInCookie = 3000
	if kept := url.QueryEscape(r.Page.Next); kept != r.lastNext && len(kept) < roomInCookie {
		r.setCookie(nextCookie, kept, r.site.Auth.Policy().ProofLinkLife)
	}
}

// RecallNext gives a page that a link opened the return address that KeepNext kept.
func (r *Request) RecallNext() {
	if next, err := url.QueryUnescape(r.lastNext); err == nil && r.Page.Next == "" {
		r.Page.Next = LocalPath(next)
	}
}
