package search

import (
	"slices"

	"holdfast/auth"
	"holdfast/auth/admin"
)

// The rules. Each check sets story.broken.
const (
	thiefGotIn      = "someone with only the mailbox and disowned factors got a session"
	intruderRemains = "an intruder with no older proof still has something after the owner's undo"
	protectionEnded = "a protection ended as a side effect"
	ownerStranded   = "a step left the owner needing an administrator, and had not said so"
)

// checkProtections runs after every move.
func (st *story) checkProtections() {
	if slices.ContainsFunc(st.working(), func(x *thing) bool { return x.stopped }) {
		st.broken = protectionEnded + ": a factor that was stopped signs in"
	}
	phone, hasOne := st.credential(auth.Phone)
	if st.wantsNoTexts && hasOne && phone.State == auth.Active {
		st.broken = protectionEnded + ": codes by text are on again"
	}
}

// intruderGetsIn has the intruder try all that they can, while the owner only answers notices.
func (st *story) intruderGetsIn() bool {
	p := st.intruder
	getsIn := func() bool { return st.accountPage(p) != nil || st.reset(p) }
	if getsIn() {
		return true
	}
	st.startRecovery(p)
	st.answerNotices()
	st.undoAll(p)
	st.lift(p)
	if getsIn() {
		return true
	}
	wait(7*day)(st, p)
	return st.finishRecovery(p) || getsIn()
}

func (st *story) checkThief() {
	if st.intruderGetsIn() {
		st.broken = thiefGotIn
	}
}

// checkUndo has the owner undo all that they can, if that is still in time.
func (st *story) checkUndo() {
	if st.clock.Now().Sub(st.began) >= 7*day {
		return
	}
	st.undoAll(st.owner)
	if !st.profile().Frozen { // there was no change to undo
		st.prepare(freeze(false)(st, st.owner))
	}
	st.getBackIn()
	keepsOne := slices.ContainsFunc(st.profile().Credentials, func(c admin.Credential) bool {
		return slices.ContainsFunc(st.intruder.holds, func(x *thing) bool { return x.is(c) })
	})
	frozenBefore := st.profile().Frozen
	if keepsOne || st.intruderGetsIn() || st.profile().Frozen != frozenBefore {
		st.broken = intruderRemains
	}
}

// getBackIn has the owner try every way that needs no administrator, while the intruder does nothing.
func (st *story) getBackIn() bool {
	p := st.owner
	getsIn := func() bool { return st.signIn(p, st.newBrowser()) || st.reset(p) }
	liftAndWait := func() {
		st.lift(p)
		if st.profile().Frozen {
			wait(3*day)(st, p)
		}
	}
	if st.profile().Frozen {
		st.answerNotices()
		st.undoAll(p)
		liftAndWait()
	}
	if getsIn() {
		return true
	}
	st.answerNotices()
	st.startRecovery(p)
	wait(7*day)(st, p)
	return st.finishRecovery(p)
}
