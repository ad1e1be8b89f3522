//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// signedIn gives the visit the session that was seeded for an account.
func (r *run) signedIn(v *visit, n int) { v.cookies["holdfast_session"] = r.sessionToken(n) }

// ask is a proxy's question about a page load.
func (v *visit) ask(want int, target string) reply {
	v.extra += "X-Forwarded-Method: GET\r\n" +
		"X-Forwarded-Proto: http\r\n" +
		"X-Forwarded-Host: " + appHost + "\r\n" +
		"X-Forwarded-Uri: " + target + "\r\n"
	defer func() { v.extra = "" }()
	return v.get(want, "/forward-auth")
}

// enterApp takes an account's session to the protected app, and returns the cookies that it has there.
func (r *run) enterApp(v *visit, n int) map[string]string {
	r.signedIn(v, n)
	sentToEnter := v.ask(http.StatusFound, "/")
	sentBack := v.follow(http.StatusSeeOther, sentToEnter)
	arrival, err := url.Parse(sentBack.header.Get("Location"))
	if err == nil {
		v.ask(http.StatusFound, arrival.RequestURI())
	}
	v.ask(http.StatusOK, "/")
	return map[string]string{"holdfast_app": v.cookies["holdfast_app"]}
}

func (r *run) sessionCheck() error {
	return r.serve(func(p *process) error {
		cookies := make([]map[string]string, min(r.accounts, 50_000))
		_, err := forEach(p, len(cookies), func(v *visit, i int) {
			cookies[i] = r.enterApp(v, r.pick(i))
		})
		if err != nil {
			return err
		}
		return r.steady(p, "session check (forward-auth)", func(v *visit, n int) {
			v.cookies = cookies[n%len(cookies)]
			v.ask(http.StatusOK, "/wiki/page?section=2")
		})
	})
}

func (r *run) appPasswordCheck() error {
	headers, err := r.seedAppPasswords(min(r.accounts, 50_000))
	if err != nil {
		return err
	}
	check := func(v *visit, n int) {
		v.extra = headers[n%len(headers)]
		v.ask(http.StatusOK, "/wiki/page?section=2")
	}
	return r.serve(func(p *process) error {
		_, err := forEach(p, len(headers), check) // so that each is cached, as in sessionCheck
		if err != nil {
			return err
		}
		return r.steady(p, "app password check (forward-auth)", check)
	})
}

// seedAppPasswords gives so many accounts an app password, and returns each as a header.
func (r *run) seedAppPasswords(count int) (headers []string, err error) {
	ctx := context.Background()
	keys, err := secret.Unlock(ctx, r.store, secretKey, "")
	if err != nil {
		return nil, err
	}
	headers = make([]string, count)
	err = inBatches(ctx, r.store, count, func(tx *db.WriteTx, i int) {
		n := r.pick(i)
		password := fmt.Sprintf("hfap_%026d", n)
		password += keys.Hash("app password check", password)[:8]
		tx.Exec(`INSERT INTO app_passwords (id, account_id, host, label, methods, created)
			VALUES ($1, $2, $3, 'git', 'password,totp', $4) ON CONFLICT DO NOTHING`,
			keys.Hash("app password", appHost, password), r.id(n), appHost, tx.Now())
		credentials := base64.StdEncoding.EncodeToString([]byte(username(n) + ":" + password))
		headers[i] = "Authorization: Basic " + credentials + "\r\n"
	})
	return headers, err
}

func (r *run) accountPages() error {
	return r.serve(func(p *process) error {
		return r.steady(p, "the account page", func(v *visit, n int) {
			r.signedIn(v, r.pick(n%5000))
			v.get(http.StatusOK, "/account")
		})
	})
}

type tokens struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
}

func (v *visit) askForTokens(into *tokens, fields ...string) {
	r := v.post(http.StatusOK, "/oidc/token", append(fields, "client_id", "bench", "client_secret", clientSecret)...)
	if v.err == nil {
		v.err = json.Unmarshal(r.body, into)
	}
}

func (r *run) oidc() error {
	const (
		back     = "http://client.localhost/back"
		verifier = "a-verifier-of-at-least-forty-three-characters"
	)
	digest := sha256.Sum256([]byte(verifier))
	authorize := "/oidc/authorize?" + formOf(
		"client_id", "bench",
		"redirect_uri", back,
		"response_type", "code",
		"scope", "openid profile email",
		"state", "s",
		"code_challenge_method", "S256",
		"code_challenge", base64.RawURLEncoding.EncodeToString(digest[:]),
	).Encode()
	return r.serve(func(p *process) error {
		held := make([]tokens, min(r.accounts, 500))
		each := func(name string, job func(v *visit, i int)) error {
			_, err := r.report(name, func(time.Duration) (figures, error) { return forEach(p, len(held), job) })
			return err
		}
		err := each("OIDC authorize and token", func(v *visit, i int) {
			r.signedIn(v, r.pick(i))
			sentBack := v.get(http.StatusSeeOther, authorize)
			answer, err := url.Parse(sentBack.header.Get("Location"))
			if err != nil {
				return
			}
			v.askForTokens(&held[i],
				"grant_type", "authorization_code",
				"code", answer.Query().Get("code"),
				"redirect_uri", back,
				"code_verifier", verifier,
			)
		})
		if err != nil {
			return err
		}
		refreshErr := each("OIDC refresh", func(v *visit, i int) {
			v.askForTokens(&held[i], "grant_type", "refresh_token", "refresh_token", held[i].Refresh)
		})
		userinfoErr := r.steady(p, "OIDC userinfo", func(v *visit, n int) {
			v.extra = "Authorization: Bearer " + held[n%len(held)].Access + "\r\n"
			v.get(http.StatusOK, "/oidc/userinfo")
		})
		return errors.Join(refreshErr, userinfoErr)
	})
}
