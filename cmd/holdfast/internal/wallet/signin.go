package wallet

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	sessionCookie = "wallet_session"
	signInCookie  = "wallet_sign_in"
)

// setCookie leaves out Secure, since the demo is plain http on this machine.
func setCookie(rw http.ResponseWriter, name, value string) {
	http.SetCookie(rw, &http.Cookie{
		Name: name, Value: value, Path: Path, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func cookie(r *http.Request, name string) string {
	c, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return c.Value
}

// customerOf returns whoever is signed in to the wallet, or nil.
func (w *wallet) customerOf(r *http.Request) *customer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sessions[cookie(r, sessionCookie)]
}

func (w *wallet) signedIn(handle func(http.ResponseWriter, *http.Request, *customer)) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		c := w.customerOf(r)
		if c == nil {
			w.show(rw, r, http.StatusForbidden, "Sign in first.")
			return
		}
		handle(rw, r, c)
	}
}

func (w *wallet) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider, err := oidc.NewProvider(ctx, w.Holdfast)
	if err != nil {
		return nil, nil, err
	}
	return provider, &oauth2.Config{
		ClientID:     w.ClientID,
		ClientSecret: w.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  w.Self + CallbackPath,
		Scopes:       []string{oidc.ScopeOpenID, "profile"},
	}, nil
}

func (w *wallet) beginSignIn(rw http.ResponseWriter, r *http.Request) {
	_, config, err := w.discover(oidc.ClientContext(r.Context(), w.client))
	if err != nil {
		w.show(rw, r, http.StatusBadGateway, "Holdfast did not answer. Try again.")
		return
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	setCookie(rw, signInCookie, state+"."+verifier)
	http.Redirect(rw, r, config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

func (w *wallet) finishSignIn(rw http.ResponseWriter, r *http.Request) {
	who, err := w.identify(r)
	if err != nil {
		w.show(rw, r, http.StatusBadRequest, "That sign-in did not work. Try again.")
		return
	}
	session := rand.Text()
	w.mu.Lock()
	if w.customers[who.ID] == nil {
		w.customers[who.ID] = &customer{id: who.ID, name: who.Username, balance: openingBalance}
	}
	w.sessions[session] = w.customers[who.ID]
	w.mu.Unlock()
	setCookie(rw, sessionCookie, session)
	http.Redirect(rw, r, Path, http.StatusSeeOther)
}

type identity struct {
	ID       string `json:"sub"`
	Username string `json:"preferred_username"`
}

// identify exchanges the code that a sign-in came back with.
func (w *wallet) identify(r *http.Request) (who identity, err error) {
	state, verifier, began := strings.Cut(cookie(r, signInCookie), ".")
	if !began || r.FormValue("state") != state {
		return who, errors.New("this browser began no such sign-in")
	}
	ctx := oidc.ClientContext(r.Context(), w.client)
	provider, config, err := w.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := config.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.VerifierContext(ctx, &oidc.Config{ClientID: w.ClientID, Now: w.Clock}).Verify(ctx, raw)
	if err != nil {
		return who, err
	}
	err = token.Claims(&who)
	return who, err
}

// signOut goes on to Holdfast's own sign-out, so that the next sign-in can be somebody else's.
func (w *wallet) signOut(rw http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	delete(w.sessions, cookie(r, sessionCookie))
	w.mu.Unlock()
	http.Redirect(rw, r, w.Holdfast+"/oidc/logout", http.StatusSeeOther)
}
