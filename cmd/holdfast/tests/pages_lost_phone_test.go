package tests

import "time"

func walkLostPhone(w *walk) {
	s := w.start()
	s.AddOwner()
	w.signIn("owner")
	w.visit("/account/lost-phone", "Lost or new phone")
	w.press("Continue", "Enter a mobile number", "phone", "12")
	w.Eval(`document.querySelector("[name=new_app]").click()`, nil)
	w.press("Continue", "Check your phone", "phone", laterPhone)
	w.press("Continue", "Scan this", "code", s.Inbox.Next(laterPhone, "code").Code)
	var newApp string
	w.Eval(`document.querySelector(".secret").textContent.replaceAll(" ", "")`, &newApp)
	w.press("Continue", "Ways to sign in", "code", s.TOTP(newApp))
	w.press("Change", "Your name")
	w.press("Save", "Ways to sign in", "name", "Another Name")
	w.Open("/account/password")
	w.press("Save the password", "Password changed", "password", laterPassword)
	w.visit("/account/lost-phone", "cannot be changed until")
	w.visit("/account/freeze", "Lifting this freeze would take")
	w.press("Undo from here", "These changes will stay")

	giveOldApp := func(want string) {
		w.press("Use an authenticator app", "First code")
		s.Clock.Advance(2 * time.Minute)
		w.press("Continue", want, "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP))
	}
	w.Reuse(w.t, s.URL)
	w.visit(s.Inbox.Next(ownerEmail, "change").Link, "Undo these changes?")
	w.press("Undo and freeze", "This account is frozen")
	giveOldApp("This takes 3 days")
	w.press("Start the wait", "The freeze is being lifted", "password", laterPassword)
	w.visit(s.Inbox.Next(laterPhone, "lifting_started").Link, "Call off the lifting?")
	w.press("Call off the lifting", "The lifting is called off")
	w.visit("/undo/review", "A lifting was called off")

	s.Run("user", "unfreeze", "owner", "--trust-phone", "--reason", "checked in person")
	w.Reuse(w.t, s.URL)
	w.Open("/reset")
	w.press("Send a reset link", "Check your messages", "identifier", ownerEmail)
	w.Open(s.Inbox.Next(ownerEmail, "reset").Link)
	w.press("Continue", "Check your phone")
	w.press("Continue", "Choose a new password", "code", s.textedCode())
	w.press("Save the password", "Not confirmed", "password", laterPassword)
	w.press("Confirm", "Next, show that you have it")
	w.press("Continue", "Open your authenticator app")
	s.Clock.Advance(time.Minute)
	w.press("Continue", "Ways to sign in", "code", s.TOTP(ownerTOTP))
}
