// Package sso carries a sign-in to the apps that Holdfast protects: by OpenID Connect,
// or by a hand-off to a host behind a reverse proxy.
//
// A client here is always an OpenID Connect client, never a browser.
package sso

import (
	"context"
	"crypto/rsa"
	"hash/maphash"

	"holdfast/auth/internal/account"
	"holdfast/auth/internal/signing"
	"holdfast/internal/secret"
)

// Service carries out the operations.
type Service struct {
	accounts    *account.Store
	signingKeys *signing.Ring
	secretTries secretTries
}

// New wires a Service.
func New(accounts *account.Store) *Service {
	return &Service{
		accounts:    accounts,
		signingKeys: signing.NewRing(accounts.DB, accounts.Keys, accounts.Policy),
		secretTries: secretTries{process: secret.NewID(), seed: maphash.MakeSeed()},
	}
}

// SigningKey signs ID tokens.
type SigningKey = signing.Key

// PublishedKeys returns the keys that apps should accept, by id.
func (s *Service) PublishedKeys(ctx context.Context) (map[string]*rsa.PublicKey, error) {
	return s.signingKeys.Published(ctx)
}

// PlaceholderEmail stands in for the address of an account that has none. Each account has its
// own, since apps that go by email would take a shared one for one person.
func PlaceholderEmail(accountID string) string { return accountID + "@no-email.invalid" }
