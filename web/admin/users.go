package admin

import (
	"strings"
	"time"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func userView(u auth.User) templates.AdminUser {
	return templates.AdminUser{
		ID: u.ID, Username: u.Username, Name: u.Name, Email: u.Email, Phone: u.Phone, Groups: u.Groups, States: u.States(), Frozen: u.Frozen,
		Created: u.Created, CoolingUntil: u.CoolingUntil, RecoveryReady: u.RecoveryReady, DeleteAt: u.DeleteAt,
	}
}

func (c console) profileView(p auth.Profile) templates.AdminProfile {
	view := templates.AdminProfile{
		AdminUser: userView(p.User), Holds: views(p.Holds, c.holdView), Disputes: views(p.Disputes, disputeView), Events: views(p.Events, eventView),
		Holdings: views(p.Holdings, func(h auth.Holding) templates.AdminHolding {
			return templates.AdminHolding{ID: h.ID, Kind: string(h.Kind), Label: h.Label, State: string(h.State), Added: h.Added, Removed: h.Removed}
		}),
		Sessions: views(p.Sessions, func(s auth.SessionEntry) templates.Browser {
			return templates.Browser{Name: s.Browser, Address: s.Address, Seen: s.Seen}
		}),
	}
	for _, a := range c.actions() {
		if a.suits == nil || a.suits(p.User) {
			view.Actions = append(view.Actions, a.AdminAction)
		}
	}
	return view
}

func (c console) showUsers(r *site.Request) error {
	q := auth.UserSearch{For: r.QueryParam("q"), State: r.QueryParam("state"), After: r.QueryParam("after"), Most: pageLength}
	users, next, err := c.auth.Users(r.Ctx(), q)
	view := templates.AdminUsers{Done: c.done(r), Query: r.QueryParams(), Users: views(users, userView)}
	if q.After != "" {
		view.Paging.First = relink(r, r.Page.Path)
	}
	if next != "" {
		view.Paging.Next = relink(r, r.Page.Path, "after", next)
	}
	return show(r, err, templates.AdminUsersPage(view))
}

func (c console) showUser(r *site.Request) error {
	p, err := c.auth.Profile(r.Ctx(), r.Param("id"))
	return show(r, err, templates.AdminUserPage(c.profileView(p), c.done(r)))
}

func (c console) showInvite(r *site.Request) error {
	return show(r, nil, templates.AdminInvitePage(nil))
}

func (c console) invite(r *site.Request) error {
	u := auth.NewUser{
		Username: r.Field("username"), Name: r.Field("name"), Email: r.Field("email"), Phone: r.Field("phone"),
		Groups: strings.Split(r.Field("groups"), ","), Admin: r.Field("admin") != "", Reason: r.Field("reason"),
	}
	link, err := c.auth.AddUser(r.Ctx(), actor(r), u, true)
	if err != nil {
		return show(r, err, templates.AdminInvitePage(r.Request().PostForm))
	}
	id, err := c.auth.UserID(r.Ctx(), u.Username)
	if err != nil {
		return err
	}
	if link == "" { // a phone number is all that a server without passwords needs
		return r.Go("/admin/users/" + id)
	}
	added, until := templates.AdminUser{ID: id, Username: u.Username}, c.site.Clock().Add(c.auth.Policy().InviteLinkLife)
	return show(r, nil, templates.AdminHandoverPage(added, invited, link, time.Time{}, until))
}
