package search

import (
	"fmt"
	"slices"
	"time"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/internal/rig"
	"holdfast/internal/send"
)

var operator = admin.Command("search")

// thing is a mailbox, a number, an app, a passkey or a set of recovery codes.
type thing struct {
	kind  auth.Kind
	value string // the address, the number or the app's secret
	key   *rig.Passkey
	codes []string // those that are unspent
	added time.Time

	// stopped says that it was suspended, removed or replaced, and nobody has since meant to restore it.
	stopped bool
}

func (x *thing) isContact() bool { return x.kind == auth.Email || x.kind == auth.Phone }

func (x *thing) is(c admin.Credential) bool {
	if x.isContact() {
		return c.Label == x.value
	}
	return c.Kind == x.kind && c.Added.Equal(x.added)
}

// person is the owner or the intruder.
type person struct {
	name     string
	holds    []*thing
	password string // the last that they knew or chose
	browser  *rig.Visitor
}

// opening is how things stand before the first move.
type opening struct {
	name string
	// A thief reads the owner's mailbox, and gets each factor as the owner disowns it.
	// Any other intruder has a session and the password.
	thief    bool
	spares   bool // the owner has a passkey and recovery codes, besides a mailbox, a number and an app
	textsOff bool
	depth    int // every story of up to so many moves is tried
}

// story is one account, and what has happened to it.
type story struct {
	*server
	opening
	id, username    string
	owner, intruder *person
	things          []*thing

	wantsNoTexts bool      // somebody turned them off, and nobody has since meant to have them
	waitStarter  *person   // of the latest lifting or recovery
	recovery     string    // the path of its countdown page
	warned       bool      // the latest move's page said that an administrator might be needed
	began        time.Time // the first move
	broken       string    // the rule that has been broken, if any
}

const firstApp = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"

// begin makes an account whose set-up is too long ago to undo.
func (s *server) begin(o opening) *story {
	s.inboxes = map[string][]send.Message{}
	st := &story{server: s, opening: o, username: fmt.Sprint("owner", s.next())}
	st.owner = &person{name: "the owner", browser: s.newBrowser()}
	st.intruder = &person{name: "the intruder", browser: s.newBrowser()}
	if s.mode == auth.PasswordMode {
		st.owner.password = s.newPassword()
	}
	user := admin.NewUser{
		Username: st.username, Email: s.newEmail(), Phone: s.newPhone(), TOTP: firstApp, Password: st.owner.password,
	}
	_, err := s.Admin.AddUser(s.t.Context(), operator, user, false)
	s.must(err)
	st.id, err = s.Admin.UserID(s.t.Context(), operator, st.username)
	s.must(err)
	st.gain(st.owner, &thing{kind: auth.Email, value: user.Email})
	st.gain(st.owner, &thing{kind: auth.TOTP, value: firstApp})
	st.gain(st.owner, &thing{kind: auth.Phone, value: user.Phone})
	st.prepare(st.signIn(st.owner, st.owner.browser))
	if o.spares {
		st.prepare(st.getNewCodes(st.owner))
		st.prepare(st.addPasskey(st.owner))
	}
	if o.textsOff {
		s.pass(day)
		st.prepare(st.turnTextsOff(st.owner))
	}
	if o.spares || o.textsOff {
		s.pass(8 * day)
	}
	if o.thief {
		st.intruder.holds = []*thing{st.owner.holds[0]}
	} else {
		st.intruder.password = st.owner.password
		st.prepare(st.signIn(st.owner, st.intruder.browser))
	}
	s.deliver()
	clear(s.inboxes)
	st.began = s.clock.Now()
	return st
}

func (st *story) prepare(worked bool) {
	st.t.Helper()
	if !worked {
		st.t.Fatal("the story could not begin")
	}
}

func (st *story) end() {
	st.must(st.Admin.DeleteUser(st.t.Context(), operator, st.id, "the story is over"))
}

func (st *story) profile() admin.Profile {
	p, err := st.Admin.Profile(st.t.Context(), operator, st.id)
	st.must(err)
	p.Credentials = slices.DeleteFunc(p.Credentials, func(c admin.Credential) bool { return c.Removed })
	return p
}

// credential returns the account's newest of a kind.
func (st *story) credential(kind auth.Kind) (newest admin.Credential, found bool) {
	for _, c := range st.profile().Credentials {
		if c.Kind == kind {
			newest, found = c, true
		}
	}
	return newest, found
}

// gain gives a person the thing that they have just added to the account.
func (st *story) gain(p *person, x *thing) {
	c, _ := st.credential(x.kind)
	x.added = c.Added
	p.holds = append(p.holds, x)
	st.things = append(st.things, x)
}

// working lists the things that are on the account and are not switched off.
func (st *story) working() []*thing {
	credentials := st.profile().Credentials
	return slices.DeleteFunc(slices.Clone(st.things), func(x *thing) bool {
		i := slices.IndexFunc(credentials, x.is)
		return i < 0 || credentials[i].State == auth.Suspended || credentials[i].State == auth.Unproven
	})
}

// play makes a move, and reports whether it did anything.
func (st *story) play(m move) bool {
	st.clock.Advance(time.Minute)
	mover := st.owner
	if m.byIntruder {
		mover = st.intruder
	}
	before := st.working()
	st.warned = false
	if !m.make(st, mover) {
		return false
	}
	after := st.working()
	for _, x := range before {
		if x.kind != auth.Email && !slices.Contains(after, x) {
			x.stopped = true
			st.handOver(x, mover, m)
		}
	}
	st.checkProtections()
	return true
}

// handOver gives a thief a factor that the owner has just disowned.
func (st *story) handOver(x *thing, mover *person, m move) {
	if st.thief && mover == st.owner && m.disowns {
		st.owner.holds = slices.DeleteFunc(st.owner.holds, func(held *thing) bool { return held == x })
		st.intruder.holds = append(st.intruder.holds, x)
	}
}
