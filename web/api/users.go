package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/internal/fair"
	"holdfast/web/site"
)

// usualReason is logged for routine work that came with no reason.
const usualReason = "through the API"

func (a *api) addUsers() {
	add(a, operation{
		ID: "list-users", Method: http.MethodGet, Path: "/users", Summary: "Search the users",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.listUsers)
	add(a, operation{
		ID: "get-user", Method: http.MethodGet, Path: "/users/{id}", Summary: "Read a user",
		Needs: apikey.Read, Cost: fair.Reads,
	}, a.getUser)
	add(a, operation{
		ID: "add-user", Method: http.MethodPost, Path: "/users", Summary: "Add a user",
		Description: "The contacts count as verified.",
		Needs:       apikey.Users, Cost: site.StoresSends, Status: http.StatusCreated, Idempotent: true,
	}, a.addUser)
	add(a, operation{
		ID: "edit-user", Method: http.MethodPatch, Path: "/users/{id}", Summary: "Change a user",
		Description: "Contacts can be changed only while an account that a key added is not set up yet.",
		Needs:       apikey.Users, Cost: site.StoresSends,
	}, a.editUser)
	add(a, operation{
		ID: "delete-user", Method: http.MethodDelete, Path: "/users/{id}", Summary: "Delete a user, after a wait",
		Description: "The owner is told, and can call it off.",
		Needs:       apikey.Users, Cost: site.StoresSends, Status: http.StatusAccepted,
	}, a.deleteUser)
}

// UserPath names a user.
type UserPath struct {
	ID string `path:"id" doc:"The user's id, which is the sub of their ID tokens."`
}

func (a *api) getUser(ctx context.Context, by apikey.Caller, in *UserPath) (admin.User, error) {
	return a.admin.User(ctx, admin.Key(by), in.ID)
}

type userSearch struct {
	Paging
	For   string `query:"q" doc:"An id, or the start of a username, name, email address or phone number."`
	Group string `query:"group"`
	State string `query:"state" enum:"admin,support,cooling,disabled,frozen,leaving,recovering"`
}

func (a *api) listUsers(ctx context.Context, by apikey.Caller, in *userSearch) (page[admin.User], error) {
	after, err := in.place()
	if err != nil {
		return page[admin.User]{}, err
	}
	q := admin.UserSearch{For: in.For, Group: in.Group, State: in.State, After: after, Most: in.Limit}
	users, next, err := a.admin.Users(ctx, admin.Key(by), q)
	return page[admin.User]{Items: users, Next: cursorOf(next)}, err
}

type newUser struct {
	Username       string   `json:"username"`
	Name           string   `json:"name,omitempty" doc:"The name that apps show."`
	Email          string   `json:"email,omitempty"`
	Phone          string   `json:"phone,omitempty"`
	Groups         []string `json:"groups,omitempty" maxItems:"100"`
	SendInvitation *bool    `json:"send_invitation,omitempty" doc:"Unless false, the invitation goes to the contacts."`
	Reason         string   `json:"reason,omitempty" doc:"Why, for the event log."`
}

func (a *api) addUser(ctx context.Context, by apikey.Caller, in *struct{ Body newUser }) (admin.AddedUser, error) {
	b := in.Body
	u := admin.NewUser{
		Username: b.Username, Name: b.Name, Email: b.Email, Phone: b.Phone, Groups: b.Groups,
		Reason: cmp.Or(b.Reason, usualReason),
	}
	send := b.SendInvitation == nil || *b.SendInvitation
	return a.admin.AddUser(ctx, admin.Key(by), u, send)
}

type userChange struct {
	Name   *string   `json:"name,omitempty"`
	Groups *[]string `json:"groups,omitempty" maxItems:"100" doc:"Replaces all of the user's groups."`
	Email  *string   `json:"email,omitempty" doc:"An empty one is removed."`
	Phone  *string   `json:"phone,omitempty" doc:"An empty one is removed."`
	Reason string    `json:"reason,omitempty" doc:"Why, for the event log."`
}

type editUserInput struct {
	UserPath
	Body userChange
}

func (a *api) editUser(ctx context.Context, by apikey.Caller, in *editUserInput) (admin.User, error) {
	details := admin.Edit{Name: in.Body.Name, Groups: in.Body.Groups}
	contacts := admin.Contacts{Email: in.Body.Email, Phone: in.Body.Phone}
	return a.admin.UpdateUser(ctx, admin.Key(by), in.ID, details, contacts, cmp.Or(in.Body.Reason, usualReason))
}

type deleteUserInput struct {
	UserPath
	Body *reason
}

type deletion struct {
	ID       string    `json:"id"`
	DeleteAt time.Time `json:"delete_at"`
}

func (a *api) deleteUser(ctx context.Context, by apikey.Caller, in *deleteUserInput) (deletion, error) {
	why := usualReason
	if in.Body != nil {
		why = in.Body.Reason
	}
	at, err := a.admin.ScheduleDeletion(ctx, admin.Key(by), in.ID, why)
	return deletion{ID: in.ID, DeleteAt: at}, err
}
