package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/limits"
	"holdfast/templates"
	"holdfast/web/site"
)

// confirm shows what an action will do before its button does it.
func (p pages) confirm(action string) site.Handler {
	return func(r *site.Request) error {
		o, err := p.auth.Overview(r.Ctx(), r.Session)
		if err != nil {
			return err
		}
		policy := p.auth.Policy()
		view := templates.Confirm{
			Action:       action,
			CoolingOff:   policy.CoolingOff,
			DeletionWait: policy.DeletionWait,
			HasApp:       len(o.Live(auth.TOTP)) > 0,
		}
		if view.HasTarget() {
			target, found := o.Find(r.QueryParam("id"))
			if !found {
				return r.Go("/account")
			}
			view.Target = credentialView(target)
			view.OnlyContact = len(o.Reachable) == 1 && o.Reachable[0].ID == target.ID
		}
		return r.Show(http.StatusOK, templates.ConfirmPage(view))
	}
}

// again is Again for a form that has no pauses of its own: a refusal gets a page to itself.
func again(r *site.Request, err error, fields site.Fields, page templ.Component) error {
	if errors.As(err, new(*limits.Refusal)) {
		return err
	}
	return r.Again(err, fields, page)
}

func (p pages) showName(r *site.Request) error {
	return r.Show(http.StatusOK, templates.NamePage(r.Session.Name))
}

func (p pages) setName(r *site.Request) error {
	if err := p.auth.SetName(r.Ctx(), r.Session, r.Field("name")); err != nil {
		return r.Again(err, site.Fields{Name: "name"}, templates.NamePage(r.Field("name")))
	}
	return r.GoDone("/account", "saved")
}

func (p pages) showPassword(r *site.Request) error {
	if !r.Session.UsesPassword {
		return auth.ErrNotOffered
	}
	return r.Show(http.StatusOK, templates.ChangePasswordPage())
}

func (p pages) changePassword(r *site.Request) error {
	if err := p.auth.ChangePassword(r.Ctx(), r.Browser, r.Session, r.Field("password")); err != nil {
		return again(r, err, site.Fields{Password: "password"}, templates.ChangePasswordPage())
	}
	return r.GoDone("/account", "saved")
}

func (p pages) showEmail(r *site.Request) error {
	if !r.Page.Has.Email {
		return auth.ErrNotOffered
	}
	return r.Show(http.StatusOK, templates.ChangeEmailPage(""))
}

func (p pages) changeEmail(r *site.Request) error {
	if err := p.auth.ChangeEmail(r.Ctx(), r.Browser, r.Session, r.Field("email")); err != nil {
		return r.Again(err, site.Fields{Identifier: "email"}, templates.ChangeEmailPage(r.Field("email")))
	}
	return r.GoDone("/account", "confirm")
}

func (p pages) showPhone(r *site.Request) error {
	if !r.Page.Has.SMS {
		return auth.ErrNotOffered
	}
	return r.Show(http.StatusOK, templates.ChangePhonePage(""))
}

func (p pages) changePhone(r *site.Request) error {
	f, err := p.auth.ChangePhone(r.Ctx(), r.Browser, r.Session, r.Field("phone"))
	if err != nil {
		return r.Again(err, site.Fields{Identifier: "phone"}, templates.ChangePhonePage(r.Field("phone")))
	}
	return goToStep(r, f)
}

func (p pages) showNewPasskey(r *site.Request) error {
	if !r.Page.Has.Passkeys {
		return auth.ErrNotOffered
	}
	return r.Show(http.StatusOK, templates.NewPasskeyPage())
}

func (p pages) promptNewPasskey(r *site.Request) error {
	ceremony, err := p.auth.PromptNewPasskey(r.Ctx(), r.Browser, r.Session)
	return sendCeremony(r, ceremony, err)
}

func (p pages) addPasskey(r *site.Request) error {
	f, err := p.auth.AddPasskey(r.Ctx(), r.Browser, r.Session, passkeyForm(r))
	if err != nil {
		return again(r, err, site.Fields{}, templates.NewPasskeyPage())
	}
	return goToStep(r, f)
}

func (p pages) showPasskeyName(r *site.Request) error {
	o, err := p.auth.Overview(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	passkey, found := o.Find(r.QueryParam("id"))
	if !found || passkey.Kind != auth.Passkey {
		return r.Go("/account")
	}
	return r.Show(http.StatusOK, templates.PasskeyNamePage(passkey.ID, passkey.Label))
}

func (p pages) renamePasskey(r *site.Request) error {
	id, name := r.Field("id"), r.Field("name")
	if err := p.auth.RenamePasskey(r.Ctx(), r.Session, id, name); err != nil {
		return r.Again(err, site.Fields{Name: "name"}, templates.PasskeyNamePage(id, name))
	}
	return r.GoDone("/account", "saved")
}

func (p pages) beginTOTP(r *site.Request) error {
	f, err := p.auth.BeginTOTP(r.Ctx(), r.Browser, r.Session)
	return p.proceed(r, f, err)
}

func (p pages) beginConfirming(r *site.Request) error {
	f, err := p.auth.BeginConfirming(r.Ctx(), r.Browser, r.Session, r.Field("id"))
	return p.proceed(r, f, err)
}

func (p pages) newRecoveryCodes(r *site.Request) error {
	f, err := p.auth.NewRecoveryCodes(r.Ctx(), r.Browser, r.Session)
	return p.proceed(r, f, err)
}

func (p pages) remove(r *site.Request) error {
	err := p.auth.Remove(r.Ctx(), r.Browser, r.Session, r.Field("id"))
	return then(r, "/account", "saved", err)
}

func (p pages) setState(state auth.State) site.Handler {
	return func(r *site.Request) error {
		err := p.auth.SetState(r.Ctx(), r.Browser, r.Session, r.Field("id"), state)
		return then(r, "/account", "saved", err)
	}
}

func (p pages) askDeletion(r *site.Request) error {
	err := p.auth.AskDeletion(r.Ctx(), r.Browser, r.Session)
	return then(r, "/account", "", err)
}
