package simulate

import (
	"errors"
	"slices"
	"time"

	"holdfast/limits"
)

const (
	mailTakes     = time.Minute
	givesUpOnText = 4 * time.Minute
	givesUp       = 20 * time.Minute
)

var errGaveUp = errors.New("gave up")

// habits are how an honest person behaves.
type habits struct {
	typos     float64 // the chance of mistyping each password or code
	lateTexts float64 // the chance that a text takes up to 3 minutes, not 10 seconds
	patient   bool    // sits out a pause, rather than asking for a link
}

// outcome is how an honest person's sign-in went.
type outcome struct {
	known, done bool
	hindered    bool // it was refused, or a text was withheld
	held        bool // it met a hold, or started one
	took        time.Duration
}

// person is someone who is trying to finish a visit.
type person struct {
	habits
	outcome
	w     *world
	began time.Time
	inbox []arrival
}

type arrival struct {
	at   time.Time
	code *code
}

// signIn signs an owner in from home by text. If that fails, they ask for a link.
func (w *world) signIn(a *account, knownBrowser bool, h habits) {
	p, holds := &person{habits: h, w: w, began: w.now()}, a.holds
	v := w.signingIn(a, a.home)
	if p.known = knownBrowser; p.known && a.device != "" {
		v.Lane, v.Browser = limits.Known, a.device
	}
	for p.done = p.finish(v) == nil; !p.done && p.trying() && w.askForLink(a) == nil; {
		p.hindered = true
		if w.sleep(mailTakes); a.linkEnds.After(w.now()) {
			v = w.signingIn(a, a.home)
			v.Lane, v.Browser = limits.Vouched, w.newName("vouching")
			p.done = p.finish(v) == nil
		}
	}
	p.held = p.held || a.holds > holds
	p.took = w.now().Sub(p.began)
	w.signIns = append(w.signIns, p.outcome)
}

func (p *person) trying() bool { return !p.w.broken() && p.w.now().Sub(p.began) < givesUp }

func (p *person) finish(v *visit) error {
	if p.w.mode == passwordMode && !v.newNumber {
		if err := p.persist(func() error { return v.password(!p.w.chance(p.typos)) }); err != nil {
			return err
		}
	}
	for p.trying() {
		p.inbox = nil
		if err := p.persist(func() error { return p.askForText(v) }); err != nil {
			return err
		}
		if err := p.answerText(v); !errors.Is(err, limits.ErrDead) && !errors.Is(err, limits.ErrNeedsLong) {
			return err
		}
	}
	return errGaveUp
}

// persist fills in a form until it is accepted, or there is no point.
func (p *person) persist(submit func() error) error {
	for p.trying() {
		p.w.sleep(p.w.between(4*time.Second, 12*time.Second))
		reply := submit()
		wait := waitOf(reply)
		p.held, p.hindered = p.held || wait.Held, p.hindered || isRefusal(reply)
		worthWaiting := isWrong(reply) || isRefusal(reply) && p.patient
		if !worthWaiting || wait.Held || wait.Until.Sub(p.began) > givesUp {
			return reply
		}
		p.w.waitOut(reply)
	}
	return errGaveUp
}

func (p *person) askForText(v *visit) error {
	if err := v.send(); err != nil || !v.reached {
		return err
	}
	slowest := 10 * time.Second
	if p.w.chance(p.lateTexts) {
		slowest = 3 * time.Minute
	}
	p.inbox = append(p.inbox, arrival{at: p.w.now().Add(p.w.between(time.Second, slowest)), code: v.text})
	slices.SortFunc(p.inbox, func(a, b arrival) int { return a.at.Compare(b.at) })
	return nil
}

// answerText waits for a text, pressing "send again" now and then, and types its code.
func (p *person) answerText(v *visit) error {
	w := p.w
	for stop := w.now().Add(givesUpOnText); p.trying() && w.now().Before(stop); {
		bored := w.now().Add(w.between(30*time.Second, 2*time.Minute))
		if len(p.inbox) == 0 || p.inbox[0].at.After(bored) {
			w.sleepUntil(bored)
			if waitOf(p.askForText(v)).Held {
				p.held = true
			}
			continue
		}
		got := p.inbox[0]
		p.inbox = p.inbox[1:]
		if w.sleepUntil(got.at); got.code == v.text {
			return p.persist(func() error { return v.enter(limits.SMS, func() bool { return !w.chance(p.typos) }) })
		}
		// A newer code has replaced this one, which they cannot know until they try it.
		if waitOf(v.enter(limits.SMS, func() bool { return false })).Held {
			p.held = true
		}
	}
	return errGaveUp
}
