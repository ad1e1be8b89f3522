package admin

import (
	"errors"
	"maps"
	"net/http"
	"net/url"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/templates"
	"holdfast/web/site"
)

// Two things travel sealed in a page's address, so that they are not lost: a link that is
// to be handed over, and a form that has to wait for a fresh sign-in.

// goToLink leads to the page that shows a link. Reloading that page makes no second link.
func (c console) goToLink(r *request, accountID, done string, link admin.OwnerLink) error {
	path := "/admin/users/" + accountID + "/link"
	sealed, err := c.admin.Keep(r.Ctx(), r.actor, path, link)
	if err != nil {
		return err
	}
	return r.GoDone(path+"?kept="+sealed, done)
}

func (c console) showLink(r *request) error {
	p, err := c.admin.Profile(r.Ctx(), r.actor, r.Param("id"))
	if err != nil {
		return err
	}
	var link admin.OwnerLink
	err = c.admin.Recall(r.Ctx(), r.actor, r.Page.Path, r.QueryParam("kept"), &link)
	if err == nil {
		_, err = c.site.Auth.ShowLink(r.Ctx(), link.Token(), 0)
	}
	if errors.Is(err, admin.ErrNotKept) || errors.Is(err, auth.ErrLink) {
		return r.Show(http.StatusGone, templates.AdminLinkGonePage(userView(p.User), errors.Is(err, auth.ErrLink)))
	}
	return show(r, err, templates.AdminOwnerLinkPage(userView(p.User), r.Done(), link.Link, link.From, link.Until))
}

// signInAndReturn asks for a fresh sign-in, which leads back to this form as it was filled in.
func (c console) signInAndReturn(r *request) error {
	form := maps.Clone(r.HTTP().PostForm)
	form.Del("csrf")
	sealed, err := c.admin.Keep(r.Ctx(), r.actor, r.Page.Path, form)
	if err != nil {
		return err
	}
	back := site.LocalPath(r.Page.Path + "?kept=" + sealed)
	if back == "" { // too long for an address
		back = r.Page.Path
	}
	return r.Go(site.SignInURL(back, true))
}

// keptForm is the form that signInAndReturn kept, or else blank.
func (c console) keptForm(r *request, blank url.Values) url.Values {
	var form url.Values
	if err := c.admin.Recall(r.Ctx(), r.actor, r.Page.Path, r.QueryParam("kept"), &form); err != nil {
		return blank
	}
	form.Set("kept", "yes")
	return form
}
