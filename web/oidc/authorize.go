package oidc

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/templates"
	"holdfast/web/site"
)

// An authorization request lives in the address bar until someone is signed in, so
// a stranger's stores nothing. Every step reads and checks it afresh.

// demandParameter carries auth's note that a new sign-in was demanded.
const demandParameter = "sign_in_demand"

// authorization is a request from a listed app, with a listed address to answer at.
type authorization struct {
	oidc.AuthRequest
	app   *apps.App
	query url.Values
}

func (a *authorization) prompts(prompt string) bool { return slices.Contains(a.Prompt, prompt) }

// answer is what goes back to the app.
type answer struct {
	Code        string `schema:"code,omitempty"`
	Error       string `schema:"error,omitempty"`
	Description string `schema:"error_description,omitempty"`
	State       string `schema:"state,omitempty"`
	Issuer      string `schema:"iss"`
}

// authorize serves the request, and also the form that confirms it.
func (p *provider) authorize(r *site.Request) error {
	query := r.QueryParams()
	a := &authorization{app: p.apps.Client(query.Get("client_id")), query: query}
	switch {
	case a.app == nil:
		return r.Show(http.StatusBadRequest, templates.AppMistakePage(templates.UnknownClient))
	case len(query["redirect_uri"]) > 1 || !a.app.Redirects(query.Get("redirect_uri")):
		return r.Show(http.StatusBadRequest, templates.AppMistakePage(templates.UnknownRedirect))
	}
	code, err := p.decide(r, a)
	reply := answer{Code: code, State: query.Get("state"), Issuer: p.issuer}
	if refusal, refused := errors.AsType[*oidc.Error](err); refused {
		reply.Error = string(refusal.ErrorType)
		reply.Description = refusal.Description
	} else if code == "" {
		return err // a page was shown, or has to be
	}
	returnTo := query.Get("redirect_uri")
	address, err := op.AuthResponseURL(returnTo, oidc.ResponseTypeCode, a.ResponseMode, reply, oidc.NewEncoder())
	if err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, address)
}

// decide returns a code, or an *oidc.Error for the app, or else has shown a page.
func (p *provider) decide(r *site.Request, a *authorization) (code string, err error) {
	if err := p.check(a); err != nil {
		return "", err
	}
	if err := r.LoadSession(); err != nil && !errors.Is(err, auth.ErrNoSession) {
		return "", err
	}
	hinted, err := p.readHint(r.Ctx(), a.IDTokenHint)
	if err != nil {
		return "", err
	}
	session := r.Session
	signedIn := session != nil
	pressed := r.Request().Method == http.MethodPost // a button on the page that confirms
	silent := a.prompts(oidc.PromptNone)             // the app wants no page shown

	signedInForThis := signedIn && p.sso.SignedInOnDemand(session, a.CodeChallenge, a.query.Get(demandParameter))
	someoneElse := signedIn && a.IDTokenHint != "" && hinted.Subject != session.AccountID
	tooOld := signedIn && !signedInForThis && p.exceedsMaxAge(a, session)
	needsSignIn := !signedIn || someoneElse || tooOld
	switch {
	case pressed && r.Field("cancel") != "":
		return "", oidc.ErrAccessDenied().WithDescription("the person chose not to continue")
	case someoneElse && signedInForThis: // asking again would go round in circles
		return "", oidc.ErrLoginRequired()
	case needsSignIn && silent:
		return "", oidc.ErrLoginRequired()
	case needsSignIn:
		return "", r.Go(p.signInURL(a, signedIn))
	case !a.app.Admits(session.Groups) && !a.prompts(oidc.PromptSelectAccount):
		return "", notAdmitted()
	case a.needsConfirming() && silent:
		return "", &oidc.Error{ErrorType: "consent_required"}
	case a.needsConfirming() && !pressed:
		return "", p.askToConfirm(r, a)
	}
	code, err = p.sso.Authorize(r.Ctx(), r.Browser.Origin, session, a.app, sso.Authorization{
		RedirectURI: a.RedirectURI, Challenge: a.CodeChallenge, Nonce: a.Nonce, Scopes: a.Scopes,
	})
	if errors.Is(err, sso.ErrNotAdmitted) {
		return "", notAdmitted()
	}
	return code, err
}

// exceedsMaxAge reports whether the sign-in was longer ago than the app accepts.
func (p *provider) exceedsMaxAge(a *authorization, session *auth.Session) bool {
	if a.MaxAge == nil {
		return false
	}
	age := p.site.Clock().Sub(session.Authenticated)
	return age.Seconds() >= float64(*a.MaxAge)
}

func (p *provider) askToConfirm(r *site.Request, a *authorization) error {
	r.LeadsAway()
	r.Page.CSRF = r.Session.CSRF
	return r.Show(http.StatusOK, templates.ConfirmAppPage(templates.ConfirmApp{
		App:      a.app.Name,
		Username: r.Session.Username,
		Scopes:   a.Scopes,
		Action:   confirmPath + "?" + a.query.Encode(),
		Switch:   p.signInURL(a, true),
	}))
}

func notAdmitted() error {
	return oidc.ErrAccessDenied().WithDescription("this account is not in a group that may use the app")
}

// needsConfirming is false for most requests, since the operator vouches for every
// listed app. But any program on a device can use a public client's id and listen
// on its scheme or port, so there the person has to agree (RFC 8252, section 8.6).
func (a *authorization) needsConfirming() bool {
	appAsks := a.prompts(oidc.PromptConsent) || a.prompts(oidc.PromptSelectAccount)
	couldBeAnyProgram := a.app.PublicClient() && !strings.HasPrefix(a.RedirectURI, "https://")
	return appAsks || couldBeAnyProgram
}

var (
	challengeForm = regexp.MustCompile(`^[\w-]{43}$`)
	nonceForm     = regexp.MustCompile(`^[ -~]*$`)
)

// maxRequest leaves room to carry a request through the sign-in pages.
const maxRequest = 6000

// check decodes the request, and refuses all but the code flow with S256.
func (p *provider) check(a *authorization) (err error) {
	invalid := oidc.ErrInvalidRequest().WithDescription
	// The decoder ignores letter case, so a second spelling could replace the address that was checked.
	maps.DeleteFunc(a.query, func(name string, values []string) bool {
		return name != strings.ToLower(name) || slices.Equal(values, []string{""})
	})
	malformed := p.decoder.Decode(&a.AuthRequest, a.query)
	switch {
	case malformed != nil || repeats(a.query) || a.RedirectURI != a.query.Get("redirect_uri"):
		return invalid("a parameter is malformed or repeated")
	case len(a.query.Encode()) > maxRequest:
		return invalid("the request is longer than %d bytes", maxRequest)
	case a.query.Has("request"):
		return oidc.ErrRequestNotSupported()
	case a.query.Has("request_uri"):
		return &oidc.Error{ErrorType: "request_uri_not_supported"}
	case a.ResponseType != oidc.ResponseTypeCode:
		return &oidc.Error{ErrorType: "unsupported_response_type", Description: "response_type must be code"}
	case a.ResponseMode != "" && !slices.Contains(responseModes, string(a.ResponseMode)):
		return invalid("response_mode must be query or fragment")
	case a.CodeChallengeMethod != oidc.CodeChallengeMethodS256 || !challengeForm.MatchString(a.CodeChallenge):
		return invalid("turn on PKCE in the app: a code_challenge with code_challenge_method S256 is required")
	case !slices.Contains(a.Scopes, oidc.ScopeOpenID):
		return oidc.ErrInvalidScope().WithDescription("scope must include openid")
	case len(a.Nonce) > 512 || !nonceForm.MatchString(a.Nonce):
		return invalid("nonce must have up to 512 ASCII characters")
	case slices.ContainsFunc(a.Prompt, func(prompt string) bool { return !slices.Contains(prompts, prompt) }):
		return invalid("prompt must be none, login, consent or select_account")
	}
	a.Scopes = knownScopes(a.Scopes)
	a.MaxAge, err = op.ValidateAuthReqPrompt(a.Prompt, a.MaxAge) // login becomes a max_age of 0
	return err
}

// signInURL is the sign-in page, leading back to the request. Signing in chooses an account.
func (p *provider) signInURL(a *authorization, again bool) string {
	query := maps.Clone(a.query)
	if a.prompts(oidc.PromptSelectAccount) {
		others := slices.DeleteFunc(slices.Clone(a.Prompt), func(prompt string) bool {
			return prompt == oidc.PromptSelectAccount
		})
		query.Set("prompt", strings.Join(others, " "))
	}
	if a.MaxAge != nil || a.IDTokenHint != "" {
		query.Set(demandParameter, p.sso.DemandSignIn(a.CodeChallenge))
	}
	return site.SignInURL(authorizePath+"?"+query.Encode(), again)
}
