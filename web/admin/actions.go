package admin

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/internal/problem"
	"holdfast/templates"
)

var errUnconfirmed = problem.Invalid(problem.Username, "unconfirmed", "type the account's username to confirm")

const invited = "Invited. The link also goes to any contact that this server can reach."

// action is something to do to an account, for a reason.
type action struct {
	templates.AdminAction
	needs admin.Permission
	done  string
	suits func(admin.User) bool // whether to offer it; the operation decides whether to allow it
	take  operation
	// reaches, if set, says which users an actor who has the permission may take it on.
	reaches func(admin.Actor, admin.User) bool
}

// permits reports whether an actor's role reaches to taking the action on a user.
func (a action) permits(by admin.Actor, u admin.User) bool {
	if a.reaches != nil && !a.reaches(by, u) {
		return false
	}
	return by.May(a.needs) && (!u.Staff() || by.May(admin.Administrators))
}

type operation func(r *request, u admin.User) (admin.OwnerLink, error)

func linking(do func(context.Context, admin.Actor, string, string) (admin.OwnerLink, error)) operation {
	return func(r *request, u admin.User) (admin.OwnerLink, error) {
		return do(r.Ctx(), r.actor, u.ID, r.Field("reason"))
	}
}

func plain(do func(context.Context, admin.Actor, string, string) error) operation {
	return func(r *request, u admin.User) (admin.OwnerLink, error) {
		return admin.OwnerLink{}, do(r.Ctx(), r.actor, u.ID, r.Field("reason"))
	}
}

func mayRecover(by admin.Actor, u admin.User) bool { return u.CanObject || by.May(admin.Restore) }

func isSetUpAndEnabled(u admin.User) bool { return !u.NeedsSetUp && !u.Disabled }

func (c console) actions() []action {
	type words = templates.AdminAction
	return []action{{
		AdminAction: words{
			Name:  "unfreeze",
			Title: "Lift the freeze",
			About: "Settle any dispute first. The owner then proves a factor to get back in.",
		},
		needs: admin.Restore,
		done:  "The freeze is lifted.",
		take:  c.unfreeze,
		suits: func(u admin.User) bool { return u.Frozen },
	}, {
		AdminAction: words{
			Name:  "edit",
			Title: "Change details",
			About: "The name, the groups, and whether they may use this console.",
		},
		needs: admin.Users,
		done:  "The details are saved.",
		take:  c.edit,
	}, {
		AdminAction: words{
			Name:  "invite",
			Title: "Invite again",
			About: "Makes and sends a new invitation. The old one stops working.",
		},
		needs: admin.Users,
		done:  invited,
		take:  linking(c.admin.Reinvite),
		suits: func(u admin.User) bool { return u.NeedsSetUp && !u.Disabled },
	}, {
		AdminAction: words{
			Name:  "contacts",
			Title: "Correct the contacts",
			About: "For a mistyped address or number. The old invitation stops working, and a new one is sent.",
		},
		needs: admin.Users,
		done:  "The contacts are saved.",
		take:  c.correctContacts,
		suits: func(u admin.User) bool { return u.NeedsSetUp && !u.Disabled },
	}, {
		AdminAction: words{
			Name:  "reset",
			Title: "Make a reset link",
			About: "For a forgotten password. The link still needs one of the account's factors.",
		},
		needs: admin.Restore,
		done:  "The reset link is ready.",
		take:  linking(c.admin.MakeResetLink),
		suits: func(u admin.User) bool {
			return u.UsesPassword && isSetUpAndEnabled(u) && !u.Frozen && !u.NoFactor
		},
	}, {
		AdminAction: words{
			Name:  "recover",
			Title: "Start a recovery",
			About: "For lost factors. The link works after a wait, in which every contact is told and can cancel.",
		},
		needs: admin.Recover,
		done:  "The recovery has started.",
		take:  c.startRecovery,
		suits: func(u admin.User) bool { return isSetUpAndEnabled(u) && !u.Staff() && u.RecoveryReady.IsZero() },

		reaches: mayRecover,
	}, {
		AdminAction: words{
			Name:  "cancel-recovery",
			Title: "Cancel the recovery",
			About: "Its link stops working, and every contact is told.",
		},
		needs: admin.Recover,
		done:  "The recovery is cancelled.",
		take:  plain(c.admin.CancelUserRecovery),
		suits: func(u admin.User) bool { return !u.RecoveryReady.IsZero() },
	}, {
		AdminAction: words{
			Name:  "sign-out",
			Title: "End all sessions",
			About: "Signs the account out everywhere, and ends its app passwords. It can sign in again.",
		},
		needs: admin.Support,
		done:  "All sessions have ended.",
		take:  plain(c.admin.SignOutUser),
		suits: func(u admin.User) bool { return isSetUpAndEnabled(u) && !u.Frozen },
	}, {
		AdminAction: words{
			Name:  "freeze",
			Title: "Freeze",
			About: "For a takeover. Signs everyone out, voids the password and undoes a running cooling-off's changes.",
			Grave: true,
		},
		needs: admin.Support,
		done:  "The account is frozen.",
		take:  plain(c.admin.FreezeUser),
		suits: func(u admin.User) bool { return !u.Frozen && !u.NeedsSetUp },
	}, {
		AdminAction: words{
			Name:  "disable",
			Title: "Disable",
			About: "Signs the account out and keeps it out, until an administrator enables it.",
			Grave: true,
		},
		needs: admin.Users,
		done:  "The account is disabled.",
		take:  plain(c.admin.DisableUser),
		suits: func(u admin.User) bool { return !u.Disabled || u.DisabledByKey },
	}, {
		AdminAction: words{
			Name:  "enable",
			Title: "Enable",
			About: "Lets the account sign in again.",
		},
		needs: admin.Users,
		done:  "The account is enabled.",
		take:  plain(c.admin.EnableUser),
		suits: func(u admin.User) bool { return u.Disabled },
	}, {
		AdminAction: words{
			Name:  "cancel-deletion",
			Title: "Cancel the deletion",
			About: "Keeps the account, and tells every contact.",
		},
		needs: admin.Users,
		done:  "The deletion is cancelled.",
		take:  plain(c.admin.CancelUserDeletion),
		suits: func(u admin.User) bool { return !u.DeleteAt.IsZero() },
	}, {
		AdminAction: words{
			Name:  "delete",
			Title: "Delete",
			About: "Erases the account at once and for good. The log keeps only what administrators did to it.",
			Grave: true,
		},
		needs: admin.Users,
		done:  "The account is deleted.",
		take:  c.delete,
	}}
}

func (c console) edit(r *request, u admin.User) (admin.OwnerLink, error) {
	e := admin.Edit{
		Name:    new(r.Field("name")),
		Groups:  new(strings.Split(r.Field("groups"), ",")),
		Admin:   new(r.Field("admin") != ""),
		Support: new(r.Field("support") != ""),
		Seen:    new(r.Field("seen")),
	}
	return admin.OwnerLink{}, c.admin.EditUser(r.Ctx(), r.actor, u.ID, e, r.Field("reason"))
}

func (c console) correctContacts(r *request, u admin.User) (admin.OwnerLink, error) {
	typed := admin.Contacts{Email: new(r.Field("email")), Phone: new(r.Field("phone"))}
	return c.admin.CorrectContacts(r.Ctx(), r.actor, u.ID, typed, r.Field("reason"))
}

func (c console) unfreeze(r *request, u admin.User) (admin.OwnerLink, error) {
	return c.admin.UnfreezeUser(r.Ctx(), r.actor, u.ID, r.Field("trust_phone") != "", r.Field("reason"))
}

func (c console) startRecovery(r *request, u admin.User) (admin.OwnerLink, error) {
	return c.admin.RecoverUser(r.Ctx(), r.actor, u.ID, false, r.Field("reason"))
}

func (c console) delete(r *request, u admin.User) (admin.OwnerLink, error) {
	if !strings.EqualFold(strings.TrimSpace(r.Field("username")), u.Username) {
		return admin.OwnerLink{}, errUnconfirmed
	}
	return plain(c.admin.DeleteUser)(r, u)
}

// detailsForm is the form that changes a user's details, filled in as they are now.
func detailsForm(u admin.User) url.Values {
	form := url.Values{"name": {u.Name}, "groups": {strings.Join(u.Groups, ", ")}, "seen": {u.DetailsMark()}}
	form.Set("email", u.Email)
	form.Set("phone", u.Phone)
	if u.Admin {
		form.Set("admin", "yes")
	}
	if u.Support {
		form.Set("support", "yes")
	}
	return form
}

func (c console) showAction(a action) handler {
	return func(r *request) error {
		p, err := c.admin.Profile(r.Ctx(), r.actor, r.Param("id"))
		if !a.permits(r.actor, p.User) {
			return admin.ErrForbidden
		}
		form := c.keptForm(r, detailsForm(p.User))
		return show(r, err, templates.AdminActionPage(c.profileView(r, p), a.AdminAction, form))
	}
}

func (c console) takeAction(a action) handler {
	return func(r *request) error {
		p, err := c.admin.Profile(r.Ctx(), r.actor, r.Param("id"))
		if err != nil {
			return err
		}
		if !a.permits(r.actor, p.User) {
			return admin.ErrForbidden
		}
		link, err := a.take(r, p.User)
		switch {
		case errors.Is(err, auth.ErrStale):
			return c.signInAndReturn(r)
		case errors.Is(err, admin.ErrStaleDetails):
			form := detailsForm(p.User)
			form.Set("reason", r.Field("reason"))
			return show(r, err, templates.AdminActionPage(c.profileView(r, p), a.AdminAction, form))
		case err != nil:
			return show(r, err, templates.AdminActionPage(c.profileView(r, p), a.AdminAction, r.HTTP().PostForm))
		case link.Link != "":
			return c.goToLink(r, p.ID, a.done, link)
		case a.Name == "delete":
			return r.GoDone("/admin/users", a.done+" Its username was "+p.Username+".")
		}
		return r.GoDone("/admin/users/"+p.ID, a.done)
	}
}
