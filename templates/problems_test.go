package templates

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// declaredCodes counts how often each problem's code is declared in the program.
func declaredCodes(t *testing.T) map[string]int {
	t.Helper()
	declaration := regexp.MustCompile(`= problem\.(?:New|Invalid|Taken|Conflict)\([^"]*"(\w+)"`)
	declared := map[string]int{}
	root := os.DirFS("..")
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, name)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])]++
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func TestEveryWordedCodeIsDeclaredAndNoneTwice(t *testing.T) {
	declared := declaredCodes(t)
	for code, times := range declared {
		if times > 1 {
			t.Errorf("%d problems have the code %q", times, code)
		}
	}
	source, err := os.ReadFile("problems.go")
	if err != nil {
		t.Fatal(err)
	}
	worded := regexp.MustCompile(`case "(\w+)"`).FindAllSubmatch(source, -1)
	if len(worded) == 0 {
		t.Fatal("found no wording")
	}
	for _, match := range worded {
		if code := string(match[1]); declared[code] == 0 {
			t.Errorf("no problem has the code %q", code)
		}
	}
}
