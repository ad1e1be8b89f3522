package api

import (
	"context"
	"net/http"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/internal/fair"
)

func (a *api) addUsers() {
	add(a, operation{
		ID: "get-user", Method: http.MethodGet, Path: "/users/{id}", Summary: "Read a user",
		Needs: apikey.Read, Cost: fair.Reads,
	}, a.getUser)
}

// UserPath names a user.
type UserPath struct {
	ID string `path:"id" doc:"The user's id, which is the sub of their ID tokens."`
}

func (a *api) getUser(ctx context.Context, by apikey.Caller, in *UserPath) (admin.User, error) {
	return a.admin.User(ctx, admin.Key(by), in.ID)
}
