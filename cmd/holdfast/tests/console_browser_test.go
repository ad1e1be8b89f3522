package tests

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/rig"
)

// clickTwice double-clicks the last button of the page's own content.
func clickTwice(b *rig.Browser) {
	const script = `const last = [...document.querySelectorAll("main button")].pop(); last.click(); last.click()`
	leavePage(b, func() { b.Eval("{"+script+"}", nil) })
}

func reloadPage(b *rig.Browser) { leavePage(b, func() { b.Eval("location.reload()", nil) }) }

// goBackTo waits for a path, since the page before may come from the browser's cache.
func goBackTo(b *rig.Browser, path string) {
	b.Eval("setTimeout(() => history.back())", nil)
	b.WaitFor(fmt.Sprintf(`location.pathname == %q && document.readyState == "complete"`, path))
}

func TestTheConsoleAndARecoveryOutliveBackReloadAndADoubleClick(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{Width: desktopWidth})
	b.Open("/login")
	pressThrough(b, "Continue", "identifier", "admin", "password", ownerPassword)
	pressThrough(b, "Continue", "code", s.TOTP(ownerTOTP))

	b.Open(consolePath(s.server, "owner") + "/recover")
	b.Fill("reason", "saw their ID")
	clickTwice(b)
	b.WaitText("The recovery has started")
	link, shownAt := linkIn(t, b.Text()), b.Path()
	reloadPage(b)
	b.WaitText(link)
	if strings.Contains(b.Text(), "has started") {
		t.Error("the news came back with a reload")
	}
	pressThrough(b, "Back to the account")
	goBackTo(b, shownAt)
	b.WaitText(link)
	s.wantSent(1, ownerEmail, "recovery_started")

	b.Open(link)
	countdown := b.Path()
	pressThrough(b, "Cancel the recovery")
	b.Eval("setTimeout(() => history.back())", nil)
	b.WaitText("The wait ends in")
	s.Clock.Advance(3 * lifeDay)
	b.SkipAhead(3 * lifeDay)
	b.WaitText("Finish the recovery")
	clickTwice(b)
	b.WaitText("Choose a password")
	goBackTo(b, countdown)
	reloadPage(b)
	b.WaitText("Finish your recovery")
}
