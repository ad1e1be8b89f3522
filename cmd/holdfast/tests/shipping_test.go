package tests

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func shell(t *testing.T, dir, script string, variables ...string) string {
	t.Helper()
	command := exec.Command("bash", "-euc", script)
	command.Dir, command.Env = dir, append(os.Environ(), variables...)
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, printed)
	}
	return strings.TrimSpace(string(printed))
}

func TestShippedProgramsSignInOutsideTheCheckout(t *testing.T) {
	if os.Getenv("CI") == "" || runtime.GOOS != "linux" {
		t.Skip("this compiles everything again; set CI=true on Linux to run it")
	}
	t.Parallel()
	checkout, _ := filepath.Abs("../../..")
	commit, work := shell(t, checkout, "git rev-parse HEAD"), t.TempDir()
	const cloneCommit = `git clone -q "file://$FROM" clone && cd clone && git checkout -q "$COMMIT"`
	shell(t, work, cloneCommit, "FROM="+checkout, "COMMIT="+commit)
	clone := filepath.Join(work, "clone")
	shell(t, clone, "make dist", "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+work)
	installed := filepath.Join(work, "installed")
	shell(t, clone, "go install -trimpath -buildvcs=auto ./cmd/holdfast", "GOBIN="+installed, "CGO_ENABLED=0")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	archive := shell(t, work, "ls holdfast-*.tar.gz")
	content, _ := os.ReadFile(filepath.Join(work, archive))
	sums := shell(t, work, "cat SHA256SUMS")
	want := fmt.Sprintf("%x  %s", sha256.Sum256(content), archive)
	if sums != want {
		t.Errorf("SHA256SUMS is %q, want %q", sums, want)
	}
	shell(t, work, "mkdir unpacked && tar -xzf holdfast-*.tar.gz -C unpacked --strip-components=1")

	notices := string(contentsOf(t, filepath.Join(work, "unpacked", "NOTICES.txt")))
	built, err := buildinfo.ReadFile(filepath.Join(work, "unpacked", "holdfast"))
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range built.Deps {
		if !strings.Contains(notices, "== "+module.Path+" "+module.Version+": ") {
			t.Errorf("the archive has no notice for %s", module.Path)
		}
	}

	for _, folder := range []string{"unpacked", "installed"} {
		t.Run(folder, func(t *testing.T) {
			binary := filepath.Join(work, folder, "holdfast")
			if printed := shell(t, work, `"$BINARY" --version`, "BINARY="+binary); !strings.Contains(printed, commit) {
				t.Errorf("--version says %q, without the commit %s", printed, commit)
			}
			file, err := elf.Open(binary)
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			if libraries, _ := file.ImportedLibraries(); len(libraries) > 0 {
				t.Errorf("the program needs %v", libraries)
			}

			s := install(t)
			s.Clock.Set(time.Now())
			s.AddUser("owner", "--phone", ownerPhone)
			s.startProgram(binary)
			page := s.GivePassword(s.Visitor(), "owner")
			page.Get(page.Doc.Find("link[rel=stylesheet]").AttrOr("href", "")).WantStatus(200)
			page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")
		})
	}
}
