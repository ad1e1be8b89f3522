package limits

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

func limiterIn(region string) *Limiter { return &Limiter{options: Options{Region: region}} }

// mobilesOf returns a region's example mobile number, and valid ones that differ from it in any digit.
func mobilesOf(region string, random *rand.Rand) (all []*phonenumbers.PhoneNumber) {
	example := phonenumbers.GetExampleNumberForType(region, phonenumbers.MOBILE)
	if example == nil {
		return nil
	}
	all = append(all, example)
	for range 20 {
		digits := []byte(phonenumbers.GetNationalSignificantNumber(all[len(all)-1]))
		digits[random.IntN(len(digits))] = "0123456789"[random.IntN(10)]
		number, err := phonenumbers.Parse(fmt.Sprintf("+%d%s", example.GetCountryCode(), digits), "")
		if err == nil && phonenumbers.IsValidNumberForRegion(number, region) &&
			mayBeMobile(phonenumbers.GetNumberType(number)) {
			all = append(all, number)
		}
	}
	return all
}

// olderSpellings works back from a mobile's present digits to the others that people use for it.
func olderSpellings(region, n string) []string {
	switch region {
	case "AR":
		return []string{n[1:], "0" + n[1:], "90" + n[1:]}
	case "MX":
		return []string{"1" + n, "01" + n, "044" + n, "045" + n}
	case "BR":
		if len(n) == 11 && strings.Contains("689", n[3:4]) {
			return []string{n[:2] + n[3:]}
		}
	case "BJ":
		if n[2] != '2' {
			return []string{n[2:]}
		}
	case "CM":
		if n[0] == '6' && strings.Contains("579", n[1:2]) {
			return []string{n[1:]}
		}
	}
	return nil
}

func nationalSpelling(number *phonenumbers.PhoneNumber) string {
	international := phonenumbers.Format(number, phonenumbers.INTERNATIONAL)
	if rest, isArgentine := strings.CutPrefix(international, "+54 9 "); isArgentine { // the library loses the area code
		return "0" + strings.Replace(rest, " ", " 15 ", 1)
	}
	return phonenumbers.Format(number, phonenumbers.NATIONAL)
}

func TestEveryRegionsMobilesHaveOneSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // repeatable on purpose
	for region := range phonenumbers.GetSupportedRegions() {
		l := limiterIn(region)
		for _, number := range mobilesOf(region, random) {
			want := e164(number)
			if region == "GA" { // the library has both its plans
				want, _ = l.ParsePhone(string(want))
			}
			typed := []string{
				string(want), nationalSpelling(number),
				phonenumbers.Format(number, phonenumbers.INTERNATIONAL),
				phonenumbers.Format(number, phonenumbers.RFC3966),
			}
			for _, older := range olderSpellings(region, phonenumbers.GetNationalSignificantNumber(number)) {
				typed = append(typed, "("+older+")", fmt.Sprintf("+%d %s", number.GetCountryCode(), older))
			}
			for _, spelling := range typed {
				asPhone, _ := l.ParsePhone(spelling)
				asName, _ := l.Parse(spelling)
				if asPhone != want || asName != want {
					t.Errorf("%s: %q gave %q and %q, want %q", region, spelling, asPhone, asName, want)
				}
			}
			country, textable := l.Textable(want)
			if !textable || country != phonenumbers.GetRegionCodeForNumber(number) {
				t.Errorf("%s: %s is in %q; textable: %t", region, want, country, textable)
			}
		}
	}
}

func TestRenumberedMobiles(t *testing.T) {
	for _, c := range []struct {
		region string
		want   Identifier
		typed  []string
	}{
		{"AR", "+5491155550123", []string{
			"11 5555 0123", "1155550123", "011 15-5555-0123", "+54 11 5555 0123", "+54 9 11 15 5555 0123",
			"+54 9 011 15 5555 0123", "541155550123", "5491155550123",
		}},
		{"AR", "+5493514550123", []string{"351 455 0123", "0351 15 455-0123", "+54 9 351 15 455 0123"}},
		{"MX", "+525512345678", []string{"5215512345678", "044 55 1234 5678"}},
		{"BR", "+5511987654321", []string{"(11) 8765-4321", "011 8765-4321", "551187654321", "0 21 11 8765-4321"}},
		{"BR", "+551177654321", []string{"(11) 7765-4321"}},
		{"VN", "+84321234567", []string{"0162 123 4567", "+84 162 123 4567"}},
		{"VN", "+84791234567", []string{"0121 123 4567"}},
		{"VN", "+84811234567", []string{"0127 123 4567"}},
		{"VN", "+84561234567", []string{"0186 123 4567"}},
		{"CI", "+2250747123456", []string{"47 12 34 56", "+225 47 12 34 56"}},
		{"CI", "+2250505123456", []string{"05 12 34 56"}},
		{"CI", "+2250102123456", []string{"02 12 34 56"}},
		{"GA", "+24166031234", []string{"06 03 12 34", "+241 6 03 12 34", "066 03 12 34"}},
		{"GA", "+24174031234", []string{"04 03 12 34", "+241 074 03 12 34"}},
	} {
		for _, typed := range c.typed {
			if got, err := limiterIn(c.region).ParsePhone(typed); got != c.want {
				t.Errorf("%s: %q gave %q (%v), want %q", c.region, typed, got, err, c.want)
			}
		}
	}
}

func TestAnIvorianPrefixOfNoKnownCarrierIsNotGuessedAt(t *testing.T) {
	for _, prefix := range strings.Fields("00 60 61 62 63 80 83 90 93 99") {
		if got, err := limiterIn("CI").ReadPhone("+225 " + prefix + " 12 34 56"); err == nil {
			t.Errorf("%s gave %+v", prefix, got)
		}
	}
}

func TestAnArgentineMobileNeedsItsAreaCode(t *testing.T) {
	for _, typed := range []string{"15 5555 0123", "015 5555-0123", "+54 15 5555 0123", "+54 9 15 5555 0123"} {
		if got, err := limiterIn("AR").ReadPhone(typed); err == nil {
			t.Errorf("%q gave %+v", typed, got)
		}
		if got, err := limiterIn("AR").Parse(typed); err == nil {
			t.Errorf("%q names %q", typed, got)
		}
	}
}

// What is stored is what the library made of a number. Only Argentina's and Gabon's were migrated.
func TestNoOtherValidNumberIsRespelt(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		for kind := range phonenumbers.UNKNOWN {
			example := phonenumbers.GetExampleNumberForType(region, kind)
			if example == nil || region == "AR" || region == "GA" {
				continue
			}
			if got, _ := inIndia.Parse(string(e164(example))); got != e164(example) {
				t.Errorf("%s became %q", e164(example), got)
			}
		}
	}
}

func TestTheQuickCheckAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // repeatable on purpose
	for region := range phonenumbers.GetSupportedRegions() {
		for kind := range phonenumbers.UNKNOWN {
			example := phonenumbers.GetExampleNumberForType(region, kind)
			if example == nil {
				continue
			}
			digits := []byte(e164(example))
			for range 4 {
				number := numberOf(Identifier(digits))
				agrees := mayBeMobile(phonenumbers.GetNumberType(number)) &&
					countryOf(number) == phonenumbers.GetRegionCodeForNumber(number)
				if isUsualMobile(number) && !agrees {
					t.Errorf("%s passed for a mobile in %s", digits, countryOf(number))
				}
				digits[2+random.IntN(3)] = "0123456789"[random.IntN(10)]
			}
		}
	}
}

func TestDigitsThatWereAUsernameStayOne(t *testing.T) {
	for region, name := range map[string]Identifier{"CI": "47123456", "BR": "1187654321", "IN": "0123456789"} {
		if got, err := limiterIn(region).ParseUsername(string(name)); got != name {
			t.Errorf("%s: %q gave %q (%v)", region, name, got, err)
		}
	}
}

func TestOnlyAnAdministratorVouchesForAnUnknownRange(t *testing.T) {
	const unknown = "+447700900123"
	l := &Limiter{options: Options{Region: "GB", Countries: []string{"GB"}}}
	if got, err := l.ParseVouchedPhone("+44 7700 900123"); got.ID != unknown || got.Known {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, _ := l.Parse("07700 900123"); got != unknown || !l.TextableOnAccount(got) || got.Country() != "GB" {
		t.Errorf("its owner is taken for %q", got)
	}
	_, textable := l.Textable(unknown)
	if _, err := l.ParsePhone(unknown); err == nil || textable {
		t.Error("anybody can have it texted")
	}
	for _, typed := range []string{"07700 900123", "+44 7700 9001234", "+999 1234 5678"} {
		if got, err := l.ParseVouchedPhone(typed); err == nil {
			t.Errorf("%q gave %+v", typed, got)
		}
	}
}

func FuzzReadPhone(f *testing.F) {
	for _, typed := range []string{"+54 9 11 15 5555 0123", "+5215512345678", "+241 06 03 12 34", "+39 02 1234 5678"} {
		f.Add(typed, "AR")
	}
	f.Fuzz(func(t *testing.T, typed, region string) {
		l := limiterIn(region)
		phone, err := l.ReadPhone(typed)
		if err != nil {
			return
		}
		if again, err := l.ReadPhone(string(phone.ID)); again.ID != phone.ID {
			t.Errorf("%q gave %q, and that gave %q (%v)", typed, phone.ID, again.ID, err)
		}
		if back := e164(numberOf(phone.ID)); back != phone.ID {
			t.Errorf("%q was handed back as %q", phone.ID, back)
		}
	})
}

func BenchmarkNormaliser(b *testing.B) {
	for _, typed := range []string{"owner", "owner@example.com", "98765 43210", "+1 202 555 0119"} {
		b.Run(typed, func(b *testing.B) {
			for b.Loop() {
				_, _ = inIndia.Parse(typed)
			}
		})
	}
	for _, phone := range []Identifier{"+919876543210", "+12025550119"} {
		b.Run("textable "+string(phone), func(b *testing.B) {
			for b.Loop() {
				inIndia.Textable(phone)
			}
		})
	}
}
