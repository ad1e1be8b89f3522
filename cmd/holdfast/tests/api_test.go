package tests

import (
	"net/http"
	"strings"
	"testing"

	"holdfast/internal/rig"
)

func TestAKeyReadsAUserUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	path := "/users/" + s.UserID("owner")
	shop := s.Backend("shop", "read")

	user := shop.Get(path).Want(http.StatusOK)
	if user.Text("email") != ownerEmail || user.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("got %v %s", user.Header, user.Body)
	}
	shop.Get("/users/nobody").WantProblem(http.StatusNotFound, "no_account")
	shop.Get("/nothing").WantProblem(http.StatusNotFound, "no_route")
	shop.Call(http.MethodPut, path, nil).WantProblem(http.StatusMethodNotAllowed, "no_route")
	shop.Get(path+"?colour=red").WantProblem(http.StatusUnprocessableEntity, "invalid_request")
	shop.Get("/openapi.json").Want(http.StatusOK)
	s.Backend("till", "approvals").Get(path).WantProblem(http.StatusForbidden, "not_permitted")
	rig.Eventually(t, "its use is listed", func() bool { return strings.Contains(s.Run("api-key", "list"), "127.0.0.1") })

	s.Run("api-key", "revoke", "shop")
	rig.Eventually(t, "the key is refused", func() bool { return shop.Get(path).Status != http.StatusOK })
	shop.Get(path).WantProblem(http.StatusUnauthorized, "wrong_key")
}
