package api

import (
	"context"
	"net/http"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/web/site"
)

type reason struct {
	Reason string `json:"reason" doc:"Why, for the event log."`
}

type userActionInput struct {
	UserPath
	Body reason
}

// done is the reply to an action. It tells nothing, since acting does not include reading.
type done struct{}

// addUserActions adds what can be done to one user, for a reason.
func (a *api) addUserActions() {
	actions := []struct {
		name, summary string
		needs         apikey.Permission
		take          func(ctx context.Context, by admin.Actor, id, reason string) error
	}{
		{"invite", "Send a new invitation to a user who is not set up yet", apikey.Users, a.invite},
		{"disable", "Sign a user out and keep them out", apikey.Users, a.admin.DisableUser},
		{"enable", "Let a user whom a key disabled sign in again", apikey.Users, a.admin.EnableUser},
		{"cancel-deletion", "Keep a user whose deletion is waiting", apikey.Users, a.admin.CancelUserDeletion},
		{"sign-out", "End a user's sessions and app passwords", apikey.Support, a.admin.SignOutUser},
		{"freeze", "Freeze an account that has been taken over", apikey.Support, a.admin.FreezeUser},
	}
	for _, action := range actions {
		add(a, operation{
			ID: action.name + "-user", Method: http.MethodPost, Path: "/users/{id}/" + action.name,
			Summary: action.summary, Needs: action.needs, Cost: site.StoresSends, Idempotent: true,
		}, func(ctx context.Context, by apikey.Caller, in *userActionInput) (done, error) {
			return done{}, action.take(ctx, admin.Key(by), in.ID, in.Body.Reason)
		})
	}
}

func (a *api) invite(ctx context.Context, by admin.Actor, id, reason string) error {
	_, err := a.admin.Reinvite(ctx, by, id, reason)
	return err
}
