package messages

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"holdfast/templates/translate"
)

// English texts keep to the GSM-7 alphabet: one curly quote would more than halve what
// fits in a segment.
var kinds = map[string]func(writer) (letter, error){
	"code":               writer.code,
	"approval":           writer.approval,
	"hold":               writer.hold,
	"link":               writer.askedLink,
	"verification":       writer.verification,
	"invite":             writer.invite,
	"welcome":            writer.welcome,
	"confirm":            writer.confirm,
	"reset":              writer.reset,
	"recover":            writer.recover,
	"change":             writer.change,
	"added":              writer.added,
	"new_browser":        writer.newBrowser,
	"language":           writer.language,
	"app_password":       writer.appPassword,
	"deletion_cancelled": writer.deletionCancelled,
	"deleted":            writer.deleted,
	"administered":       writer.administered,
	"frozen":             writer.frozen,
	"number_undone":      writer.numberUndone,
	"lifting_started":    writer.liftingStarted,
	"lifting_cancelled":  writer.liftingCancelled,
	"recovery_started":   writer.recoveryStarted,
	"recovery_reminder":  writer.recoveryReminder,
	"recovery_ready":     writer.recoveryReady,
	"recovery_cancelled": writer.recoveryCancelled,
	"alert":              writer.alert,
	"test":               writer.test,
}

// Change is the short phrase for a change, or "" for an unknown one.
func Change(p *translate.Printer, change string) string {
	switch change {
	case "password":
		return p.T("Password changed")
	case "recovery_codes":
		return p.T("New recovery codes made")
	case "deletion":
		return p.T("Account deletion requested")
	case "deletion_called_off":
		return p.T("Account deletion called off")
	case "email":
		return p.T("New email address set")
	case "email_removed":
		return p.T("Email address removed")
	case "phone":
		return p.T("New mobile number set")
	case "phone_removed":
		return p.T("Mobile number removed")
	case "sms_on":
		return p.T("Codes by text turned on")
	case "sms_off":
		return p.T("Codes by text turned off")
	case "totp":
		return p.T("Authenticator app set up")
	case "totp_removed":
		return p.T("Authenticator app removed")
	case "passkey":
		return p.T("Passkey added")
	case "passkey_removed":
		return p.T("Passkey removed")
	case "suspended":
		return p.T("Sign-in method suspended")
	case "resumed":
		return p.T("Sign-in method resumed")
	case "lost_phone":
		return p.T("Lost or new phone")
	case "language":
		return p.T("Language changed")
	case "recovered":
		return p.T("Account recovered")
	case "unfrozen":
		return p.T("Account unfrozen")
	}
	return ""
}

func (w writer) code() (letter, error) {
	code := w.vars["code"]
	if code == "" {
		return letter{}, errors.New("there is no code")
	}
	advice := w.T("Never share it: we will not ask for it.")
	var expiry string
	if minutes, err := strconv.Atoi(w.vars["minutes"]); err == nil {
		expiry = w.T("It expires in %s.", w.Duration(time.Duration(minutes)*time.Minute))
	}
	subject := w.T("Your %s code", w.site.Name)
	return letter{
		subject: subject,
		code:    code,
		closing: []string{join(" ", advice, expiry)},
		news:    w.T("%s is your %s code.", code, w.site.Name),
		expiry:  expiry,
		advice:  advice,
	}, nil
}

func (w writer) hold() (letter, error) {
	if w.vars["cause"] == "guessing" {
		return w.guessing(), nil
	}
	l := letter{
		notice:  true,
		subject: w.T("Sign-in to your %s account is paused", w.site.Name),
		body: []string{
			w.T("There were too many attempts to sign in to your account, so we have paused some of them. Browsers where you have signed in before still work."),
		},
		button: w.T("Skip the wait"),
		news:   w.T("Sign-in is paused after too many attempts."),
		advice: w.T("If it was not you, do nothing."),
	}
	advice := w.T("If this was not you, there is nothing you need to do. The pause ends by itself.")
	if w.vars["cause"] == "password" {
		l.subject = w.T("Someone has your %s password", w.site.Name)
		l.body = []string{
			w.T("Someone gave your correct password but did not get past the second step, so we have paused their attempts. Browsers where you have signed in before still work."),
		}
		l.news = w.T("Someone used your password but did not get in.")
		l.advice = w.T("Not you? Change it now.")
		advice = w.T("If this was not you, sign in and change your password now. Change it anywhere else that you use it too.")
	}
	l.body = append(l.body, advice)
	if w.link != "" {
		l.lead = w.T("If the pause is holding you up, you can skip it.")
		l.closing = []string{w.aboutHoldLink()}
		l.advice += " " + w.T("To skip the wait yourself:")
	}
	return l, nil
}

// guessing says that the password step has gone blind for one of the account's names.
func (w writer) guessing() letter {
	l := letter{
		notice:  true,
		subject: w.T("Many wrong passwords for your %s account", w.site.Name),
		body: []string{
			w.T("Many wrong passwords have been tried for your account. For now, a browser where you have not signed in before is not told whether a password is right. You sign in as usual, with your password and your second step."),
			w.T("If this was not you, there is nothing you need to do, unless your password is easy to guess or used elsewhere. Then change it."),
		},
		button: w.T("Continue in this browser"),
		news:   w.T("Many wrong passwords were tried."),
		advice: w.T("If it was not you, do nothing."),
	}
	if w.link != "" {
		l.lead = w.T("If you have trouble signing in, open this link first.")
		l.closing = []string{w.T("The link signs nobody in, and lasts a day. Do not pass it on.")}
		l.advice += " " + w.T("If you cannot sign in:")
	}
	return l
}

func (w writer) aboutHoldLink() string {
	return w.T("The link lets the browser that opens it skip the wait. It signs nobody in, and lasts a day. Do not pass it on.")
}

func (w writer) ignoreUnasked() string {
	return w.T("If you did not ask for this, ignore this message. Nothing has changed.")
}

// duration words a variable that holds a length of time, or returns "".
func (w writer) duration(name string) string {
	length, err := time.ParseDuration(w.vars[name])
	if err != nil {
		return ""
	}
	return w.Duration(length)
}

func (w writer) expiry() string {
	return when(w.until, w.T("The link works until %s.", w.until))
}

func (w writer) askedLink() (letter, error) {
	if w.vars["purpose"] == "dispute" { // the stored name of a link towards an undo
		return letter{
			subject: w.T("Your link to take back your %s account", w.site.Name),
			body: []string{
				when(w.vars["frozen"], w.T("Your account is frozen, so it cannot be recovered by waiting. Lift the freeze instead.")),
				w.T("This link counts as one proof that the account is yours, so that you can undo a change or lift a freeze. If you need two proofs, give both in the same browser."),
			},
			button:  w.T("Take back your account"),
			closing: []string{w.ignoreUnasked()},
			news:    w.T("Use this link to undo a change or lift a freeze."),
			advice:  w.T("Do not pass it on."),
		}, nil
	}
	return letter{
		subject: w.T("Your link to continue signing in to %s", w.site.Name),
		body:    []string{w.T("Open this link in the browser where you want to sign in.")},
		button:  w.T("Skip the wait"),
		closing: []string{w.aboutHoldLink(), w.ignoreUnasked()},
		news:    w.T("This link skips the sign-in wait for a day. It signs nobody in."),
		advice:  w.T("Do not pass it on."),
	}, nil
}

func (w writer) invite() (letter, error) {
	return letter{
		subject: w.T("Set up your %s account", w.site.Name),
		body: []string{
			w.T("An account is waiting for you. Choose how you will sign in; it takes about two minutes."),
		},
		button:  w.T("Set up your account"),
		closing: []string{w.expiry(), w.T("Whoever has this link can set up the account, so do not pass it on.")},
		news:    w.T("Set up your account with this link."),
		advice:  w.T("Do not pass it on."),
	}, nil
}

func (w writer) welcome() (letter, error) {
	how := w.T("Your account is ready. Sign in at %s with your mobile number.", w.site.Host)
	return letter{
		subject: w.T("Your %s account is ready", w.site.Name),
		body:    []string{how},
		button:  w.T("Sign in"),
		news:    how,
	}, nil
}

func (w writer) confirm() (letter, error) {
	return letter{
		subject: w.T("Confirm your email address for %s", w.site.Name),
		body: []string{
			w.T("Confirm that this address is yours, so that it can receive your account's links and security notices."),
		},
		button:  w.T("Confirm this address"),
		closing: []string{w.expiry(), w.ignoreUnasked()},
		news:    w.T("Confirm your contact details with this link."),
		advice:  w.T("Not you? Ignore this."),
	}, nil
}

func (w writer) reset() (letter, error) {
	return letter{
		notice:  true,
		subject: w.T("Reset your %s password", w.site.Name),
		body: []string{
			w.T("Someone asked to reset your password. To finish, you will also need one of your other ways to sign in."),
		},
		button:  w.T("Reset your password"),
		closing: []string{cmp.Or(w.expiry(), w.T("The link works once, for an hour.")), w.ignoreUnasked()},
		news:    w.T("A password reset was requested."),
		advice:  join(" ", w.T("Not you? Ignore this."), when(w.link, w.T("To reset it:"))),
	}, nil
}

func (w writer) recover() (letter, error) {
	return letter{
		notice:  true,
		subject: w.T("Recover your %s account", w.site.Name),
		body: []string{
			w.T("Someone asked to recover your account. Recovery takes several days, so that nobody can use it to take an account unnoticed. If you still have a passkey, an authenticator app or a recovery code, signing in with it is quicker."),
		},
		button:  w.T("Begin recovery"),
		closing: []string{w.expiry(), w.ignoreUnasked()},
		news:    w.T("Account recovery was requested."),
		advice:  join(" ", w.T("Not you? Ignore this."), when(w.link, w.T("To begin:"))),
	}, nil
}

// changed is the part that change and added share.
func (w writer) changed() (letter, error) {
	phrase := Change(w.Printer, w.vars["change"])
	if phrase == "" {
		return letter{}, fmt.Errorf("unknown change %q", w.vars["change"])
	}
	return letter{
		notice:  true,
		subject: w.T("%s: %s", w.site.Name, phrase),
		heading: phrase,
		button:  w.T("Undo this change"),
		closing: []string{
			w.T(`If this was not you, go to the sign-in page at %s and choose "This wasn't me".`, w.site.Host),
		},
		news:   w.T("%s.", phrase),
		advice: w.T(`Not you? Use "This wasn't me" on the sign-in page.`),
	}, nil
}

// liftedByAdministrator is the change that the owner did not make, but probably asked for.
func (w writer) liftedByAdministrator() letter {
	news := w.T("An administrator lifted the freeze on your account.")
	l := letter{
		notice:  true,
		subject: w.T("%s: %s", w.site.Name, news),
		heading: news,
		body: []string{
			news,
			w.T("If you asked them to, ask them too for any link that you need to get back in."),
			when(w.until, w.T("To protect you, some other changes are blocked until %s.", w.until)),
		},
		button:  w.T("Freeze it again"),
		closing: []string{w.T("Unexpected? Tell your administrator.")},
		news:    news,
		advice:  w.T("Unexpected? Tell your administrator."),
	}
	if w.link != "" {
		l.lead = w.T("If you did not ask for this, you can freeze the account again.")
		l.advice = w.T("Unexpected? Freeze it again:")
	}
	return l
}

func (w writer) change() (letter, error) {
	if w.vars["change"] == "unfrozen" && w.vars["by"] != "" {
		return w.liftedByAdministrator(), nil
	}
	l, err := w.changed()
	deletionWait := w.duration("deletion_wait")
	deletion := w.T("The account will be deleted for good in %s. Until then you can sign in and keep it.", deletionWait)
	l.body = []string{
		join(" ", l.news, w.T("If you made this change to your account, there is nothing more to do.")),
		when(deletionWait, deletion),
		when(w.until, w.T("To protect you, some other changes are blocked until %s.", w.until)),
	}
	if w.link != "" {
		life := w.duration("undo_life")
		l.lead = w.T("If this was not you, undo it. That puts your contacts and ways to sign in back, signs everyone out and freezes the account until you prove that it is yours.")
		l.closing = []string{when(life, w.T("The link works for %s.", life))}
		l.advice = w.T("Not you? Undo it:")
		if life != "" {
			l.advice = w.T("Not you? Undo it within %s:", life)
		}
	}
	return l, err
}

func (w writer) added() (letter, error) {
	l, err := w.changed()
	l.body = []string{
		join(" ", l.news, w.T("If you did this while setting up your account, there is nothing more to do.")),
	}
	l.closing = []string{w.T("If this was not you, tell your administrator now.")}
	l.advice = w.T("Not you? Tell your administrator.")
	return l, err
}

func (w writer) newBrowser() (letter, error) {
	wait := w.duration("cooling_off")
	l := letter{
		notice:  true,
		subject: w.T("New sign-in to your %s account", w.site.Name),
		body: []string{
			w.T("A browser that we do not know has signed in to your account. If that was you, there is nothing more to do."),
			when(wait, w.T("It gave only a code by text, so it can change nothing for %s, unless it shows another of your ways to sign in.", wait)),
		},
		button:  w.T("Freeze your account"),
		closing: []string{w.T("If this was not you, sign in and freeze your account, or tell your administrator now.")},
		news:    w.T("A new browser signed in."),
		advice:  w.T("Not you? Tell your administrator."),
	}
	if w.link != "" {
		l.lead = w.T("If this was not you, freeze the account. That signs everyone out and undoes recent changes, until you prove that it is yours.")
		l.closing = []string{
			when(wait, w.T("If it was not you, someone else may be getting your texts. Tell your mobile network, and turn off codes by text.")),
			w.expiry(),
		}
	}
	return l, nil
}

func (w writer) language() (letter, error) {
	phrase := Change(w.Printer, "language")
	news := w.T("%s.", phrase)
	return letter{
		notice:  true,
		subject: w.T("%s: %s", w.site.Name, phrase),
		heading: phrase,
		body:    []string{w.T("If you made this change to your account, there is nothing more to do.")},
		closing: []string{w.T("If this was not you, sign in and freeze your account, or tell your administrator now.")},
		news:    news,
		advice:  w.T("Not you? Tell your administrator."),
	}, nil
}

func (w writer) administered() (letter, error) {
	var news string
	switch w.vars["change"] {
	case "reset_link":
		news = w.T("An administrator made a link to reset your password.")
	case "confiscated":
		news = w.T("An administrator removed a contact or sign-in method.")
	case "recovery_ready":
		news = w.T("The link from your administrator can now finish your recovery.")
	case "deletion_scheduled":
		return w.deletionScheduled()
	case "deleted":
		news = w.T("An administrator deleted your account.")
	default:
		return letter{}, fmt.Errorf("unknown change %q", w.vars["change"])
	}
	advice := w.T("Unexpected? Tell your administrator.")
	return letter{
		notice:  true,
		subject: w.T("%s: %s", w.site.Name, news),
		heading: news,
		body:    []string{news, w.deadline()},
		button:  w.T("Sign in"),
		closing: []string{advice},
		news:    news,
		advice:  advice,
	}, nil
}

func (w writer) frozen() (letter, error) {
	l := letter{
		notice:  true,
		subject: w.T("Your %s account is frozen", w.site.Name),
		body:    []string{w.T("Everyone has been signed out, and nobody can sign in until the freeze is lifted.")},
		lead:    w.T("To lift it, prove that the account is yours in two different ways, or ask your administrator."),
		button:  w.T("Lift the freeze"),
		news:    w.T("Your account is frozen."),
		advice:  w.T(`Use "This wasn't me" on the sign-in page.`),
	}
	if w.link != "" {
		l.advice = w.T("To lift the freeze:")
	}
	return l, nil
}

// numberUndone goes to a new number that an undo from the old one took off the account.
func (w writer) numberUndone() (letter, error) {
	news := w.T("Your old number undid the move to this one. The account is frozen.")
	advice := w.T(`Use "This wasn't me" on the sign-in page, with your old number.`)
	return letter{
		subject: w.T("Your %s account is frozen", w.site.Name),
		body:    []string{news, advice},
		news:    news,
		advice:  advice,
	}, nil
}

// recovering is the part that the notices of a recovery under way share.
func (w writer) recovering(subject, news string) letter {
	l := letter{
		notice:  true,
		subject: subject,
		body: []string{
			w.T("Someone asked to recover your account. When the recovery completes, they can replace your password and all your ways to sign in."),
			when(w.vars["by"], w.T("An administrator started it, and has the link that finishes it.")),
			when(w.until, w.T("It completes on %s.", w.until)),
		},
		lead:   w.T("If this was not you, cancel it now. Signing in also cancels it."),
		button: w.T("Cancel the recovery"),
		news:   join(" ", news, when(w.until, w.T("It completes on %s.", w.until))),
		advice: w.T("Not you? Sign in to cancel it."),
	}
	if w.link != "" {
		l.advice = w.T("Not you? Cancel it:")
	}
	return l
}

func (w writer) recoveryStarted() (letter, error) {
	subject := w.T("Recovery of your %s account has started", w.site.Name)
	return w.recovering(subject, w.T("Account recovery has started.")), nil
}

func (w writer) recoveryReminder() (letter, error) {
	subject := w.T("Recovery of your %s account completes soon", w.site.Name)
	return w.recovering(subject, w.T("Account recovery is nearly done.")), nil
}

func (w writer) deadline() string {
	return when(w.finishBy, w.T("Finish by %s, or you will have to start again.", w.finishBy))
}

func (w writer) recoveryReady() (letter, error) {
	if w.vars["ready"] == "yes" {
		return letter{
			subject: w.T("Finish recovering your %s account", w.site.Name),
			body:    []string{w.T("The wait is over. You can now set up new ways to sign in."), w.deadline()},
			button:  w.T("Finish the recovery"),
			closing: []string{w.T("Whoever has this link can take over the account, so do not pass it on.")},
			news:    join(" ", w.T("You can now finish recovering your account."), when(w.finishBy, w.T("Deadline: %s.", w.finishBy))),
			advice:  w.T("Do not pass this on."),
		}, nil
	}
	ready := when(w.until, w.T("You can finish on %s.", w.until))
	return letter{
		subject: w.T("Keep this link to recover your %s account", w.site.Name),
		body: []string{
			join(" ", w.T("Your recovery has begun."), ready, w.deadline()),
			w.T("This link shows the time left, and finishes the recovery once the wait is over. We will write again then. Signing in before that cancels the recovery."),
		},
		button:  w.T("See the time left"),
		closing: []string{w.T("Whoever has this link can take over the account, so do not pass it on.")},
		news:    join(" ", w.T("Your recovery has begun."), ready),
		advice:  w.T("Keep this message, and do not pass it on."),
	}, nil
}

func (w writer) recoveryCancelled() (letter, error) {
	return letter{
		notice:  true,
		subject: w.T("Recovery of your %s account was cancelled", w.site.Name),
		body:    []string{w.T("The recovery gave nobody access to your account.")},
		button:  w.T("Sign in"),
		closing: []string{
			w.T("If you did not start the recovery, someone else may be able to read your email or texts, so secure those. If you started it and did not cancel it, ask your administrator."),
		},
		news:   w.T("Account recovery was cancelled."),
		advice: w.T("Unexpected? Tell your administrator."),
	}, nil
}

// alert and test are for administrators, so like the console they are in English only.
func (w writer) alert() (letter, error) {
	var news, advice string
	switch w.vars["alert"] {
	case "long_hold":
		news = "An account is on a long hold"
		advice = "Someone keeps giving wrong codes for it. Check with its owner before you release the hold."
	case "long_hold_on_number":
		news = "A phone number is on a long hold"
		advice = "Someone keeps giving wrong codes for it in an app. Check with its owner before you release the hold."
	case "budget":
		news = "The daily SMS budget is running out"
		advice = "Some texts may not be sent. Look for abuse before you raise the limit."
	case "delivery":
		news = "Messages are not being delivered"
		advice = "People may be missing codes and notices. Check the gateway's settings and credit."
	default:
		return letter{}, fmt.Errorf("unknown alert %q", w.vars["alert"])
	}
	return letter{
		notice:  true,
		subject: w.site.Name + ": " + news,
		heading: news,
		body:    []string{oneLine(w.vars["detail"]), advice},
		button:  "Open the console",
		closing: []string{"You get this because you are an administrator."},
		news:    news + ".",
		advice:  "See the console.",
	}, nil
}

func (w writer) test() (letter, error) {
	news := "This is a test. Delivery works, and there is nothing you need to do."
	return letter{subject: "Test message from " + w.site.Name, body: []string{news}, button: "Sign in", news: news}, nil
}
