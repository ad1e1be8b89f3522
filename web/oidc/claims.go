package oidc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/limits"
)

const algorithm = jose.RS256

var (
	scopes = []string{
		oidc.ScopeOpenID, oidc.ScopeProfile, oidc.ScopeEmail, oidc.ScopePhone, "groups", sso.OfflineScope,
	}
	claimNames = []string{
		"iss", "sub", "aud", "azp", "exp", "iat", "nonce", "at_hash", "sid",
		"auth_time", "amr", "groups", "cooling_off_until", "browser_known_since",
		"name", "preferred_username", "locale", "email", "email_verified", "phone_number", "phone_number_verified",
	}
	// methodNames are from the registry that RFC 8176 began. A passkey proves possession of a key.
	methodNames = map[string]string{
		"password":                  "pwd",
		string(limits.SMS):          "sms",
		string(limits.TOTP):         "otp",
		string(limits.RecoveryCode): "otp",
		string(limits.Passkey):      "pop",
	}
)

// knownScopes drops the scopes that mean nothing here, as OpenID Connect asks.
func knownScopes(asked []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return !slices.Contains(asked, scope) })
}

// claimsOf is what both userinfo and ID tokens say about a person.
func (p *provider) claimsOf(who sso.Identity) map[string]any {
	claims := map[string]any{
		"sub":                 who.ID,
		"groups":              append([]string{}, who.Groups...), // never null
		"cooling_off_until":   0,
		"auth_time":           who.Authenticated.Unix(),
		"browser_known_since": who.BrowserKnownSince.Unix(),
		"amr":                 p.methodsOf(who),
	}
	if who.Cooling(p.site.Clock()) {
		claims["cooling_off_until"] = who.CoolingUntil.Unix()
	}
	if slices.Contains(who.Scopes, oidc.ScopeProfile) {
		claims["preferred_username"] = who.Username
		claims["name"] = cmp.Or(who.Name, who.Username)
		if who.Language != "" {
			claims["locale"] = who.Language
		}
	}
	if slices.Contains(who.Scopes, oidc.ScopeEmail) {
		// A placeholder has no email_verified at all, since some apps turn away anyone for whom it is false.
		claims["email"] = sso.PlaceholderEmail(who.ID)
		if email, has := who.One(auth.Email); has {
			claims["email"] = email.Shown()
			claims["email_verified"] = email.State != auth.Unproven
		}
	}
	if phone, has := who.One(auth.Phone); has && slices.Contains(who.Scopes, oidc.ScopePhone) {
		claims["phone_number"] = phone.Value
		claims["phone_number_verified"] = phone.State != auth.Unproven
	}
	return claims
}

// introspectionOf is what userinfo would say, and the members of RFC 7662.
func (p *provider) introspectionOf(app *apps.App, live sso.LiveToken) map[string]any {
	claims := p.claimsOf(live.Identity)
	claims["active"] = true
	claims["iss"] = p.issuer
	claims["client_id"] = app.ClientID
	claims["scope"] = strings.Join(live.Scopes, " ")
	claims["exp"] = live.Expires.Unix()
	if live.Access { // an API can tell by these that it was not handed a refresh token
		claims["token_type"] = oidc.BearerToken
		claims["aud"] = app.ClientID
	}
	if slices.Contains(live.Scopes, oidc.ScopeProfile) {
		claims["username"] = live.Username
	}
	return claims
}

func (p *provider) methodsOf(who sso.Identity) (names []string) {
	for _, method := range who.Methods {
		names = append(names, methodNames[method])
	}
	// A passkey signs in alone only after a PIN or a fingerprint.
	unlockedPasskey := slices.Contains(who.Methods, string(limits.Passkey))
	if len(names) > 1 || unlockedPasskey {
		names = append(names, "mfa")
	}
	return names
}

func (p *provider) idToken(app *apps.App, issue *sso.Issue) (string, error) {
	accessHash, err := oidc.ClaimHash(issue.AccessToken, algorithm)
	if err != nil {
		return "", err
	}
	return sign(issue.Key, "JWT", &oidc.IDTokenClaims{
		TokenClaims: oidc.TokenClaims{
			Issuer:          p.issuer,
			Audience:        oidc.Audience{app.ClientID},
			AuthorizedParty: app.ClientID,
			IssuedAt:        oidc.FromTime(issue.Issued),
			Expiration:      oidc.FromTime(issue.Expires),
			Nonce:           issue.Nonce,
		},
		AccessTokenHash: accessHash,
		SessionID:       issue.SessionMark,
		Claims:          p.claimsOf(issue.Identity),
	})
}

func sign(with sso.SigningKey, kind jose.ContentType, claims any) (string, error) {
	key := jose.JSONWebKey{Key: with.Private, KeyID: with.ID}
	options := new(jose.SignerOptions).WithType(kind)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, options)
	if err != nil {
		return "", err
	}
	return crypto.Sign(claims, signer)
}

// hint is an ID token that an app sent back to say whom it means. It may have
// expired, and its key may be gone, so only a verified one counts as evidence.
type hint struct {
	oidc.IDTokenClaims
	verified bool
}

func (p *provider) readHint(ctx context.Context, token string) (h hint, err error) {
	signed, malformed := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{algorithm})
	if malformed != nil {
		return hint{}, nil
	}
	if signed.Signatures[0].Header.ExtraHeaders[jose.HeaderType] == logoutTokenType {
		return hint{}, nil
	}
	_, malformed = oidc.ParseToken(token, &h.IDTokenClaims)
	if malformed != nil {
		return hint{}, nil
	}
	published, err := p.sso.PublishedKeys(ctx)
	if key := published[signed.Signatures[0].Header.KeyID]; key != nil {
		_, forged := signed.Verify(key)
		h.verified = forged == nil
	}
	return h, err
}
