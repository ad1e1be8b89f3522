package simulate

import (
	"net/netip"
	"slices"
	"time"

	"holdfast/limits"
)

const (
	mailTakes     = time.Minute // to be noticed and opened
	givesUpOnText = 4 * time.Minute
	givesUp       = 20 * time.Minute
)

// habits are how an honest person behaves.
type habits struct {
	typos     float64 // the chance of mistyping each password or code
	lateTexts float64 // the chance that a text takes up to 3 minutes, not 10 seconds
	patient   bool    // sits out a pause, rather than asking for a link
}

// outcome is how an honest person's visit went.
type outcome struct {
	known, done bool
	hindered    bool // it was refused, or had to be begun again
	held        bool // it started a hold
	took        time.Duration
}

// person is someone who is trying to finish a visit.
type person struct {
	habits
	outcome
	w     *world
	began time.Time

	phone    string
	seen     int       // how many of the phone's messages are old, or among those below
	arriving []arrival // the next is first
}

// arrival is a code on its way through the phone network.
type arrival struct {
	at   time.Time
	code string
}

func (w *world) newPerson(h habits) *person { return &person{habits: h, w: w, began: w.now()} }

// visit has an owner sign in from home, on their laptop or a new browser, and notes how it went.
func (w *world) visit(a *account, onLaptop bool, h habits) {
	b := a.laptop
	if !onLaptop {
		b = w.browserAt(a.home)
	}
	holdsBefore := w.log.holdsOn(a)
	p := w.newPerson(h)
	p.known = onLaptop
	p.done = p.signIn(a, b)
	p.held = w.log.holdsOn(a) > holdsBefore
	p.took = w.since(p.began)
	w.visits = append(w.visits, p.outcome)
}

// countVisits returns how many of the worlds' visits match.
func countVisits(worlds []*world, match func(outcome) bool) (matching int) {
	for _, w := range worlds {
		for _, o := range w.visits {
			if match(o) {
				matching++
			}
		}
	}
	return matching
}

func everyVisit(outcome) bool { return true }

func (o outcome) waited() bool { return o.hindered || !o.done }

func (p *person) trying() bool { return !p.w.broken() && p.w.since(p.began) < givesUp }

// signIn signs an owner in by text. If that fails, they get a link and carry on.
func (p *person) signIn(a *account, b *browser) (done bool) {
	b.restart()
	p.watch(a.phone)
	r := p.begin(a, b)
	for p.trying() {
		if r.leadsTo(codePath) {
			r = p.answerText(b)
		}
		if r.leadsTo(accountPath) {
			return true
		}
		p.hindered = true
		r = p.openLink(a, b)
		if !r.leadsTo(codePath) {
			r = p.begin(a, b)
		}
	}
	return false
}

func (p *person) begin(a *account, b *browser) reply {
	return p.persist(func() reply {
		mistypes := p.w.chance(p.typos)
		if mistypes {
			return b.firstStep(a, wrongPassword, limits.SMS)
		}
		return b.reachCodePage(a, limits.SMS)
	})
}

// openLink presses "send me a link", and opens the newest in the mailbox, which may be an old one.
func (p *person) openLink(a *account, b *browser) reply {
	b.post(askLinkPath, form{"identifier": a.email})
	p.w.sleep(mailTakes)
	p.watch(a.phone)
	m, found := p.w.gateway.newest(a.email, "link", "hold")
	if !found || m.link == "" {
		return reply{}
	}
	return b.post(m.link, nil)
}

// signUp proves a phone number, and chooses a name and a password.
func (p *person) signUp(phone string, from netip.Addr) (done bool) {
	b := p.w.browserAt(from)
	p.watch(phone)
	r := p.persist(func() reply { return b.post(signUpPath, form{"identifier": phone}) })
	if r.leadsTo(codePath) {
		r = p.answerText(b)
	}
	if !r.leadsTo("/setup") {
		return false
	}
	details := form{"username": p.w.newName("newcomer"), "password": rightPassword}
	r = p.persist(func() reply { return b.post("/setup", details) })
	return r.leadsTo("/setup/recovery-codes")
}

// persist fills in a form until it is accepted, or there is no point.
func (p *person) persist(submit func() reply) (r reply) {
	for p.trying() {
		r = p.fillIn(submit)
		mayBeTypo := r.rejected() && p.typos > 0
		if !mayBeTypo {
			break
		}
	}
	return r
}

// fillIn takes a few seconds over a form. A patient person sits out a refusal, and sends it again.
func (p *person) fillIn(submit func() reply) (r reply) {
	for p.trying() {
		p.w.sleep(p.w.between(4*time.Second, 12*time.Second))
		r = submit()
		if !r.refused() {
			break
		}
		p.hindered = true
		if !p.patient || p.w.since(p.began)+r.retryAfter > givesUp {
			break
		}
		p.w.sleep(r.retryAfter)
	}
	return r
}

// watch makes the person wait for texts that come to a phone from now on.
func (p *person) watch(phone string) {
	p.phone = phone
	p.seen = len(p.w.gateway.inboxes[phone])
	p.arriving = nil
}

// answerText types each code that comes, and presses "send again" now and then, until one is accepted.
func (p *person) answerText(b *browser) (r reply) {
	w := p.w
	stop := w.now().Add(givesUpOnText)
	for p.trying() && w.now().Before(stop) {
		code, came := p.nextCode(w.between(30*time.Second, 2*time.Minute))
		if !came {
			b.post(resendPath, nil)
			continue
		}
		r = p.typeCode(b, code)
		if !r.rejected() {
			return r
		}
		// The code had been replaced, or was one that someone else asked for.
		stop = w.now().Add(givesUpOnText)
	}
	return reply{}
}

// typeCode enters a code, and again for as long as the person mistypes it.
func (p *person) typeCode(b *browser, code string) reply {
	for p.w.chance(p.typos) {
		p.fillIn(func() reply { return b.post(codePath, form{"factor": "sms", "code": mistyped(code)}) })
	}
	return p.fillIn(func() reply { return b.post(codePath, form{"factor": "sms", "code": code}) })
}

// nextCode waits for a code to reach the phone.
func (p *person) nextCode(patience time.Duration) (code string, came bool) {
	w := p.w
	for asked := w.now(); w.since(asked) < patience; w.sleep(deliveryTakes) {
		p.noteNewTexts()
		if len(p.arriving) > 0 && !p.arriving[0].at.After(w.now()) {
			code = p.arriving[0].code
			p.arriving = p.arriving[1:]
			return code, true
		}
	}
	return "", false
}

// noteNewTexts decides when each text that has left will arrive.
func (p *person) noteNewTexts() {
	inbox := p.w.gateway.inboxes[p.phone]
	for _, m := range inbox[p.seen:] {
		slowest := 10 * time.Second
		if p.w.chance(p.lateTexts) {
			slowest = 3 * time.Minute
		}
		if m.code != "" {
			p.arriving = append(p.arriving, arrival{at: m.left.Add(p.w.between(time.Second, slowest)), code: m.code})
		}
	}
	p.seen = len(inbox)
	slices.SortStableFunc(p.arriving, func(a, b arrival) int { return a.at.Compare(b.at) })
}
