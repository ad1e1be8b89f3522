package search

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"

	"holdfast/auth"
	"holdfast/internal/rig"
)

// This file has what a person does without a session. They post whether or not a page offers it.

func offers(page *rig.Page, button string) bool {
	isIt := func(label string) bool { return strings.HasPrefix(label, button) }
	return slices.ContainsFunc(page.Texts("button"), isIt)
}

func signedIn(page *rig.Page) bool { return page.Status == http.StatusOK && page.Path == "/account" }

func (p *person) held(keep func(*thing) bool) []*thing {
	return slices.DeleteFunc(slices.Clone(p.holds), func(x *thing) bool { return !keep(x) })
}

// factors lists recovery codes last, since using one spends it.
func (p *person) factors() []*thing {
	lasting := p.held(func(x *thing) bool { return x.kind != auth.Email && x.kind != auth.RecoveryCodes })
	return append(lasting, p.held(func(x *thing) bool { return len(x.codes) > 0 })...)
}

func (p *person) contacts() []*thing { return p.held((*thing).isContact) }

func (st *story) appCode(secret string, steps time.Duration) string {
	code, err := totp.GenerateCode(secret, st.clock.Now().Add(steps*30*time.Second))
	st.must(err)
	return code
}

// give shows a factor to whatever is under way in a browser.
func (st *story) give(v *rig.Visitor, x *thing) *rig.Page {
	st.clock.Advance(90 * time.Second) // past any delay, and to two unused app codes
	factor := string(x.kind.Factor())
	page := v.Post("/login/verify/method", "factor", factor)
	if page.Status != http.StatusOK || page.Path != "/login/verify" {
		return page
	}
	switch x.kind {
	case auth.Passkey:
		return page.PressWithPasskey("Use a passkey", x.key)
	case auth.TOTP:
		return v.Post("/login/verify", "code", st.appCode(x.value, -1), "next_code", st.appCode(x.value, 0))
	case auth.Phone:
		return v.Post("/login/verify", "code", st.newest(x.value, "code", "code"))
	}
	page = v.Post("/login/verify", "code", x.codes[0])
	if page.Status == http.StatusOK {
		x.codes = x.codes[1:]
	}
	return page
}

// signIn tries each of a person's factors, in a browser that has no session.
func (st *story) signIn(p *person, v *rig.Visitor) bool {
	number := st.profile().Phone
	for _, x := range p.factors() {
		var page *rig.Page
		switch {
		case x.kind == auth.Passkey:
			page = v.Get("/login").PressWithPasskey("Sign in with a passkey", x.key)
		case st.mode == auth.CodeMode:
			v.Post("/login", "identifier", number, "factor", string(x.kind.Factor()))
			page = st.give(v, x)
		case p.password != "":
			st.clock.Advance(time.Minute)
			v.Post("/login", "identifier", st.username, "password", p.password)
			page = st.give(v, x)
		default:
			continue
		}
		if signedIn(page) {
			return true
		}
	}
	return false
}

// accountPage returns a person's account page, after signing in if need be, or else nil.
func (st *story) accountPage(p *person) *rig.Page {
	page := p.browser.Get("/account")
	if signedIn(page) {
		return page
	}
	if st.signIn(p, p.browser) {
		return p.browser.Get("/account")
	}
	return nil
}

// open presses the button of the newest link of a kind that a contact has had.
func (st *story) open(v *rig.Visitor, contact *thing, kind string) bool {
	link := st.newest(contact.value, kind, "link")
	if link == "" {
		return false
	}
	page := v.Get(link) // a texted link leads on to its page
	return v.Post(page.Path).Status == http.StatusOK
}

func (st *story) reset(p *person) bool {
	if st.mode != auth.PasswordMode {
		return false
	}
	v := st.newBrowser()
	for _, contact := range p.contacts() {
		v.Post("/reset", "identifier", contact.value)
		opened := st.open(v, contact, "reset")
		if !opened {
			continue
		}
		for _, x := range p.factors() {
			if st.give(v, x).Path == "/reset/password" {
				p.password, p.browser = st.newPassword(), v
				return signedIn(v.Post("/reset/password", "password", p.password))
			}
		}
	}
	return false
}

func (st *story) askForLinks(v *rig.Visitor) {
	st.clock.Advance(time.Second)
	v.Post("/login/link", "identifier", st.username, "undo", "yes")
}

// showProofs shows all that a person holds, in a new browser. It spends a recovery code only
// if the page does not yet offer the button.
func (st *story) showProofs(p *person, button string) (v *rig.Visitor, page *rig.Page, shown []*thing) {
	v = st.newBrowser()
	v.Post("/undo", "identifier", st.username)
	for range 2 { // a link goes by text only when it is asked for again
		st.askForLinks(v)
	}
	for _, contact := range p.contacts() {
		if st.open(v, contact, "link") {
			shown = append(shown, contact)
		}
	}
	for _, x := range p.factors() {
		needless := x.kind == auth.Phone || x.kind == auth.RecoveryCodes && offers(v.Get("/undo/review"), button)
		if !needless && st.give(v, x).Path == "/undo/review" {
			shown = append(shown, x)
		}
	}
	if len(shown) > 0 {
		st.askForLinks(v)
		for _, contact := range p.contacts() { // which also leaves any prompt that failed
			st.open(v, contact, "link")
		}
	}
	return v, v.Get("/undo/review"), shown
}

// press notes whether a page warned of needing an administrator, and presses its button if it has one.
func (st *story) press(page *rig.Page, button string, fields ...string) bool {
	if !offers(page, button) {
		return false
	}
	st.warned = st.warned || strings.Contains(strings.ToLower(page.Text), "only an administrator")
	return page.Press(button, fields...).Status == http.StatusOK
}

const undoButton = "Undo and freeze"

func (st *story) undoAll(p *person) bool {
	_, page, _ := st.showProofs(p, undoButton)
	if page.Has("Undo these too") {
		page = page.Follow("Undo these too")
	}
	return st.press(page, undoButton)
}

// undoLast opens the newest notice at a contact of a kind, and undoes as little as its page allows.
func undoLast(kind auth.Kind) func(*story, *person) bool {
	return func(st *story, p *person) bool {
		for _, contact := range slices.Backward(p.held(func(x *thing) bool { return x.kind == kind })) {
			link := st.newest(contact.value, "change", "link")
			if link == "" {
				continue
			}
			page := st.newBrowser().Get(link)
			nearest, found := page.Doc.Find("h2:contains('will be undone') + ul a").Last().Attr("href")
			if found {
				page = page.Get(nearest)
			}
			return st.press(page, undoButton)
		}
		return false
	}
}

func (st *story) lift(p *person) bool {
	if !st.profile().Frozen {
		return false
	}
	v, page, shown := st.showProofs(p, "Lift the freeze")
	st.warned = page.Has("only an administrator") || page.Has("Nothing would be left")
	chosen := st.newPassword()
	if page.Path != "/undo/review" || v.Post("/undo/unfreeze", "password", chosen).Status != http.StatusOK {
		return false
	}
	p.password, p.browser = chosen, v
	if st.profile().Frozen {
		st.waitStarter = p
	}
	for _, x := range shown {
		x.stopped = false
	}
	return true
}

// startRecovery gives every proof that a person has.
func (st *story) startRecovery(p *person) bool {
	if !st.profile().RecoveryReady.IsZero() {
		return false
	}
	v := st.newBrowser()
	for _, contact := range p.contacts() {
		v.Post("/recover", "identifier", contact.value)
		st.open(v, contact, "recover")
	}
	page := v.Post("/recover/start")
	if !strings.HasPrefix(page.Path, auth.LinkPath) {
		return false
	}
	st.waitStarter, st.recovery = p, page.Path
	return true
}

func (st *story) finishRecovery(p *person) bool {
	if st.recovery == "" || st.waitStarter != p {
		return false
	}
	v := st.newBrowser()
	page := v.Post(st.recovery)
	if page.Path == "/setup" {
		p.password = st.newPassword()
		page = v.Post("/setup", "password", p.password)
	}
	var factor *thing
	switch page.Path {
	case "/setup/phone":
		factor = &thing{kind: auth.Phone, value: st.newPhone()}
		page = st.proveNumber(v.Post("/setup/phone", "phone", factor.value), factor)
		st.wantsNoTexts = false
	case "/setup/factor":
		factor, page = st.proveApp(page)
	default:
		return false
	}
	codes := page.Texts(".codes code")
	page.Press("I have saved them")
	st.gain(p, factor)
	st.gain(p, &thing{kind: auth.RecoveryCodes, codes: codes})
	p.browser = v
	return true
}

// answerNotices has the owner call off a lifting or a recovery that they did not start.
func (st *story) answerNotices() {
	if st.waitStarter != st.intruder {
		return
	}
	for _, contact := range st.owner.contacts() {
		for _, kind := range []string{"lifting_started", "recovery_started"} {
			st.open(st.newBrowser(), contact, kind)
		}
	}
	for _, x := range st.intruder.holds { // what was shown towards it stays switched off
		x.stopped = x.stopped || x.kind != auth.Email && !slices.Contains(st.working(), x)
	}
	st.waitStarter = nil
}

func wait(d time.Duration) func(*story, *person) bool {
	return func(st *story, _ *person) bool {
		st.answerNotices()
		st.pass(d)
		return true
	}
}
