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

func TestTheCommandsInTheVerificationDocsWork(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("curl is not installed")
	}
	doc, err := os.ReadFile("../../../docs/verifications.md")
	fixtureDone(t, err)
	s := install(t)
	s.Clock.Set(time.Now()) // which the command goes by
	s.Start()
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(doc), -1)
	environ := append([]string{"PATH=" + filepath.Dir(builtBinary(t)) + ":" + os.Getenv("PATH")}, s.environ...)
	run := func(script, want string) string {
		t.Helper()
		shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
		shell.Env = environ
		printed, err := shell.Output()
		found := regexp.MustCompile(want).FindStringSubmatch(string(printed))
		if err != nil || found == nil {
			t.Fatalf("%s printed %s (%v), want %s", script, printed, err, want)
		}
		return found[len(found)-1]
	}
	if len(blocks) != 5 || !strings.Contains(blocks[0][1], "HOLDFAST=") {
		t.Fatalf("the page's commands have changed: %q", blocks)
	}
	environ = append(environ, "KEY="+run(blocks[0][1]+"echo $KEY", `\S+`), "HOLDFAST="+s.URL)
	environ = append(environ, "ID="+run(blocks[1][1], `"id":"(\w+)"`))
	environ = append(environ, "CODE="+s.Inbox.Next(ownerPhone, "verification").Code)
	run(blocks[2][1], `"device_token":"\w`)
	run(blocks[3][1], `"status":"verified"`)
	run(blocks[4][1], `"revoked":1`)
}
