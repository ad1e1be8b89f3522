package account

import (
	"io/fs"
	"regexp"
	"slices"
	"testing"

	"holdfast/migrations"
)

func TestDeletionKnowsEveryTableWithAnAccountID(t *testing.T) {
	names, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		t.Fatal(err)
	}
	statement := regexp.MustCompile(`(?m)^(?:CREATE|ALTER) TABLE (\w+)(?:--.*|[^;])*?(?:^\s+|\(|COLUMN )account_id\s`)
	var tables []string
	for _, name := range names {
		text, err := fs.ReadFile(migrations.Files, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range statement.FindAllSubmatch(text, -1) {
			tables = append(tables, string(match[1]))
		}
	}
	slices.Sort(tables)
	if listed := slices.Sorted(slices.Values(accountTables)); !slices.Equal(tables, listed) {
		t.Errorf("the schema has %v, but accountTables has %v", tables, listed)
	}
}
