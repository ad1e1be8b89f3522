package tests

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"

	"holdfast/internal/rig"
)

// The ledger is kept outside the server, from replies alone. What was acknowledged
// must stand. A request that got no reply may have happened or not, but not by half.

type faultPlot int

const (
	plotGuess   faultPlot = iota // an intruder with the password guesses until held
	plotStay                     // the owner signs in
	plotSignOut                  // and signs out
	plotChange                   // or changes the password
	plotUndo                     // and undoes that
)

var faultPlots = []faultPlot{plotGuess, plotUndo, plotChange, plotGuess, plotSignOut, plotUndo, plotGuess, plotStay}

// guessesToHold is the default of limits.short_hold_after.
const guessesToHold = 10

// deed is a request that changes something.
type deed struct{ asked, acknowledged bool }

// ledgerEntry is what the server has told the visitors of one account.
type ledgerEntry struct {
	*storm
	plot                        faultPlot
	name, email, phone, address string

	browser                       *rig.Visitor // as the last reply left it
	session                       *rig.Visitor // a copy from just after the sign-in
	wrong, unanswered             int
	held                          bool
	signIn, signOut, change, undo deed
}

func (e *ledgerEntry) newBrowser() *rig.Visitor {
	v := rig.NewVisitor(mortal{e.t}, e.URL)
	v.Address, v.NoRedirects = e.address, true
	return v
}

func (e *ledgerEntry) givePassword(v *rig.Visitor, password string) *rig.Page {
	return v.Post("/login", "identifier", e.name, "password", password)
}

// passFirstStep outlasts the delay that a password cut off by a kill can leave in Redis.
func (e *ledgerEntry) passFirstStep(v *rig.Visitor) bool {
	for {
		page := e.insist(func() *rig.Page { return e.givePassword(v, ownerPassword) })
		if page == nil || page.Status != http.StatusTooManyRequests || isHold(page) {
			return page != nil && e.expect(page.Status == http.StatusSeeOther, "the password got %v", page)
		}
	}
}

func (e *ledgerEntry) expect(ok bool, format string, args ...any) bool {
	if !ok {
		e.t.Errorf(e.name+": "+format, args...)
	}
	return ok
}

// do makes a request once, and notes whether it was acknowledged.
func (e *ledgerEntry) do(d *deed, request func() *rig.Page) bool {
	page := e.send(func() *rig.Page {
		d.asked = true
		return request()
	})
	d.acknowledged = page != nil && e.expect(page.Status == http.StatusSeeOther, "got %v", page)
	return d.acknowledged
}

func (e *ledgerEntry) play() {
	e.browser = e.newBrowser()
	if !e.passFirstStep(e.browser) {
		return
	}
	if e.plot == plotGuess {
		for !e.held && !e.over.Load() && !e.t.Failed() {
			e.guess(e.send)
		}
		return
	}
	var code string
	if !e.do(&e.signIn, func() *rig.Page {
		code, _ = totp.GenerateCode(ownerTOTP, time.Now()) // the secret is well formed
		return tryCode(e.browser, code)
	}) {
		return
	}
	e.session = e.browser.Clone()
	account := e.insist(func() *rig.Page { return e.browser.Get("/account").WantStatus(http.StatusOK) })
	if account == nil {
		return
	}
	csrf := account.Doc.Find("[name=csrf]").AttrOr("value", "")
	switch e.plot {
	case plotStay:
		if replayer := e.newBrowser(); e.passFirstStep(replayer) {
			// It was "just used", or by now is "not right".
			e.send(func() *rig.Page {
				return tryCode(replayer, code).WantStatus(http.StatusBadRequest).WantText("That code ")
			})
		}
	case plotSignOut:
		e.do(&e.signOut, func() *rig.Page { return e.browser.Post("/logout", "csrf", csrf) })
	default:
		change := func() *rig.Page {
			return e.browser.Post("/account/password", "csrf", csrf, "password", laterPassword)
		}
		for !e.do(&e.change, change) && e.plot == plotUndo && !e.over.Load() && !e.t.Failed() {
		}
	}
	// The notice may be with a killed worker, so the wait for it is short.
	for looks := 0; e.plot == plotUndo && e.change.acknowledged && !e.undo.asked && looks < 12; looks++ {
		if told := slices.Concat(e.Inbox.All(e.email, "change"), e.Inbox.All(e.phone, "change")); len(told) > 0 {
			page := strings.Replace(told[0].Link, "/l?", "/link/", 1) // where a texted link leads
			e.do(&e.undo, func() *rig.Page { return e.newBrowser().Post(page) })
		} else {
			time.Sleep(10 * time.Millisecond)
			e.send(func() *rig.Page { return e.browser.Get("/account").WantText("cooling-off") })
		}
	}
}

func isHold(page *rig.Page) bool {
	wait, _ := strconv.Atoi(page.Header.Get("Retry-After"))
	return page.Status == http.StatusTooManyRequests && wait > 60
}

// guess gives one wrong code. It has seven digits, so it is never right by luck.
func (e *ledgerEntry) guess(send func(func() *rig.Page) *rig.Page) {
	switch page := send(func() *rig.Page { return tryCode(e.browser, "0000000") }); {
	case page == nil:
		e.unanswered++
	case isHold(page):
		e.held = true
	case page.Status == http.StatusTooManyRequests: // the delay
	case page.Status == http.StatusBadRequest && page.Has("Too many attempts"):
		e.wrong, e.held = e.wrong+1, true
	case page.Has(notRight):
		e.wrong++
	case e.expect(page.Has(noLongerGood), "a guess got %v", page):
		send(func() *rig.Page { return e.browser.Post("/login/verify/method", "factor", "totp") })
	}
	allCounted := e.wrong < guessesToHold || e.wrong == guessesToHold && e.held
	e.expect(allCounted, "a guess was refunded: %d verdicts and no hold", e.wrong)
}

// audit visits the account once the kills are over, and adds what it checked to totals.
func (e *ledgerEntry) audit(totals map[string]int) {
	told := func(kind string) {
		for _, contact := range []string{e.email, e.phone} {
			totals["notices"]++
			e.expect(len(e.Inbox.All(contact, kind)) > 0, "the %s notice to %s was lost", kind, contact)
		}
	}
	opens := func(v *rig.Visitor) bool { return v.Get("/account").Status == http.StatusOK }
	if e.plot == plotGuess {
		totals["wrong codes"] += e.wrong
		wasHeld := e.held
		e.browser, e.held = e.newBrowser(), false
		e.givePassword(e.browser, ownerPassword).WantStatus(http.StatusSeeOther)
		if wasHeld {
			totals["holds"]++
			e.expect(isHold(tryCode(e.browser, e.TOTP(ownerTOTP))), "the hold was lost")
			told("hold")
		}
		for tries := 0; !wasHeld && !e.held && tries < 2*guessesToHold; tries++ {
			e.Clock.Advance(time.Second)
			e.guess(func(request func() *rig.Page) *rig.Page { return request() })
		}
		e.expect(e.wrong+e.unanswered >= guessesToHold, "held after only %d guesses", e.wrong+e.unanswered)
		return
	}
	if !e.signIn.acknowledged {
		return
	}
	totals["sign-ins"]++
	// Whether a request that was cut off took effect shows in the account, and then all of it must have.
	frozen := e.undo.acknowledged || e.undo.asked && !opens(e.browser)
	changed := e.change.acknowledged || e.change.asked && e.browser.Get("/account").Has("cooling-off")
	if changed {
		totals["changes"]++
		told("change")
		withOldPassword := e.givePassword(e.newBrowser(), ownerPassword)
		e.expect(withOldPassword.Status == http.StatusBadRequest, "the old password works")
		e.Clock.Advance(10 * time.Millisecond)
		works := e.givePassword(e.newBrowser(), laterPassword).Status == http.StatusSeeOther
		e.expect(works != frozen, "the new password works: %v, and the change was undone: %v", works, frozen)
	}
	switch {
	case frozen:
		totals["undos"]++
		told("frozen")
		e.expect(!opens(e.browser), "the undo was lost")
	case e.signOut.acknowledged:
		totals["sign-outs"]++
		e.expect(!opens(e.session), "the sign-out was lost")
	case !e.signOut.asked:
		totals["live sessions"]++
		page := e.browser.Get("/account")
		e.expect(page.Status == http.StatusOK, "the session was lost")
		e.expect(page.Has("cooling-off") == changed, "changed: %v, but the page is %v", changed, page)
	}
}
