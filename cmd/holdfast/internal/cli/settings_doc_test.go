package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"holdfast/internal/config"
)

var rewriteSettings = flag.Bool("rewrite-settings", false, "rewrite the tables of docs/settings.md from the code")

const settingsMarker = "<!-- `make generate` writes everything below from the code. -->\n"

func settingsTables() string {
	var sections []string
	rows := map[string]string{}
	for _, s := range config.Describe(&settings{}) {
		section, key := "Top level", s.Key
		if dot := strings.LastIndex(s.Key, "."); dot >= 0 {
			section = "[" + s.Key[:dot] + "]"
			key = s.Key[dot+1:]
			if s.Env == "" {
				section = "[" + section + "]"
			}
			section = "`" + section + "`"
		}
		if rows[section] == "" {
			sections = append(sections, section)
		}
		if s.Secret {
			s.Type += ", secret"
		}
		if s.Default != "" {
			s.Default = "`" + s.Default + "`"
		}
		meaning := strings.NewReplacer("|", `\|`, "<", `\<`).Replace(s.Doc)
		rows[section] += fmt.Sprintf("| `%s` | %s | %s | %s |\n", key, s.Type, s.Default, meaning)
	}
	const heading = "| key | type | default | meaning |\n|---|---|---|---|\n"
	var tables strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&tables, "\n## %s\n\n%s%s", section, heading, rows[section])
	}
	return tables.String()
}

func TestTheSettingsReferenceMatchesTheCode(t *testing.T) {
	t.Parallel()
	const path = "../../../../docs/settings.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, tables, _ := strings.Cut(string(page), settingsMarker)
	switch want := settingsTables(); {
	case *rewriteSettings:
		if err := os.WriteFile(path, []byte(introduction+settingsMarker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	case tables != want:
		t.Error("docs/settings.md is out of date: run make generate")
	}
}
