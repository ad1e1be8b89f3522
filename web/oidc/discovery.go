package oidc

import (
	"context"
	"maps"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/text/language"
)

var (
	grantTypes    = []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken}
	authMethods   = []oidc.AuthMethod{oidc.AuthMethodBasic, oidc.AuthMethodPost, oidc.AuthMethodNone}
	responseModes = []string{string(oidc.ResponseModeQuery), string(oidc.ResponseModeFragment), formPost}
)

const (
	formPost     = string(oidc.ResponseModeFormPost)
	promptCreate = "create"
)

// prompts lists the values of prompt that can be acted on.
func (p *provider) prompts() []string {
	prompts := []string{oidc.PromptNone, oidc.PromptLogin, oidc.PromptConsent, oidc.PromptSelectAccount}
	if p.auth.SignUp {
		return append(prompts, promptCreate)
	}
	return prompts
}

func (p *provider) locales() (locales oidc.Locales) {
	for _, printer := range p.site.Languages.Languages() {
		locales = append(locales, language.Make(printer.Tag()))
	}
	return locales
}

// Discovery implements op.Server.
func (p *provider) Discovery(context.Context, *op.Request[struct{}]) (*op.Response, error) {
	return op.NewResponse(struct {
		oidc.DiscoveryConfiguration
		Prompts     []string `json:"prompt_values_supported"`
		NamesIssuer bool     `json:"authorization_response_iss_parameter_supported"`
	}{
		Prompts: p.prompts(), NamesIssuer: true,
		DiscoveryConfiguration: oidc.DiscoveryConfiguration{
			Issuer:                p.issuer,
			AuthorizationEndpoint: p.issuer + authorizePath,
			TokenEndpoint:         p.issuer + tokenPath,
			UserinfoEndpoint:      p.issuer + userinfoPath,
			RevocationEndpoint:    p.issuer + revokePath,
			IntrospectionEndpoint: p.issuer + introspectPath,
			EndSessionEndpoint:    p.issuer + logoutPath,
			JwksURI:               p.issuer + keysPath,

			ScopesSupported:                        scopes,
			ClaimsSupported:                        claimNames,
			GrantTypesSupported:                    grantTypes,
			ResponseTypesSupported:                 []string{string(oidc.ResponseTypeCode)},
			ResponseModesSupported:                 responseModes,
			SubjectTypesSupported:                  []string{"public"},
			IDTokenSigningAlgValuesSupported:       []string{string(algorithm)},
			CodeChallengeMethodsSupported:          []oidc.CodeChallengeMethod{oidc.CodeChallengeMethodS256},
			TokenEndpointAuthMethodsSupported:      authMethods,
			RevocationEndpointAuthMethodsSupported: authMethods,
			UILocalesSupported:                     p.locales(),

			IntrospectionEndpointAuthMethodsSupported: []oidc.AuthMethod{oidc.AuthMethodBasic, oidc.AuthMethodPost},
			BackChannelLogoutSupported:                true,
			BackChannelLogoutSessionSupported:         true,
		},
	}), nil
}

// Keys implements op.Server.
func (p *provider) Keys(ctx context.Context, _ *op.Request[struct{}]) (*op.Response, error) {
	published, err := p.sso.PublishedKeys(ctx)
	var set jose.JSONWebKeySet
	for _, id := range slices.Sorted(maps.Keys(published)) {
		set.Keys = append(set.Keys, jose.JSONWebKey{
			Key:       published[id],
			KeyID:     id,
			Algorithm: string(algorithm),
			Use:       oidc.KeyUseSignature,
		})
	}
	return p.reply(ctx, set, err)
}
