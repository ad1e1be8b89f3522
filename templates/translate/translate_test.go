package translate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
)

func load(t *testing.T, files map[string]string) (*Catalog, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	all, err := builtIn()
	if err != nil {
		t.Fatal(err)
	}
	if err := all.readFolder(os.DirFS(dir), nil); err != nil { // these tests make up their messages
		return nil, err
	}
	return newCatalog(all)
}

func TestOperatorRewordsAndAddsLanguages(t *testing.T) {
	c, err := load(t, map[string]string{
		"EN.TOML":    "\uFEFF\"Sign in\" = \"Log on, 100% safe\"\r\n\"Hello %s\" = \"%s: 100% welcome\"\r\n",
		"README.txt": "not a catalogue",
		"pt.toml":    `"Sign in" = "Entrar"` + "\n" + `"%s in %s" = "%[2]s: %[1]s"`,
		"pt_BR.toml": `"Help" = "Ajuda"`,
		"ja.toml":    `"Help" = "ヘルプ"`,
		"ar.toml":    ``,
		"pl.toml":    `"%s has %d keys" = { one = "%s: klucz", few = "%s: %d klucze", other = "%s: %d kluczy" }`,
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range [][2]string{
		{c.Match().T("Sign in"), "Log on, 100% safe"},
		{c.Match().T("Hello %s", "%d"), "%d: 100% welcome"},
		{c.Match().T("Unlisted %s", "words"), "Unlisted words"},
		{c.Match("pt-BR").T("Sign in"), "Entrar"},
		{c.Match("pt-BR").T("Help"), "Ajuda"},
		{c.Match("pt").T("%s in %s", "a", "b"), "b: a"},
		{c.Match("ja").T("%d codes left", 1), "1 code left"},
		{c.Match("pl").T("%s has %d keys", "x", 1), "x: klucz"},
		{c.Match("pl").T("%s has %d keys", "x", 22), "x: 22 klucze"},
		{c.Match("pl").T("%s has %d keys", "x", 5), "x: 5 kluczy"},
		{c.Match("", "fi", "sv, ja;q=0.8, en;q=0.5").Tag(), "ja"},
		{c.Match("en-GB,ja;q=0.5").Tag(), "en"},
		{c.Match("pl", "ja").Tag(), "pl"},
		{c.Match(";;;", strings.Repeat("ja,", 1000)).Tag(), "en"},
		{c.Match("ar-EG").Direction(), "rtl"},
	} {
		if row[0] != row[1] {
			t.Errorf("got %q, want %q", row[0], row[1])
		}
	}
}

func TestBadCataloguesNameTheCause(t *testing.T) {
	for _, row := range []struct{ file, content, want string }{
		{"my words.toml", ``, "name the file for its language"},
		{"de.toml", "\n\nSign in = Anmelden", "line 3"},
		{"de.toml", `"To %s" = "An"`, "placeholder 1 (%s) is missing"},
		{"de.toml", `"To %s" = "An %d"`, "placeholder 1 does not match"},
		{"de.toml", `"To %s" = "An %s %s"`, "placeholder 2 does not match"},
		{"de.toml", `"Help" = ""`, "empty"},
		{"de.toml", `"Help" = 3`, "text in quotes"},
		{"de.toml", `"Help" = { other = "Hilfe" }`, "need a %d"},
		{"de.toml", `"%d days" = { one = "Tag" }`, `"other" is missing`},
		{"de.toml", `"%d days" = { single = "Tag", other = "Tage" }`, "named one of"},
		{"de.toml", `"%d days" = { few = "Tage", other = "Tage" }`, `"few" not supported`},
	} {
		_, err := load(t, map[string]string{row.file: row.content})
		if err == nil || !strings.Contains(err.Error(), row.want) || !strings.Contains(err.Error(), row.file) {
			t.Errorf("%s: got %v, want the file's name and %q", row.content, err, row.want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent")); err == nil {
		t.Error("a missing folder was accepted")
	}
}

func TestDurationsRoundUp(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second:                 "0 seconds",
		time.Nanosecond:              "1 second",
		59*time.Second + 1:           "1 minute",
		61 * time.Second:             "2 minutes",
		15 * time.Minute:             "15 minutes",
		time.Hour - time.Second:      "1 hour",
		65 * time.Minute:             "1 hour 5 minutes",
		24*time.Hour - time.Second:   "1 day",
		24*time.Hour + time.Second:   "1 day 1 hour",
		7*24*time.Hour - time.Minute: "7 days",
	} {
		if got := English().Duration(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}

func TestHindiCountsAndDates(t *testing.T) {
	c, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	hindi := c.Match("hi-IN,en;q=0.5")
	for _, row := range [][2]string{
		{hindi.Name(), "हिन्दी"},
		{hindi.T("%d codes left", 1), "1 कोड बचा है"},
		{hindi.T("%d codes left", 8), "8 कोड बचे हैं"},
		{hindi.Duration(65 * time.Minute), "1 घंटा 5 मिनट"},
		{hindi.Duration(50 * time.Hour), "2 दिन 2 घंटे"},
		{hindi.Time(time.Date(2030, 2, 28, 20, 30, 0, 0, time.UTC)), "28 फ़रवरी 2030, 20:30 UTC"},
	} {
		if row[0] != row[1] {
			t.Errorf("got %q, want %q", row[0], row[1])
		}
	}
}

func TestStarterLoadsInAnyLanguageAndChangesNothing(t *testing.T) {
	cases := map[string]string{"en": "1 hour", "hi": "1 घंटा", "hi-IN": "1 घंटा", "pl": "1 hour", "ja": "1 hours"}
	for tag, want := range cases {
		starter, err := Starter(tag)
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, tag+".toml"), []byte(starter), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		if p := c.Match(tag); p.Tag() != tag || p.Duration(time.Hour) != want {
			t.Errorf("%s is %s, and says %q", tag, p.Tag(), p.Duration(time.Hour))
		}
	}
}

func TestTimeIsUTC(t *testing.T) {
	at := time.Date(2030, 3, 1, 2, 0, 0, 0, time.FixedZone("east", 5*3600+1800))
	if got := English().Time(at); got != "28 February 2030, 20:30 UTC" {
		t.Error(got)
	}
}

func FuzzAcceptedWordingKeepsItsValues(f *testing.F) {
	for _, seed := range []string{"%s %d", "%[2]d%% %[1]s", "%5s %d", "${x} %s %d", "%[0]s", "%s %d %"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		w, err := newWording("%s %d", value)
		if err != nil {
			return
		}
		c, err := newCatalog(wordings{language.English: {"%s %d": w}})
		if err != nil {
			return
		}
		if got := c.Match().T("%s %d", "owner", 42); !strings.Contains(got, "owner") || !strings.Contains(got, "42") {
			t.Errorf("%q gave %q", value, got)
		}
	})
}
