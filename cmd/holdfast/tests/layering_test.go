package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each top folder, the others that it can use.
var mayImport = map[string][]string{
	"cmd":        {"web", "auth", "limits", "templates", "static", "internal"},
	"web":        {"auth", "limits", "templates", "static", "internal"},
	"auth":       {"limits", "internal"},
	"limits":     {"internal"},
	"templates":  {"static"},
	"static":     {},
	"internal":   {"migrations"},
	"migrations": {},
}

// onlyFor keeps a package, and those below it, to the folders listed.
var onlyFor = map[string][]string{
	"github.com/labstack/echo": {"web"},
	"holdfast/internal/rig":    {"internal"},
	// Handlers reach a send only through auth, which charges the limiter.
	"holdfast/internal/outbox": {"cmd", "auth", "limits", "internal"},
	"holdfast/internal/send":   {"cmd", "auth", "limits", "internal"},
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	root := os.DirFS("../../..")
	for folder, allowed := range mayImport {
		err := fs.WalkDir(root, folder, func(name string, _ fs.DirEntry, err error) error {
			if name == "cmd/bench" { // it fills databases and runs a bare Echo of its own
				return fs.SkipDir
			}
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path.Join("../../..", name), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				imported := strings.Trim(spec.Path.Value, `"`)
				own, isOwn := strings.CutPrefix(imported, "holdfast/")
				if top, _, _ := strings.Cut(own, "/"); isOwn && top != folder && !slices.Contains(allowed, top) {
					t.Errorf("%s imports %s, against the direction", name, imported)
				}
				if isOwn && path.Dir(name) == "cmd/holdfast/internal/wallet" {
					t.Errorf("%s imports %s, but the wallet may use only the API and OpenID Connect", name, imported)
				}
				for prefix, folders := range onlyFor {
					if strings.HasPrefix(imported, prefix) && !slices.Contains(folders, folder) {
						t.Errorf("%s imports %s, which is only for %v", name, imported, folders)
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
