package templates

import (
	"net/http"

	"holdfast/templates/translate"
)

// Pages know an error by its code, and only word it. Its status and field come with it.

// FormProblem words a problem that retyping can put right, or returns "" for any other.
func FormProblem(p *translate.Printer, code string) string {
	switch code {
	case "bad_identifier":
		return p.T("Enter your username, email or phone")
	case "bad_email":
		return p.T("Enter an email address like name@example.com")
	case "bad_phone":
		return p.T("Enter a mobile number, starting with + and the country code")
	case "no_such_phone":
		return p.T("That is not a valid number. Check the country code, and that no digit is missing or extra")
	case "not_a_contact":
		return p.T("Enter an email address like name@example.com, or a mobile number")
	case "identifier_has_spaces":
		return p.T("A username has no spaces. Enter your username, email or phone, not your full name")
	case "identifier_too_long":
		return p.T("That is too long. A username has 64 characters or fewer")
	case "identifier_characters":
		return p.T("A username has only letters, digits, dots, dashes and underscores")
	case "username_has_spaces":
		return p.T("Enter a username with no spaces. You can use a dot or a dash instead")
	case "username_too_long":
		return p.T("Enter a username of 64 characters or fewer")
	case "username_is_contact":
		return p.T("Enter a username that is not an email address or a phone number")
	case "same_password":
		return p.T("That is already your password. To change it, enter a different one")
	case "same_email":
		return p.T("That is already your email address. To change it, enter a different one")
	case "same_phone":
		return p.T("That is already your number. To change it, enter a different one")
	case "not_textable":
		return p.T("We cannot text that number. Enter a mobile number in a country that this service covers")
	case "wrong_domain":
		return p.T("Enter an email address at your organisation")
	case "bad_username":
		return p.T("Enter a username made of letters, digits, dots, dashes or underscores")
	case "choose_another_username":
		return p.T("That username is taken. Choose another")
	case "bad_name":
		return p.T("Enter a name of 100 characters or fewer")
	case "app_password_name_taken":
		return p.T("You already have a password of that name for this app. Choose another name, or revoke that one")
	case "no_password":
		return p.T("Enter your password")
	case "password_too_short":
		return p.T("Use a password of at least 8 characters")
	case "password_too_long":
		return p.T("Use a password of 256 characters or fewer")
	case "password_common":
		return p.T("That password is too easy to guess. Try a few unrelated words")
	case "not_a_code":
		return p.T("Enter the whole code, exactly as it is shown")
	case "old_code":
		return p.T("That code has been replaced. Use the newest text")
	case "used_code":
		return p.T("That code has just been used. Wait for your app to show the next one")
	case "two_codes_needed":
		return p.T("Enter two codes, one after the other")
	case "code_dead":
		return p.T("That code is no longer valid")
	case "no_match":
		return p.T("The password or the code did not match")
	case "no_passkey_match":
		return p.T("The password or the passkey did not match")
	case "no_texts":
		return p.T("We cannot send a text right now. Use another way")
	case "passkey_refused":
		return p.T("That passkey was not accepted. Try again, or use another way")
	case "passkey_needs_pin":
		return p.T("That passkey checks no PIN, fingerprint or face. Give your security key a PIN, or use another device")
	case "choose_another_number":
		return p.T("Another account has that number. Use a different one, or ask your administrator")
	case "empty_move":
		return p.T("Tick what you no longer have, or choose what to set up on your new phone")
	case "no_reason":
		return p.T("Enter a reason of 500 characters or fewer")
	case "too_many_languages":
		return p.T("You have changed language several times lately. Choose one that you used before, or try again in some days")
	}
	return ""
}

// OutcomeOf returns the page for a problem that ends a visit. One that has no page of
// its own gets the general one for its status.
func OutcomeOf(code string, status int) Outcome {
	switch code {
	case "unavailable":
		return Unavailable
	case "cross_site":
		return FormRefused
	case "link_expired":
		return LinkExpired
	case "first_link_expired":
		return FirstLinkExpired
	case "steps_expired":
		return StepsExpired
	case "account_disabled":
		return AccountDisabled
	case "not_set_up":
		return NotSetUp
	case "email_taken":
		return EmailTaken
	case "phone_taken":
		return PhoneTaken
	case "username_taken":
		return NameTaken
	case "cooling_off":
		return CoolingOff
	case "browser_cooling_off":
		return BrowserCoolingOff
	case "last_factor":
		return LastFactor
	case "last_administrator":
		return LastAdmin
	case "too_many", "too_many_app_passwords":
		return TooMany
	case "already_recovering":
		return AlreadyRecovering
	case "not_administrator":
		return NotAdmin
	case "one_factor":
		return OneFactor
	case "codes_not_in_use":
		return UnsavedCodes
	case "weak_sign_in":
		return WeakSignIn
	}
	switch {
	case status == http.StatusNotFound:
		return NotFound
	case status == http.StatusServiceUnavailable:
		return Busy
	case status < http.StatusInternalServerError:
		return BadRequest
	}
	return Broken
}
