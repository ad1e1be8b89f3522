package oidc

import (
	"errors"
	"fmt"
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

// identity tells this request from any other that the browser may make.
func (a *authorization) identity() string {
	return fmt.Sprintf("%q %q %q %q", a.app.ClientID, a.State, a.Nonce, a.CodeChallenge)
}

// authorize serves the request, and also the form that confirms it.
func (p *provider) authorize(r *site.Request) error {
	query := r.QueryParams()
	r.PreferLanguages(query.Get("ui_locales"))
	clientID, returnTo := query.Get("client_id"), query.Get("redirect_uri")
	a := &authorization{app: p.apps.List().Client(clientID), query: query}
	switch {
	case a.app == nil:
		p.logRefusal(r, clientID, "unlisted client_id", unknownClient)
		return r.Show(http.StatusBadRequest, templates.AppMistakePage(templates.UnknownClient))
	case len(query["redirect_uri"]) > 1 || !a.app.Redirects(returnTo):
		p.logRefusal(r, clientID, "unlisted redirect_uri",
			"if it is the app's, add "+quoted(returnTo)+" to redirect_uris")
		return r.Show(http.StatusBadRequest, templates.AppMistakePage(templates.UnknownRedirect))
	}
	code, err := p.decide(r, a)
	if refusal, refused := errors.AsType[*oidc.Error](err); refused {
		p.logRefusal(r, clientID, string(refusal.ErrorType), refusal.Description)
		return p.sendAnswer(r, a, answer{Error: string(refusal.ErrorType), Description: refusal.Description})
	}
	if code == "" {
		return err // a page was shown, or has to be
	}
	return p.sendAnswer(r, a, answer{Code: code})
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

	signedInForThis := signedIn && p.sso.SignedInOnDemand(session, a.identity(), a.query.Get(demandParameter))
	someoneElse := signedIn && a.IDTokenHint != "" && hinted.Subject != session.AccountID
	tooOld := signedIn && !signedInForThis && p.exceedsMaxAge(a, session)
	needsSignIn := !signedIn || someoneElse || tooOld
	switch {
	case pressed && r.Field("cancel") != "":
		return "", oidc.ErrAccessDenied().WithDescription("the person chose not to continue")
	case someoneElse && signedInForThis: // asking again would go round in circles
		return "", oidc.ErrLoginRequired().WithDescription("someone other than id_token_hint names has signed in")
	case needsSignIn && silent:
		return "", oidc.ErrLoginRequired().WithDescription("the person must sign in: ask again without prompt=none")
	case a.prompts(promptCreate):
		return "", r.Go("/signup?" + url.Values{"next": {p.afterSignIn(a)}}.Encode())
	case needsSignIn:
		return "", r.Go(p.signInURL(a, signedIn))
	case !a.app.Admits(session.Groups):
		return "", p.turnAway(r, a)
	case !a.app.Accepts(session.TrustedMethods(p.site.Clock())):
		return "", p.askForFactor(r, a)
	case a.needsConfirming() && silent:
		return "", &oidc.Error{ErrorType: "consent_required", Description: "ask again without prompt=none"}
	case a.needsConfirming() && !pressed:
		return "", p.askToConfirm(r, a)
	}
	code, err = p.sso.Authorize(r.Ctx(), r.Browser.Origin, session, a.app, sso.Authorization{
		RedirectURI: a.RedirectURI, Challenge: a.CodeChallenge, Nonce: a.Nonce, Scopes: a.Scopes,
	})
	if errors.Is(err, sso.ErrNotAdmitted) {
		return "", p.turnAway(r, a)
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

// confirmation prepares a page whose form answers the request.
func (p *provider) confirmation(r *site.Request, a *authorization) templates.ConfirmApp {
	r.LeadsAway()
	r.Page.CSRF = r.Session.CSRF
	return templates.ConfirmApp{
		App:      a.app.Name,
		Username: r.Session.Username,
		Scopes:   a.Scopes,
		Action:   confirmPath + "?" + a.query.Encode(),
		Switch:   p.signInURL(a, true),
	}
}

func (p *provider) askToConfirm(r *site.Request, a *authorization) error {
	return r.Show(http.StatusOK, templates.ConfirmAppPage(p.confirmation(r, a)))
}

// turnAway explains on a page of our own, since most apps show access_denied as a bare error.
func (p *provider) turnAway(r *site.Request, a *authorization) error {
	if a.prompts(oidc.PromptNone) {
		return oidc.ErrAccessDenied().WithDescription("this account is not in a group that may use the app")
	}
	p.logRefusal(r, a.app.ClientID, "not in its groups",
		"to let "+r.Session.Username+" in, add them to one of: "+strings.Join(a.app.Groups, ", "))
	return r.Show(http.StatusForbidden, templates.AppNotInGroupPage(p.confirmation(r, a)))
}

func (p *provider) askForFactor(r *site.Request, a *authorization) error {
	fix := "the person must sign in with one of: " + strings.Join(a.app.Factors, ", ")
	if a.prompts(oidc.PromptNone) {
		return oidc.ErrLoginRequired().WithDescription("%s", fix)
	}
	p.logRefusal(r, a.app.ClientID, "needs another factor", fix)
	return r.Show(http.StatusForbidden, templates.NeedsFactorPage(a.app.Name, a.app.Factors, p.signInURL(a, true)))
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

const plainParameters = "send plain parameters, and no request object"

// maxRequest leaves room to carry a request through the sign-in pages.
const maxRequest = 6000

// check decodes the request, and refuses all but the code flow.
func (p *provider) check(a *authorization) (err error) {
	invalid := oidc.ErrInvalidRequest().WithDescription
	// The decoder ignores letter case, so a second spelling could replace the address that was checked.
	maps.DeleteFunc(a.query, func(name string, values []string) bool {
		return name != strings.ToLower(name) || slices.Equal(values, []string{""})
	})
	malformed := p.decoder.Decode(&a.AuthRequest, a.query)
	sendsPKCE := a.CodeChallenge != "" || a.CodeChallengeMethod != ""
	soundPKCE := a.CodeChallengeMethod == oidc.CodeChallengeMethodS256 && challengeForm.MatchString(a.CodeChallenge)
	offered := p.prompts()
	switch {
	case malformed != nil || repeats(a.query) || a.RedirectURI != a.query.Get("redirect_uri"):
		return invalid("a parameter is malformed or repeated")
	case len(a.query.Encode()) > maxRequest:
		return invalid("the request is longer than %d bytes", maxRequest)
	case a.query.Has("request"):
		return oidc.ErrRequestNotSupported().WithDescription(plainParameters)
	case a.query.Has("request_uri"):
		return &oidc.Error{ErrorType: "request_uri_not_supported", Description: plainParameters}
	case a.ResponseType != oidc.ResponseTypeCode:
		return &oidc.Error{ErrorType: "unsupported_response_type", Description: "response_type must be code"}
	case a.ResponseMode != "" && !slices.Contains(responseModes, string(a.ResponseMode)):
		return invalid("response_mode must be query, fragment or form_post")
	case string(a.ResponseMode) == formPost && !takesForms(a.RedirectURI):
		return invalid("response_mode form_post needs an https or http redirect_uri")
	case sendsPKCE && !soundPKCE:
		return invalid("PKCE needs a code_challenge of 43 characters and code_challenge_method S256")
	case !sendsPKCE && a.app.PublicClient():
		return invalid("turn on PKCE with S256 in the app, or give it a client secret")
	case !slices.Contains(a.Scopes, oidc.ScopeOpenID):
		return oidc.ErrInvalidScope().WithDescription("scope must include openid")
	case len(a.Nonce) > 512 || !nonceForm.MatchString(a.Nonce):
		return invalid("nonce must have up to 512 ASCII characters")
	case a.prompts(promptCreate) && !p.auth.SignUp:
		return invalid("prompt=create needs sign_up to be on")
	case slices.ContainsFunc(a.Prompt, func(prompt string) bool { return !slices.Contains(offered, prompt) }):
		return invalid("prompt must be one of: %s", strings.Join(offered, ", "))
	}
	a.Scopes = knownScopes(a.Scopes)
	a.MaxAge, err = op.ValidateAuthReqPrompt(a.Prompt, a.MaxAge) // login becomes a max_age of 0
	return err
}

// signInURL is the sign-in page, leading back to the request.
func (p *provider) signInURL(a *authorization, again bool) string {
	return site.SignInURL(p.afterSignIn(a), again)
}

// afterSignIn is the request as it goes on after a sign-in or a sign-up, which chooses an account.
func (p *provider) afterSignIn(a *authorization) string {
	query := maps.Clone(a.query)
	unanswered := slices.DeleteFunc(slices.Clone(a.Prompt), func(prompt string) bool {
		return prompt == oidc.PromptSelectAccount || prompt == promptCreate
	})
	if len(unanswered) < len(a.Prompt) {
		query.Set("prompt", strings.Join(unanswered, " "))
	}
	if a.MaxAge != nil || a.IDTokenHint != "" {
		query.Set(demandParameter, p.sso.DemandSignIn(a.identity()))
	}
	return authorizePath + "?" + query.Encode()
}
