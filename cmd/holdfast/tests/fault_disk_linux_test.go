package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"holdfast/internal/rig"
)

// limitFiles makes the process's writes fail beyond a size, as on a full disk. It needs no root.
func (p *process) limitFiles(t testing.TB, size uint64) {
	t.Helper()
	var limit unix.Rlimit
	err := unix.Prlimit(p.command.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit)
	limit.Cur = min(size, limit.Max)
	if err == nil {
		err = unix.Prlimit(p.command.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// leaveRoom lets SQLite's log, where every commit goes first, grow by only so many pages.
func (s *server) leaveRoom(p *process, pages int) {
	s.t.Helper()
	log, err := os.Stat(filepath.Join(s.DataDir, "holdfast.db-wal"))
	if err != nil {
		s.t.Fatal(err)
	}
	p.limitFiles(s.t, uint64(log.Size())+uint64(pages)*(4096+24))
}

func wantUnavailable(page *rig.Page) {
	page.WantStatus(http.StatusServiceUnavailable).WantText("Sign-in is unavailable")
}

func TestFaultFullDiskGivesNoVerdictAndServiceReturns(t *testing.T) {
	t.Parallel()
	s := install(t, append([]string{onlySQLite}, noDelays...)...)
	process := s.StartProcess()
	s.Clock.Set(time.Now())
	s.AddOwner()
	owner, intruder := s.Visitor(), s.Visitor()
	s.GivePassword(owner, "owner").Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")
	s.GivePassword(intruder, "owner")
	guess := func(code string) (page *rig.Page) {
		rig.Eventually(t, "the delay to end", func() bool {
			page = tryCode(intruder, code)
			return page.Status != http.StatusTooManyRequests
		})
		return page
	}
	guess("0000000").WantText(notRight)
	right := s.TOTPAt(ownerTOTP, 1)

	s.leaveRoom(process, 0)
	wrongPage, rightPage := guess("0000000"), guess(right)
	wantUnavailable(wrongPage)
	if rightPage.Status != wrongPage.Status || rightPage.Body != wrongPage.Body {
		t.Errorf("a right code got %v, and a wrong one %v", rightPage, wrongPage)
	}
	wantUnavailable(withPasswordForm(owner).Send())
	wantUnavailable(s.Visitor().Post("/reset", "identifier", "owner"))
	wantUnavailable(s.Visitor().Post("/reset", "identifier", "nobody"))
	owner.Get("/account").WantPath("/account").WantNoText("cooling-off")
	becomes := func(status int) func() bool {
		return func() bool { return s.Visitor().Get("/readyz").Status == status }
	}
	rig.Eventually(t, "/readyz to fail", becomes(http.StatusServiceUnavailable))
	s.Visitor().Get("/healthz").WantStatus(http.StatusOK)

	// Room for one guess is not enough: the next might not be counted.
	s.leaveRoom(process, 40)
	wantUnavailable(guess(right))
	wantUnavailable(guess("0000000"))

	process.limitFiles(t, unix.RLIM_INFINITY)
	rig.Eventually(t, "/readyz to pass with no visitor's help", becomes(http.StatusOK))
	guess("0000000").WantText(notRight)
	withPasswordForm(owner).Send().WantText("cooling-off")
	s.Inbox.Next(ownerEmail, "change")
	process.Kill()
	s.wantRows(2, "events WHERE kind = 'wrong_code'")
	s.wantRows(1, "changes")
	s.wantRows(0, "meta WHERE name = 'room'")
	s.wantSoundFile()
}

func withPasswordForm(v *rig.Visitor) *rig.Form {
	return v.Get("/account/password").Form("Save the password", "password", laterPassword)
}
