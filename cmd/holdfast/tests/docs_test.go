package tests

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/migrations"
)

func TestEveryTestThatADocCitesExists(t *testing.T) {
	t.Parallel()
	const name = `(?:Test|Fuzz|Benchmark)[A-Z]\w+`
	// After -run, or before an ellipsis, a name may be only the start of some tests' names.
	citation := regexp.MustCompile(`((?:-run |\b)` + name + `…?)`)
	declaration := regexp.MustCompile(`(?m)^func (` + name + `)\(`)
	root, citedIn, declaredIn := os.DirFS("../../.."), map[string]string{}, map[string]string{}
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		pattern, found := citation, citedIn
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case strings.HasSuffix(file, "_test.go"):
			pattern, found = declaration, declaredIn
		case path.Ext(file) != ".md":
			return nil
		}
		text, err := fs.ReadFile(root, file)
		for _, match := range pattern.FindAllSubmatch(text, -1) {
			found[string(match[1])] = file
		}
		return err
	})
	if err != nil || len(citedIn) == 0 {
		t.Fatalf("found no citation (%v)", err)
	}
	declared := slices.Collect(maps.Keys(declaredIn))
	for test, doc := range citedIn {
		start := strings.TrimSuffix(strings.TrimPrefix(test, "-run "), "…")
		isCited := func(d string) bool { return d == test || start != test && strings.HasPrefix(d, start) }
		if !slices.ContainsFunc(declared, isCited) {
			t.Errorf("%s cites %s, which does not exist", doc, test)
		}
	}
}

func TestTheChangelogNamesTheDatabaseFormat(t *testing.T) {
	t.Parallel()
	steps, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		t.Fatal(err)
	}
	changelog, err := os.ReadFile("../../../docs/changelog.md")
	if err != nil {
		t.Fatal(err)
	}
	if heading := fmt.Sprintf("database format %d\n", len(steps)); !strings.Contains(string(changelog), heading) {
		t.Errorf("no heading ends in %q", heading)
	}
}
