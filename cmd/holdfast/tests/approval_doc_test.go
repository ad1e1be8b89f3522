package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheApprovalsPageLeadsFromAKeyToAPayment(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "jq"} {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("install %s to run this test", program)
		}
	}
	doc, err := os.ReadFile("../../../docs/approvals.md")
	fixtureDone(t, err)
	s := install(t)
	s.Clock.Set(time.Now())
	s.StartProcess()
	s.AddOwner()

	// Each block runs in a shell of its own, which gets the variables of the one before.
	folder := t.TempDir()
	var printed []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
		commands := strings.ReplaceAll(block[1], "http://localhost:8080", s.URL)
		script := "set -aeo pipefail; touch variables; . ./variables\n" + commands + "export -p >variables"
		shell := exec.CommandContext(t.Context(), "bash", "-c", script)
		shell.Dir = folder
		shell.Env = append([]string{"PATH=" + filepath.Dir(builtBinary(t)) + ":" + os.Getenv("PATH")}, s.environ...)
		out, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v: %s", commands, err, out)
		}
		said := strings.Join(strings.Fields(string(out)), " ")
		printed = append(printed, said)
		if strings.HasPrefix(said, s.URL) {
			s.Clock.Set(time.Now())
			s.Visitor().Get(said).
				Press("Continue", "identifier", "owner", "password", ownerPassword).
				Press("Continue", "code", s.TOTP(ownerTOTP)).
				WantText("wallet", payment).
				Press("Approve", "code", s.TOTPAt(ownerTOTP, 1))
		}
	}
	want := regexp.MustCompile(`^\|http://\S+/approve/\w+\|` +
		`\{ "status": "approved", "factor": "totp", "answered_at": "20\S+Z" \}\|redeemed\|already_redeemed$`)
	if all := strings.Join(printed, "|"); !want.MatchString(all) {
		t.Errorf("the commands printed %s", all)
	}
}
