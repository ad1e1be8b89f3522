package simulate

import (
	"slices"
	"time"

	"holdfast/limits"
)

const (
	// promptly is how soon a bystander's message must leave.
	promptly = 10 * time.Second
	// tooLate is when a bystander stops waiting for it.
	tooLate = 5 * time.Minute

	changedPassword = "saffron harbour pebble"
)

// bystanders are five people who need the server during a flood. Each is at an address of
// their own, makes no mistake, and tries nothing twice.
type bystanders struct {
	w *world

	known, fresh, forgetful, takenOver *account
	newcomer                           *account // not added yet

	flood    *flood // which is blamed for their troubles
	underWay int
}

func (w *world) newBystanders() *bystanders {
	by := &bystanders{
		w: w, known: w.newAccount(), fresh: w.newAccount(), forgetful: w.newAccount(),
		takenOver: w.newAccountWithApp(), newcomer: w.draftAccount(),
	}
	w.newPerson(habits{}).signIn(by.known, by.known.laptop)
	return by
}

// own reports whether a contact is one of theirs.
func (by *bystanders) own(contact string) bool {
	has := func(a *account) bool { return a.email == contact || a.phone == contact }
	return slices.ContainsFunc([]*account{by.known, by.fresh, by.forgetful, by.takenOver, by.newcomer}, has)
}

// arrive starts their visits. The new browser's password is the easiest request to crowd out,
// so during chooses the moment at which it is sent.
func (by *bystanders) arrive(f *flood, during func(meanwhile func())) {
	by.flood = f
	b := by.w.browserAt(by.fresh.home)
	var firstStep reply
	during(func() { firstStep = b.firstStep(by.fresh, rightPassword, limits.SMS) })
	by.start(func() bool { return firstStep.leadsTo(codePath) && by.enterCode(b, by.fresh.phone, accountPath) })
	by.start(by.signInOnKnownBrowser)
	by.start(by.reset)
	by.start(by.signUp)
	by.start(by.hearOfTakeover)
}

func (by *bystanders) start(visit func() (succeeded bool)) {
	by.underWay++
	by.w.start(0, func() {
		succeeded := visit()
		if !succeeded {
			by.flood.failed++
		}
		by.underWay--
	})
}

// wait returns when every visit has ended.
func (by *bystanders) wait() {
	for by.underWay > 0 {
		by.w.sleep(time.Second)
	}
}

// expect waits for a message that was caused at the given time, and notes if it is late.
func (by *bystanders) expect(to, kind string, caused time.Time) (m message, came bool) {
	m, came = by.w.gateway.newest(to, kind)
	if !came || m.left.Before(caused) {
		m, came = by.w.gateway.await(to, kind, tooLate)
	}
	if !came || m.left.Sub(caused) > promptly {
		by.flood.late++
	}
	return m, came
}

// enterCode types the code that was just asked for, and reports whether that leads to a page.
func (by *bystanders) enterCode(b *browser, phone, page string) bool {
	m, came := by.expect(phone, "code", by.w.now())
	return came && b.post(codePath, form{"code": m.code}).leadsTo(page)
}

// openLink opens the link that was just asked for, and reports whether that leads to a page.
func (by *bystanders) openLink(b *browser, email, kind, page string) bool {
	m, came := by.expect(email, kind, by.w.now())
	return came && b.post(m.link, nil).leadsTo(page)
}

func (by *bystanders) signInOnKnownBrowser() bool {
	a := by.known
	a.laptop.restart()
	return a.laptop.firstStep(a, rightPassword, limits.SMS).leadsTo(codePath) &&
		by.enterCode(a.laptop, a.phone, accountPath)
}

func (by *bystanders) reset() bool {
	a := by.forgetful
	b := by.w.browserAt(a.home)
	return !b.post("/reset", form{"identifier": a.name}).refused() &&
		by.openLink(b, a.email, "reset", codePath) &&
		by.enterCode(b, a.phone, "/reset/password") &&
		b.post("/reset/password", form{"password": changedPassword}).leadsTo(accountPath)
}

// signUp proves an address and a phone, so it needs both channels.
func (by *bystanders) signUp() bool {
	a := by.newcomer
	b := by.w.browserAt(a.home)
	return !b.post(signUpPath, form{"identifier": a.email}).refused() &&
		by.openLink(b, a.email, "confirm", "/setup") &&
		b.post("/setup", form{"username": a.name, "password": rightPassword}).leadsTo("/setup/factor") &&
		b.post("/setup/phone", form{"phone": a.phone}).leadsTo(codePath) &&
		by.enterCode(b, a.phone, "/setup/recovery-codes")
}

// hearOfTakeover has an intruder sign in and change the password. The owner must hear by both channels.
func (by *bystanders) hearOfTakeover() bool {
	a := by.takenOver
	intruder := by.w.stranger()
	intruder.signInWithApp(a)
	csrf := intruder.get("/account/password").valueOf("csrf")
	changed := by.w.now()
	intruder.post("/account/password", form{"csrf": csrf, "password": changedPassword})
	_, mailed := by.expect(a.email, "change", changed)
	_, texted := by.expect(a.phone, "change", changed)
	return mailed && texted
}
