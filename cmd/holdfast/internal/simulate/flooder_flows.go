package simulate

import (
	"holdfast/auth"
	"holdfast/limits"
)

// waysToFlows says how to reach the routes that need a flow or a link. The first prefix that matches is used.
var waysToFlows = []struct {
	prefix string
	begin  func(*flooder)
}{
	{auth.LinkPath, (*flooder).getLink},
	{"/setup/", (*flooder).reachFirstFactor},
	{"/setup", (*flooder).reachDetails},
	{"/reset/", (*flooder).reachNewPassword},
	{"/undo/unfreeze", (*flooder).reachUnfreeze},
	{"/undo/", (*flooder).reachUndo},
	{"/recover/", (*flooder).reachRecovery},
	{"/login/", (*flooder).reachCode},
}

// askFor posts a form that mails a link, and keeps the link.
func (x *flooder) askFor(kind, path string, fields form) {
	x.post(path, fields)
	m, came := x.w.gateway.await(fields["identifier"], kind, promptly)
	if came {
		x.link = m.link
	}
}

func (x *flooder) openLink() {
	if x.link != "" {
		x.post(x.link, nil)
	}
}

func (x *flooder) getLink() {
	if x.own == nil {
		x.askFor("confirm", signUpPath, form{"identifier": x.w.newName("flooder") + "@example.com"})
		return
	}
	x.askFor("reset", "/reset", form{"identifier": x.own.email})
}

func (x *flooder) reachCode() {
	if x.own == nil {
		x.post(signUpPath, form{"identifier": x.w.newPhone()})
		return
	}
	x.firstStep(x.own, rightPassword, limits.SMS)
}

func (x *flooder) reachDetails() {
	x.askFor("confirm", signUpPath, form{"identifier": x.w.newName("flooder") + "@example.com"})
	x.openLink()
}

func (x *flooder) reachFirstFactor() {
	x.reachDetails()
	x.post("/setup", form{"username": x.w.newName("flooder"), "password": rightPassword})
}

func (x *flooder) reachNewPassword() {
	x.getLink()
	x.openLink()
	if x.own != nil {
		x.w.sleep(appStep)
		x.post(codePath, form{"factor": "totp", "code": appCode(x.w.now())})
	}
}

func (x *flooder) reachUndo() {
	if x.own == nil {
		x.post("/undo", form{"identifier": x.residents[0].name})
		return
	}
	for _, password := range ownPasswords { // at least one of them is a change
		x.post("/account/password", form{"csrf": x.csrf, "password": password})
	}
	x.askFor("link", askLinkPath, form{"identifier": x.own.email, "undo": "yes"})
	x.openLink()
}

// reachUnfreeze freezes the account, and then shows its mailbox and its app.
func (x *flooder) reachUnfreeze() {
	if x.own == nil {
		x.reachUndo()
		return
	}
	x.post("/account/freeze", form{"csrf": x.csrf})
	x.askFor("link", askLinkPath, form{"identifier": x.own.email})
	x.openLink()
	x.w.sleep(2 * appStep)
	x.post(methodPath, form{"factor": "totp"})
	x.post(codePath, rightPair(x.w.now()))
}

func (x *flooder) reachRecovery() {
	if x.own == nil {
		x.reachCode()
		return
	}
	x.askFor("recover", "/recover", form{"identifier": x.own.email})
	x.openLink()
}
