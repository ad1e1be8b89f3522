package tests

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
)

// runningDemo is holdfast demo, on a clock that the test moves.
type runningDemo struct {
	t     testing.TB
	URL   string
	Clock *rig.Clock
}

func startDemo(t testing.TB) *runningDemo {
	t.Helper()
	port, printed, ended := freePort(t), &output{}, make(chan int, 1)
	ctx, stop := context.WithCancel(context.Background())
	clock := rig.NewClock(time.Date(2030, 3, 4, 15, 0, 0, 0, time.UTC))
	go func() {
		ended <- cli.Run(ctx, &cli.World{
			Args:   []string{"demo", "--port", port},
			Stdout: printed,
			Stderr: printed,
			Clock:  clock.Now,
		})
	}()
	t.Cleanup(func() { stop(); <-ended })
	for len(ended) == 0 && !strings.Contains(printed.String(), "is running at") {
		time.Sleep(20 * time.Millisecond) // its history can outlast Eventually under the race detector
	}
	if len(ended) > 0 {
		t.Fatalf("the demo ended:\n%s", printed)
	}
	return &runningDemo{t: t, URL: "http://localhost:" + port, Clock: clock}
}

func (d *runningDemo) page() *rig.Page { return rig.NewVisitor(d.t, d.URL).Get("/demo") }

// nextAppCode moves on to a code of payer's that has not been used.
func (d *runningDemo) nextAppCode() string {
	d.Clock.Advance(appStep)
	return d.page().Doc.Find("#code-payer").Text()
}

// inInbox waits for a message, and returns the pattern's group.
func (d *runningDemo) inInbox(pattern string) string {
	d.t.Helper()
	var match []string
	rig.Eventually(d.t, "the inbox to have "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(d.page().Text)
		return match != nil
	})
	return match[1]
}

func (d *runningDemo) signInToWallet(b *rig.Browser) {
	b.Open("/wallet")
	pressThrough(b, "Sign in")
	pressThrough(b, "Continue", "identifier", "payer", "password", demoPassword)
	pressThrough(b, "Continue", "code", d.nextAppCode())
	b.WaitText("The balance of payer")
}

func TestTheDemosWalletPaysTheOwnerAndRefusesAnIntruder(t *testing.T) {
	t.Parallel()
	d := startDemo(t)
	owner := rig.NewBrowser(t, d.URL, rig.BrowserOptions{Width: phoneWidth})
	d.signInToWallet(owner)
	pressThrough(owner, payment)
	pressThrough(owner, "Text me a code")
	pressThrough(owner, "Approve", "code", d.inInbox(regexp.QuoteMeta(payment)+`", enter (\d+)`))
	owner.WaitText("$175.00")

	intruder := rig.NewBrowser(t, d.URL, rig.BrowserOptions{})
	d.signInToWallet(intruder)
	pressThrough(intruder, "change the phone number")
	pressThrough(intruder, "Send a code", "phone", laterPhone)
	pressThrough(intruder, "Continue", "code", d.inInbox(regexp.QuoteMeta(laterPhone)+` .*?UTC (\d{6}) is your`))
	intruder.WaitText(laterPhone)
	intruder.Open("/wallet")
	pressThrough(intruder, "Pay $60.00")
	intruder.WaitText("Nothing was paid: this account was changed recently")

	const notice = `payer@example.com [^@]*?(New mobile number set)`
	undo := d.page().WithinRow(d.inInbox(notice)).Doc.Find("a").AttrOr("href", "")
	owner.Open(undo)
	pressThrough(owner, "Undo and freeze")
	pressThrough(intruder, "Pay $60.00")
	intruder.WaitText("Nothing was paid: this account is frozen")

	pressThrough(owner, "Use an authenticator app")
	pressThrough(owner, "Continue", "code", d.nextAppCode(), "next_code", d.nextAppCode())
	pressThrough(owner, "Lift the freeze", "password", laterPassword)
	owner.WaitText("+12025550121")
	owner.Open("/wallet")
	owner.WaitText("$175.00")
	if faults := append(owner.Errors(), intruder.Errors()...); len(faults) > 0 {
		t.Errorf("the browsers reported %q", faults)
	}
}

func walkWallet(w *walk, d *runningDemo) {
	w.Reuse(w.t, d.URL)
	w.visit("/wallet", "Things to try")
	d.signInToWallet(w.Browser)
	w.press(payment, "Do you approve?")
	w.press("Approve", "Paid $25.00", "code", d.nextAppCode())
	w.press("Pay $60.00", "Do you approve?")
	w.press("Decline", "the payment was not approved")
}
