package translate

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
)

// formatAt says which argument of each translating function is the message.
var formatAt = map[string]int{"t": 1, "say": 0, "T": 0}

// keysIn lists the messages that a file translates, and the calls whose message is
// not a literal. A translating function may pass on its own format.
func keysIn(file *ast.File) (keys []string, computed []token.Pos) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			if _, translates := formatAt[function.Name.Name]; translates {
				continue
			}
		}
		ast.Inspect(declaration, func(node ast.Node) bool {
			switch format := formatOf(node).(type) {
			case nil:
			case *ast.BasicLit:
				key, _ := strconv.Unquote(format.Value) // the parser has checked it
				keys = append(keys, key)
			default:
				computed = append(computed, format.Pos())
			}
			return true
		})
	}
	return keys, computed
}

func formatOf(node ast.Node) ast.Expr {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return nil
	}
	var name string
	switch function := call.Fun.(type) {
	case *ast.Ident:
		name = function.Name
		if name == "T" { // a conversion to a type parameter
			return nil
		}
	case *ast.SelectorExpr:
		name = function.Sel.Name
	}
	if at, translates := formatAt[name]; translates && at < len(call.Args) {
		return call.Args[at]
	}
	return nil
}

// usedKeys maps every message in the program to the first file that uses it.
func usedKeys(t *testing.T) map[string]string {
	t.Helper()
	used, positions := map[string]string{}, token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		keys, computed := keysIn(file)
		for _, key := range keys {
			if used[key] == "" {
				file := strings.TrimPrefix(filepath.ToSlash(path), "../../")
				used[key] = strings.Replace(file, "_templ.go", ".templ", 1)
			}
		}
		for _, at := range computed {
			t.Errorf("%s: write the message as one whole literal, with %%s for what varies", positions.Position(at))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for month := time.January; month <= time.December; month++ {
		used[month.String()] = "a month's name"
	}
	return used
}

func TestBuiltInCataloguesMatchTheSource(t *testing.T) {
	used := usedKeys(t)
	all, err := builtIn()
	if err != nil {
		t.Fatal(err)
	}
	for tag, messages := range all {
		var add, remove strings.Builder
		for _, key := range slices.Sorted(maps.Keys(used)) {
			_, listed := messages[key]
			switch counts := strings.Contains(key, "%d"); {
			case listed:
			case counts:
				fmt.Fprintf(&add, "%q = { one = \"…\", other = \"…\" } # %s\n", key, used[key])
			case tag != language.English: // whose wording is the key
				fmt.Fprintf(&add, "%q = \"…\" # %s\n", key, used[key])
			}
		}
		for _, key := range slices.Sorted(maps.Keys(messages)) {
			if used[key] == "" {
				fmt.Fprintf(&remove, "%q = …\n", key)
			}
		}
		if add.Len() > 0 {
			t.Errorf("add these lines to templates/translate/catalogues/%s.toml, with the wording in place of …:\n%s",
				tag, &add)
		}
		if remove.Len() > 0 {
			t.Errorf("remove these lines from templates/translate/catalogues/%s.toml, as nothing uses them:\n%s",
				tag, &remove)
		}
	}
}

func TestKeysAreFoundInEveryKindOfCall(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "", `package p
		func t(ctx C, format string) string { return p.T(format) }
		var _ = say("a %s", Link(t(ctx, "b")), w.T("c"), t(ctx, "glued "+name), r.T(words))`, 0)
	if err != nil {
		t.Fatal(err)
	}
	if keys, computed := keysIn(file); !slices.Equal(keys, []string{"a %s", "b", "c"}) || len(computed) != 2 {
		t.Errorf("found %q and %d computed messages", keys, len(computed))
	}
}
