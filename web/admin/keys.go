package admin

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"holdfast/auth"
	"holdfast/auth/apikey"
	"holdfast/templates"
)

const keysPath = "/admin/keys"

func keyView(k apikey.Key) templates.AdminKey {
	return templates.AdminKey{
		Name: k.Name, Actor: k.Actor(), May: strings.ReplaceAll(k.Allowed(), ",", ", "),
		Created: k.Created, CreatedBy: k.CreatedBy, Used: k.Used, UsedFrom: k.UsedFrom,
	}
}

func (c console) showKeys(r *request) error {
	keys, err := c.admin.APIKeys(r.Ctx(), r.actor)
	return show(r, err, templates.AdminKeysPage(views(keys, keyView), r.Done()))
}

func (c console) showNewKey(r *request) error {
	return show(r, nil, templates.AdminNewKeyPage(c.keptForm(r, url.Values{})))
}

// makeKey shows the key in its reply, so that it is in no address and no history.
func (c console) makeKey(r *request) error {
	form := r.HTTP().PostForm
	name := strings.TrimSpace(r.Field("name"))
	key, err := c.admin.AddAPIKey(r.Ctx(), r.actor, name, form["may"], r.Field("reason"))
	if errors.Is(err, auth.ErrStale) {
		return c.signInAndReturn(r)
	}
	if err != nil {
		return show(r, err, templates.AdminNewKeyPage(form))
	}
	return r.Show(http.StatusOK, templates.AdminKeyMadePage(name, key))
}

func (c console) showRevokeKey(r *request) error { return c.revokeKeyPage(r, nil) }

func (c console) revokeKeyPage(r *request, revokeErr error) error {
	keys, err := c.admin.APIKeys(r.Ctx(), r.actor)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(keys, func(k apikey.Key) bool { return k.Name == r.Param("name") })
	if i < 0 {
		return r.GoDone(keysPath, "No key has that name any more.")
	}
	return show(r, revokeErr, templates.AdminRevokeKeyPage(keyView(keys[i]), r.Field("reason")))
}

func (c console) revokeKey(r *request) error {
	if err := c.admin.RevokeAPIKey(r.Ctx(), r.actor, r.Param("name"), r.Field("reason")); err != nil {
		return c.revokeKeyPage(r, err)
	}
	return r.GoDone(keysPath, "The key is revoked.")
}
