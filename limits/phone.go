package limits

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

// Phone is a number that has the right length for its country.
type Phone struct {
	ID Identifier
	// AsWritten is ID before any respelling: +541155550123 for +5491155550123.
	AsWritten Identifier
	// Known says that it is in a range which the library knows of. Countries open new ones all the time.
	Known  bool
	Mobile bool // it is known, and may be a mobile's

	knownAsWritten bool
}

// A respelling turns the digits after a country code into those that gateways deliver to today.
type respelling struct {
	from *regexp.Regexp
	to   string
}

func respell(from, to string) respelling { return respelling{regexp.MustCompile("^" + from + "$"), to} }

// respellings are the everyday and former spellings that the library does not know, by country code.
// They apply in order. One that changes a number which could be stored needs a migration too.
var respellings = map[int32][]respelling{
	// Mexico dropped 1, 01, 044 and 045 in 2019.
	52: {respell(`(?:0?1|04[45])(\d{10})`, "$1")},
	// Argentina has one set of numbers for both kinds of phone, and marks a mobile with 9 or 15.
	// People leave the mark out, or give both.
	54: {respell(`9(0\d{10}|0?\d{12})`, "$1"), respell(`(11\d{8}|[23]\d{9})`, "9$1")},
	// Brazil had added a ninth digit by 2016. Eight digits that start with 7 are still in use.
	55: {respell(`([1-9]{2})([689]\d{7})`, "${1}9$2")},
	// Vietnam shortened these in 2018.
	84: {
		respell(`120(\d{7})`, "70$1"), respell(`121(\d{7})`, "79$1"), respell(`122(\d{7})`, "77$1"),
		respell(`12([68]\d{7})`, "7$1"), respell(`12([345]\d{7})`, "8$1"), respell(`127(\d{7})`, "81$1"),
		respell(`129(\d{7})`, "82$1"), respell(`16([2-9]\d{7})`, "3$1"), respell(`18([68]\d{7})`, "5$1"),
		respell(`199(\d{7})`, "59$1"),
	},
	// Côte d'Ivoire put two digits for the carrier in front in 2021: 01 for Moov, 05 for MTN and 07 for Orange.
	// An old prefix that none of them is known to have had is left alone.
	225: {
		respell(`((?:0[1-3]|[457][0-3])\d{6})`, "01$1"), respell(`([04-9][4-6]\d{6})`, "05$1"),
		respell(`((?:[04-8][7-9]|9[78])\d{6})`, "07$1"),
	},
	// Benin put 01 in front in 2024, and Cameroon 6 in 2014.
	229: {respell(`([4569]\d{7})`, "01$1")},
	237: {respell(`([579]\d{7})`, "6$1")},
	// Gabon put a digit for the carrier in front in 2019.
	241: {respell(`0?([256]\d{6})`, "6$1"), respell(`0?([47]\d{6})`, "7$1")},
}

// ParsePhone accepts only a number in a known range, as one that anybody may have made up must be.
func (l *Limiter) ParsePhone(typed string) (Identifier, error) {
	phone, err := l.ReadPhone(typed)
	if err != nil || !phone.Known {
		return "", phoneError(typed)
	}
	return phone.ID, nil
}

// ReadPhone accepts any number that an account could have.
func (l *Limiter) ReadPhone(typed string) (Phone, error) {
	if len(typed) > 4*maxIdentifier {
		return Phone{}, ErrPhone
	}
	phone, ok := readPhone(fold(clean(typed)), l.options.Region)
	if !ok {
		return Phone{}, phoneError(typed)
	}
	return phone, nil
}

// ParseVouchedPhone reads a number that an administrator gives. It need not be in a known range, but
// must then have its country code: without one it is more likely to be from another country.
func (l *Limiter) ParseVouchedPhone(typed string) (Phone, error) {
	phone, err := l.ReadPhone(typed)
	if err == nil && !phone.Known && !HasPlus(typed) {
		return Phone{}, ErrPhone
	}
	return phone, err
}

// HasRegion reports whether numbers can be read without a country code.
func (l *Limiter) HasRegion() bool { return l.options.Region != "" }

// HasPlus reports whether a number is written with + and so names its country.
func HasPlus(typed string) bool {
	digits, _ := phoneDigits(clean(typed))
	return strings.HasPrefix(digits, "+")
}

// LooksLikePhone reports whether text is spelt like a phone number, valid or not.
func LooksLikePhone(typed string) bool {
	const fewestDigits = 5
	if len(typed) > 4*maxIdentifier {
		return false
	}
	digits, onlyDigits := phoneDigits(clean(typed))
	return onlyDigits && len(digits) >= fewestDigits
}

// phoneError says why text is no valid number.
func phoneError(typed string) error {
	if LooksLikePhone(typed) && HasPlus(typed) {
		return ErrNoSuchPhone
	}
	return ErrPhone
}

// phoneDigits drops a number's punctuation, and reports whether only digits and a leading + are left.
func phoneDigits(typed string) (digits string, onlyDigits bool) {
	dropPunctuation := func(r rune) rune {
		if strings.ContainsRune("()./", r) {
			return -1
		}
		return r
	}
	digits = Digits(strings.Map(dropPunctuation, strings.TrimPrefix(typed, "tel:")))
	rest := strings.TrimPrefix(digits, "+")
	return digits, rest != "" && strings.Trim(rest, "0123456789") == ""
}

func readPhone(typed, region string) (Phone, bool) {
	digits, onlyDigits := phoneDigits(typed)
	if !onlyDigits { // the library would read letters as keypad digits, and so some names as numbers
		return Phone{}, false
	}
	number, err := phonenumbers.Parse(digits, region)
	if err != nil {
		return Phone{}, false
	}
	kind := kindOf(number)
	phone := Phone{AsWritten: e164(number), knownAsWritten: kind != phonenumbers.UNKNOWN}
	for _, rule := range respellings[number.GetCountryCode()] {
		national := phonenumbers.GetNationalSignificantNumber(number)
		if !rule.from.MatchString(national) {
			continue
		}
		code := strconv.Itoa(int(number.GetCountryCode()))
		number, err = phonenumbers.Parse("+"+code+rule.from.ReplaceAllString(national, rule.to), "")
		if err != nil {
			return Phone{}, false
		}
		kind = kindOf(number)
	}
	phone.ID = e164(number)
	phone.Known = kind != phonenumbers.UNKNOWN
	phone.Mobile = mayBeMobile(kind)
	return phone, phone.Known || isPossible(number) && !lacksAreaCode.MatchString(string(phone.ID))
}

// lacksAreaCode matches an Argentine mobile as it is dialled in its own town. With 15 in place of
// the area code it has the length of a whole number.
var lacksAreaCode = regexp.MustCompile(`^\+549?0?15`)

func e164(number *phonenumbers.PhoneNumber) Identifier {
	return Identifier(phonenumbers.Format(number, phonenumbers.E164))
}

// isPossible reports whether a number of an unknown range has a length that its country uses.
func isPossible(number *phonenumbers.PhoneNumber) bool {
	return phonenumbers.IsPossibleNumberWithReason(number) == phonenumbers.IS_POSSIBLE
}

// Textable returns a number's country, and whether texts may go to it: it must be
// a mobile number in an allowed country.
func (l *Limiter) Textable(phone Identifier) (country string, ok bool) {
	number := numberOf(phone)
	country = countryOf(number)
	return country, l.allows(country) && mayBeMobile(kindOf(number))
}

// TextableOnAccount is Textable for a number that an account has. If its range is not known,
// an administrator has vouched for it.
func (l *Limiter) TextableOnAccount(phone Identifier) bool {
	number := numberOf(phone)
	kind := kindOf(number)
	return l.allows(countryOf(number)) && (mayBeMobile(kind) || kind == phonenumbers.UNKNOWN)
}

// Country returns a number's country, such as "IN".
func (id Identifier) Country() string { return countryOf(numberOf(id)) }

// AllowsCountryOf reports whether texts may go to a number's country.
func (l *Limiter) AllowsCountryOf(phone Phone) bool { return l.allows(phone.ID.Country()) }

func (l *Limiter) allows(country string) bool {
	listed := len(l.options.Countries) == 0 || slices.Contains(l.options.Countries, country)
	return listed && IsRegion(country) // a satellite phone is in none
}

// numberOf hands an identifier back to the library, which would take far longer to parse it again.
func numberOf(id Identifier) *phonenumbers.PhoneNumber {
	digits := strings.TrimPrefix(string(id), "+")
	for size := 1; size <= 3 && size < len(digits); size++ {
		code, _ := strconv.ParseInt(digits[:size], 10, 32)
		if len(phonenumbers.GetRegionCodesForCountryCode(int(code))) == 0 {
			continue
		}
		rest := digits[size:]
		national, _ := strconv.ParseUint(rest, 10, 64)
		zeros := int32(len(rest) - len(strings.TrimLeft(rest, "0"))) //nolint:gosec // an identifier is short
		return &phonenumbers.PhoneNumber{
			CountryCode: new(int32(code)), NationalNumber: &national,
			ItalianLeadingZero: new(zeros > 0), NumberOfLeadingZeros: &zeros,
		}
	}
	return &phonenumbers.PhoneNumber{}
}

// IsRegion reports whether code is a country that has phone numbers, such as "IN".
func IsRegion(code string) bool { return phonenumbers.GetCountryCodeForRegion(code) != 0 }
