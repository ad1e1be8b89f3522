package admin

import (
	"errors"
	"strings"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/templates"
)

func userView(u admin.User) templates.AdminUser {
	return templates.AdminUser{
		ID: u.ID, Username: u.Username, Name: u.Name, Email: u.Email, Phone: u.Phone,
		Groups: u.Groups, States: u.States(), Frozen: u.Frozen, NoFactor: u.NoFactor, Staff: u.Staff(),
		Created: u.Created, CoolingUntil: u.CoolingUntil, RecoveryReady: u.RecoveryReady, DeleteAt: u.DeleteAt,
		LiftingReady: u.LiftingReady,
	}
}

func credentialView(c admin.Credential) templates.AdminCredential {
	return templates.AdminCredential{
		ID: c.ID, Kind: string(c.Kind), Label: c.Label, State: string(c.State), Added: c.Added,
		Removed: c.Removed, TakenOff: c.TakenOff,
	}
}

func sessionView(s auth.SessionEntry) templates.Browser {
	return templates.Browser{Name: s.Browser, Address: s.Address, Seen: s.Seen}
}

func (c console) profileView(r *request, p admin.Profile) templates.AdminProfile {
	view := templates.AdminProfile{
		AdminUser:   userView(p.User),
		Holds:       views(p.Holds, c.holdView),
		Disputes:    views(p.Disputes, disputeView),
		Events:      views(p.Events, eventView),
		Credentials: views(p.Credentials, credentialView),
		Sessions:    views(p.Sessions, sessionView),
	}
	view.OnlyAdminRecovers = !mayRecover(r.actor, p.User)
	for _, a := range c.actions() {
		suits := a.suits == nil || a.suits(p.User)
		if suits && a.permits(r.actor, p.User) {
			view.Actions = append(view.Actions, a.AdminAction)
		}
	}
	return view
}

func (c console) showUsers(r *request) error {
	q := admin.UserSearch{
		For:   r.QueryParam("q"),
		Group: r.QueryParam("group"),
		State: r.QueryParam("state"),
		After: r.QueryParam("after"),
		Most:  pageLength,
	}
	users, next, err := c.admin.Users(r.Ctx(), r.actor, q)
	view := templates.AdminUsers{Done: r.Done(), Query: r.QueryParams(), Users: views(users, userView)}
	if q.After != "" {
		view.Paging.First = relink(r, r.Page.Path)
	}
	if next != "" {
		view.Paging.Next = relink(r, r.Page.Path, "after", next)
		view.Paging.Short = len(users) < pageLength
	}
	return show(r, err, templates.AdminUsersPage(view))
}

func (c console) showUser(r *request) error {
	p, err := c.admin.Profile(r.Ctx(), r.actor, r.Param("id"))
	return show(r, err, templates.AdminUserPage(c.profileView(r, p), r.Done()))
}

func (c console) showInvite(r *request) error {
	return show(r, nil, templates.AdminInvitePage(c.keptForm(r, nil)))
}

func (c console) invite(r *request) error {
	u := admin.NewUser{
		Username: r.Field("username"), Name: r.Field("name"), Email: r.Field("email"), Phone: r.Field("phone"),
		Groups: strings.Split(r.Field("groups"), ","), Admin: r.Field("admin") != "", Reason: r.Field("reason"),
		Support: r.Field("support") != "", ReuseUsername: r.Field("reuse_username") != "",
	}
	added, err := c.admin.AddUser(r.Ctx(), r.actor, u, true)
	if errors.Is(err, auth.ErrStale) {
		return c.signInAndReturn(r)
	}
	if err != nil {
		return show(r, err, templates.AdminInvitePage(r.HTTP().PostForm))
	}
	if added.Invitation == "" { // a phone number is all that a server without passwords needs
		return r.GoDone("/admin/users/"+added.ID, "The account is ready. They sign in with their mobile number.")
	}
	until := c.site.Clock().Add(c.site.Auth.Policy().InviteLinkLife)
	return c.goToLink(r, added.ID, invited, admin.OwnerLink{Link: added.Invitation, Until: until})
}
