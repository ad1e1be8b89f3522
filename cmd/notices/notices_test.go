package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoticesCoverWhatIsCompiledInAndNothingElse(t *testing.T) {
	const onWindowsAlone = "== github.com/inconshreveable/mousetrap "
	for _, goos := range []string{"linux", "darwin", "windows"} {
		text, err := notices("../holdfast", goos, "arm64")
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{
			"== Go: LICENSE ==", "== Go: src/vendor/golang.org/x/net/LICENSE ==", "== modernc.org/sqlite ",
			"== holdfast: auth/password/common.LICENSE ==", "Permission is hereby granted",
			"UNICODE LICENSE", "Libphonenumber Authors", "Public Suffix List",
		} {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q", goos, want)
			}
		}
		if strings.Contains(text, "== github.com/chromedp/") {
			t.Errorf("%s: a module that only tests use is listed", goos)
		}
		if listed := strings.Contains(text, onWindowsAlone); listed != (goos == "windows") {
			t.Errorf("%s: a module for Windows is listed: %t", goos, listed)
		}
	}
}

func TestAModuleWithNoLicenceStopsTheBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	put := func(name, content string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put("go.mod", "module ours\ngo 1.26\nrequire example.test/lib v1.0.0\nreplace example.test/lib => ./lib\n")
	put("main.go", "package main\nimport _ \"example.test/lib\"\nfunc main() {}\n")
	put("lib/go.mod", "module example.test/lib\ngo 1.26\n")
	put("lib/lib.go", "package lib\nimport _ \"embed\"\n//go:embed js/widget.js\nvar Script string\n")
	put("lib/js/widget.js", "")
	if _, err := notices(".", "linux", "amd64"); err == nil || !strings.Contains(err.Error(), "example.test/lib") {
		t.Fatalf("got %v", err)
	}
	put("lib/js/widget.LICENSE", "The widget's terms")
	if text, err := notices(".", "linux", "amd64"); err != nil || !strings.Contains(text, "The widget's terms") {
		t.Fatalf("got %v:\n%s", err, text)
	}
}
