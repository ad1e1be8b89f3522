package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheCommandsInTheAPIDocsWork(t *testing.T) {
	t.Parallel()
	outsideProgram(t, "curl")
	doc, err := os.ReadFile("../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	s := start(t)
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
		script += strings.ReplaceAll(block[1], "http://localhost:8080", s.URL)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Env = append([]string{"PATH=" + filepath.Dir(builtBinary(t)) + ":" + os.Getenv("PATH")}, s.environ...)
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, printed)
	}
	for _, want := range []string{`"invitation_url":"http`, `{"items":[{"id":"`, "Revoked shop", "account_created"} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("want %s in:\n%s", want, printed)
		}
	}
	s.Inbox.Next("ann@example.com", "invite")
	for op := range permissionOf {
		if path := strings.Fields(op)[1]; !strings.Contains(string(doc), path[strings.LastIndex(path, "/"):]) {
			t.Errorf("the page does not mention %s", op)
		}
	}
}
