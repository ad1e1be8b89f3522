package tests

import "net/http"

func walkAPIKeys(w *walk) {
	s := w.start()
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	s.AddOwner()
	w.signIn("admin")
	w.visit("/admin/keys", "There are no keys")
	w.visit("/admin/keys/new", "Permissions")
	w.press("Make the key", "one or more of these permissions", "name", "shop", "reason", "launch")
	w.Eval(`document.getElementById("may-users").click()`, nil)
	w.press("Make the key", "not shown again")
	shop := &backend{t: w.t, URL: s.URL, Key: w.read(`document.querySelector(".secret").textContent`)}
	shop.Call(http.MethodDelete, "/users/"+s.UserID("owner"), nil).Want(http.StatusAccepted)
	s.Backend("a-key-with-a-name-as-long-as-they-can-be", everyPermission)
	s.upkeep()
	w.visit(consolePath(s.server, "owner"), "key (shop)")
	w.visit(consolePath(s.server, "owner")+"/cancel-deletion", "Reason")
	w.visit("/admin/keys", "shop")
	w.visit("/admin/keys/shop/revoke", "stops working")
	w.press("Revoke the key", "The key is revoked", "reason", "leaked")
}

func walkSupport(w *walk) {
	s := w.start()
	s.AddUser("helper", "--support", "--totp-secret", ownerTOTP)
	s.AddUser("guest", "--email", "guest@example.com", "--totp-secret", ownerTOTP)
	s.AddOwner("--admin")
	guessIntoHold(s.server)
	w.signIn("helper")
	w.visit("/admin/users", "support")
	w.visit("/admin/holds", "Needs an administrator")
	w.visit(consolePath(s.server, "guest"), "Start a recovery")
	w.visit(consolePath(s.server, "owner"), "Only an administrator")
	w.visit("/admin/keys", "This needs an administrator")
}
