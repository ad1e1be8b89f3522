package oidc

import (
	"net/http"
	"slices"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"holdfast/templates"
	"holdfast/web/site"
)

// answer is what goes back to the app at the end of an authorization request.
type answer struct {
	Code        string `schema:"code,omitempty"`
	Error       string `schema:"error,omitempty"`
	Description string `schema:"error_description,omitempty"`
	State       string `schema:"state,omitempty"`
	Issuer      string `schema:"iss"`
}

func (a answer) fields() []templates.Hidden {
	all := []templates.Hidden{
		{Name: "code", Value: a.Code},
		{Name: "error", Value: a.Error},
		{Name: "error_description", Value: a.Description},
		{Name: "state", Value: a.State},
		{Name: "iss", Value: a.Issuer},
	}
	return slices.DeleteFunc(all, func(field templates.Hidden) bool { return field.Value == "" })
}

// takesForms reports whether a form can be posted to an address. An app's own scheme takes none.
func takesForms(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// sendAnswer reads the query, since a request that was refused may not have been decoded.
func (p *provider) sendAnswer(r *site.Request, a *authorization, reply answer) error {
	reply.State = a.query.Get("state")
	reply.Issuer = p.issuer
	returnTo, mode := a.query.Get("redirect_uri"), a.query.Get("response_mode")
	if mode == formPost && takesForms(returnTo) {
		r.LeadsAway()
		return r.Show(http.StatusOK, templates.ReturnToAppPage(a.app.Name, returnTo, reply.fields()))
	}
	encoder := oidc.NewEncoder()
	address, err := op.AuthResponseURL(returnTo, oidc.ResponseTypeCode, oidc.ResponseMode(mode), reply, encoder)
	if err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, address)
}
