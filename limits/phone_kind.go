package limits

import (
	"regexp"
	"sync"

	"github.com/nyaruka/phonenumbers"
)

// mobileRanges holds the library's pattern for the mobiles of the main country of each calling code.
// Each is compiled when it is first needed.
var mobileRanges = sync.OnceValue(func() map[int32]func() *regexp.Regexp {
	ranges := map[int32]func() *regexp.Regexp{}
	all, _ := phonenumbers.MetadataCollection() // it is compiled in
	for _, country := range all.GetMetadata() {
		code, pattern := country.GetCountryCode(), country.GetMobile().GetNationalNumberPattern()
		if pattern != "" && country.GetId() == phonenumbers.GetRegionCodeForCountryCode(int(code)) {
			ranges[code] = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") })
		}
	}
	return ranges
})

// isUsualMobile settles most numbers with one match, where the library tries a pattern for every kind of phone.
func isUsualMobile(number *phonenumbers.PhoneNumber) bool {
	pattern := mobileRanges()[number.GetCountryCode()]
	return pattern != nil && pattern().MatchString(phonenumbers.GetNationalSignificantNumber(number))
}

func kindOf(number *phonenumbers.PhoneNumber) phonenumbers.PhoneNumberType {
	if isUsualMobile(number) {
		return phonenumbers.FIXED_LINE_OR_MOBILE
	}
	return phonenumbers.GetNumberType(number)
}

func mayBeMobile(kind phonenumbers.PhoneNumberType) bool {
	return kind == phonenumbers.MOBILE || kind == phonenumbers.FIXED_LINE_OR_MOBILE
}

// countryOf takes an unknown range to be in the main country of those that share its code.
func countryOf(number *phonenumbers.PhoneNumber) string {
	main := phonenumbers.GetRegionCodeForCountryCode(int(number.GetCountryCode()))
	if isUsualMobile(number) {
		return main
	}
	if country := phonenumbers.GetRegionCodeForNumber(number); IsRegion(country) {
		return country
	}
	return main
}
