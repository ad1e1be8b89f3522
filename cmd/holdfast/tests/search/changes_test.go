package search

import (
	"net/http"
	"slices"
	"strings"

	"holdfast/auth"
	"holdfast/internal/rig"
)

// This file has what a person does with a session.

// post sends a form of the account page, and returns the reply if it was accepted, or else nil.
func (st *story) post(p *person, path string, fields ...string) *rig.Page {
	home := st.accountPage(p)
	if home == nil {
		return nil
	}
	csrf := home.Doc.Find("[name=csrf]").AttrOr("value", "")
	page := p.browser.Post(path, append(fields, "csrf", csrf)...)
	if page.Status != http.StatusOK {
		return nil
	}
	return page
}

func (st *story) proveNumber(page *rig.Page, number *thing) *rig.Page {
	return page.Press("Continue", "code", st.newest(number.value, "code", "code"))
}

func (st *story) proveApp(page *rig.Page) (*thing, *rig.Page) {
	app := &thing{kind: auth.TOTP, value: strings.ReplaceAll(page.Doc.Find(".secret").Text(), " ", "")}
	return app, page.Press("Continue", "code", st.appCode(app.value, 0))
}

func (st *story) changePassword(p *person) bool {
	chosen := st.newPassword()
	if st.post(p, "/account/password", "password", chosen) == nil {
		return false
	}
	p.password = chosen
	return true
}

func (st *story) changeEmail(p *person) bool {
	mailbox := &thing{kind: auth.Email, value: st.newEmail()}
	if st.post(p, "/account/email", "email", mailbox.value) == nil {
		return false
	}
	st.prepare(st.open(p.browser, mailbox, "confirm"))
	st.gain(p, mailbox)
	return true
}

func (st *story) changeNumber(p *person) bool {
	_, hadOne := st.credential(auth.Phone)
	number := &thing{kind: auth.Phone, value: st.newPhone()}
	page := st.post(p, "/account/phone", "phone", number.value)
	if page == nil {
		return false
	}
	st.proveNumber(page, number).WantPath("/account")
	st.gain(p, number)
	st.wantsNoTexts = st.wantsNoTexts && hadOne
	return true
}

func (st *story) replaceApp(p *person) bool {
	page := st.post(p, "/account/authenticator")
	if page == nil {
		return false
	}
	app, _ := st.proveApp(page)
	st.gain(p, app)
	return true
}

func (st *story) addPasskey(p *person) bool {
	if st.accountPage(p) == nil {
		return false
	}
	page := p.browser.Get("/account/passkey")
	if page.Status != http.StatusOK {
		return false
	}
	passkey := &thing{kind: auth.Passkey, key: &rig.Passkey{}}
	page.PressWithPasskey("Create a passkey", passkey.key).WantPath("/account")
	st.gain(p, passkey)
	return true
}

func (st *story) getNewCodes(p *person) bool {
	page := st.post(p, "/account/recovery-codes")
	if page == nil {
		return false
	}
	set := &thing{kind: auth.RecoveryCodes, codes: page.Texts(".codes code")}
	page.Press("I have saved them").WantPath("/account")
	st.gain(p, set)
	return true
}

// actOn posts an action on the account's newest credential of a kind.
func actOn(action string, kind auth.Kind) func(*story, *person) bool {
	return func(st *story, p *person) bool {
		c, found := st.credential(kind)
		return found && st.post(p, "/account/"+action, "id", c.ID) != nil
	}
}

func (st *story) turnTextsOff(p *person) bool {
	done := actOn("texts-off", auth.Phone)(st, p)
	st.wantsNoTexts = st.wantsNoTexts || done
	return done
}

// resume is for a suspended factor. An owner resumes only one that they have found again.
func resume(kind auth.Kind) func(*story, *person) bool {
	return func(st *story, p *person) bool {
		c, _ := st.credential(kind)
		i := slices.IndexFunc(st.things, func(x *thing) bool { return x.is(c) })
		if c.State != auth.Suspended || p == st.owner && !slices.Contains(p.holds, st.things[i]) {
			return false
		}
		done := actOn("resume", kind)(st, p)
		st.things[i].stopped = !done
		return done
	}
}

func (st *story) losePhone(p *person) bool {
	if st.accountPage(p) == nil {
		return false
	}
	page := p.browser.Get("/account/lost-phone")
	if !page.Has("What do you no longer have?") {
		return false
	}
	form := page.Form("Continue")
	for _, box := range page.Doc.Find("[name=lost]").EachIter() {
		form.Values.Add("lost", box.AttrOr("value", ""))
	}
	return signedIn(form.Send())
}

func (st *story) moveToNewPhone(p *person) bool {
	number := &thing{kind: auth.Phone, value: st.newPhone()}
	_, hadOne := st.credential(auth.Phone)
	page := st.post(p, "/account/lost-phone", "phone", number.value, "new_app", "yes")
	if page == nil {
		return false
	}
	app, _ := st.proveApp(st.proveNumber(page, number))
	st.gain(p, number)
	st.gain(p, app)
	st.wantsNoTexts = st.wantsNoTexts && hadOne
	return true
}

func freeze(keepChanges bool) func(*story, *person) bool {
	return func(st *story, p *person) bool {
		if st.accountPage(p) == nil {
			return false
		}
		page := p.browser.Get("/account/freeze")
		if keepChanges {
			if !page.Has("Keep them all") {
				return false
			}
			page = page.Follow("Keep them all")
		}
		return st.press(page, "Freeze my account")
	}
}
