package limits

import (
	"strings"
	"testing"
)

var inIndia = &Limiter{options: Options{Region: "IN", Countries: []string{"IN"}}}

var spellings = map[Identifier][]string{
	"+919876543210": {
		"9876543210", "09876543210", "919876543210", "+91 98765-43210", "0091 98765 43210", "+91 (0) 98765.43210",
		"tel:+91-98765-43210", "\u202a+91\u00a098765\u201143210\u202c", "＋９１９８７６５４３２１０",
		"९८७६५४३२१०", "+৯১ ৯৮৭৬৫৪৩২১০", "٩٨٧٦٥٤٣٢١٠", "۹۸۷۶۵۴۳۲۱۰", "௯௮௭௬௫௪௩௨௧௦", "𝟗𝟖𝟕𝟔𝟓𝟒𝟑𝟐𝟏𝟎", "98७६५43210",
	},
	"+12025550123": {"+1 (202) 555-0123", "001 202 555 0123"},
	"owner":        {"Owner", " OWNER\n", "ｏｗｎｅｒ", "ow\u200bner"},
	"café":         {"CAFÉ", "cafe\u0301"},
	"strasse":      {"Straße"},
	"12345":        {"12345"},
	"1800flowers":  {"1800FLOWERS"},
	"owner@example.com": {
		"Owner@Example.COM ", "Owner <owner@example.com>", "owner＠example.com", `"owner"@example.com`,
		"mailto:owner@example.com",
	},
	"+owner@example.com":          {"+Owner@example.com"},
	"owner@xn--strae-oqa.example": {"Owner@Straße.example"},
	"owner@xn--bcher-kva.example": {"owner@Bücher.example"},
}

func TestEverySpellingGivesOneIdentifier(t *testing.T) {
	for want, all := range spellings {
		for _, typed := range append(all, string(want)) {
			if got, err := inIndia.Parse(typed); got != want {
				t.Errorf("%q: got %q (%v), want %q", typed, got, err, want)
			}
		}
	}
}

func TestWhatIsNoIdentifier(t *testing.T) {
	for _, typed := range []string{
		"", " ", "\u200b", "two words", "+91123", "a@", "@b", "a@b@c", `"a b"@example.com`,
		"a@example.com\r\nbcc: b@example.com", "\xff", "nul\x00",
		strings.Repeat("a", 65), strings.Repeat("a", 250) + "@example.com", strings.Repeat("9", 1<<20),
	} {
		if got, err := inIndia.Parse(typed); err == nil {
			t.Errorf("%.40q: got %q", typed, got)
		}
	}
	if got, err := inIndia.ParseUsername("98765 43210"); err == nil {
		t.Errorf("a number passed as the username %q", got)
	}
	if got, err := new(Limiter).ParsePhone("9876543210"); err == nil {
		t.Errorf("with no region, got %q", got)
	}
}

func TestTextsGoOnlyToMobilesInAllowedCountries(t *testing.T) {
	textable := map[Identifier]bool{"+919876543210": true, "+911123456789": false, "+447400123456": false}
	for phone, want := range textable {
		if _, got := inIndia.Textable(phone); got != want {
			t.Errorf("%s: got %v", phone, got)
		}
	}
	if _, ok := new(Limiter).Textable("+881612345678"); ok {
		t.Error("a satellite phone is in no country")
	}
}

func FuzzParse(f *testing.F) {
	for _, all := range spellings {
		for _, typed := range all {
			f.Add(typed)
		}
	}
	f.Fuzz(func(t *testing.T, typed string) {
		id, err := inIndia.Parse(typed)
		if err != nil {
			return
		}
		if again, err := inIndia.Parse(string(id)); again != id {
			t.Errorf("%+q gave %+q, and that gave %+q (%v)", typed, id, again, err)
		}
		if strings.ContainsAny(string(id), " \t\r\n\x00<>") || len(id) > 4*64 {
			t.Errorf("%+q gave %+q", typed, id)
		}
	})
}
