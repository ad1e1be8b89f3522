package web

import (
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) recoverPage(identifier string) templ.Component {
	policy := p.auth.Policy()
	return templates.RecoverPage(identifier, policy.RecoveryQuick, policy.RecoverySlow)
}

func (p pages) showRecover(r *site.Request) error { return r.Show(http.StatusOK, p.recoverPage("")) }

func (p pages) beginRecovery(r *site.Request) error {
	identifier := r.Field("identifier")
	if err := p.auth.BeginRecovery(r.Ctx(), r.Browser, identifier); err != nil {
		return r.Again(err, site.Fields{Identifier: "identifier"}, p.recoverPage(identifier))
	}
	return goToSent(r, linkSentPath)
}

func (p pages) recoveryPage(_ *site.Request, f *auth.Flow) (templ.Component, error) {
	policy := p.auth.Policy()
	return templates.StartRecoveryPage(templates.RecoveryTerms{
		Username:    f.Draft.Username,
		HasPassword: f.Draft.HasPassword,
		Wait:        p.auth.RecoveryWait(f),
		Quick:       policy.RecoveryQuick,
		ToFinish:    policy.RecoveryFinish,
		UndoLife:    policy.UndoLife,
	}), nil
}

func (p pages) addPasswordToRecovery(r *site.Request) error {
	f, err := p.auth.AddPasswordToRecovery(r.Ctx(), r.Browser, r.Field("password"))
	return p.stepResult(r, f, err, auth.StepRecover, p.recoveryPage, site.Fields{Password: "password"})
}

func (p pages) startRecovery(r *site.Request) error {
	countdown, err := p.auth.StartRecovery(r.Ctx(), r.Browser, r.Field("password"))
	if err != nil {
		return p.stepResult(r, nil, err, auth.StepRecover, p.recoveryPage, site.Fields{Password: "password"})
	}
	return r.Go(countdown)
}
