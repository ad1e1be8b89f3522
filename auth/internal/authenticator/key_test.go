package authenticator

import (
	"testing"

	"github.com/pquerna/otp"
)

func TestATOTPAddressIsReadAsWrittenOrRefused(t *testing.T) {
	const key = "JBSWY3DPEHPK3PXP"
	for parameters, want := range map[string]Key{
		"":                                     standard(key),
		"&algorithm=sha1&digits=6&period=30":   standard(key),
		"&algorithm=SHA256&digits=8&period=60": {key, 8, 60, otp.AlgorithmSHA256},
		"&algorithm=SHA-256":                   {},
		"&algorithm=SHA384":                    {},
		"&algorithm=MD5":                       {},
		"&digits=eight":                        {},
		"&period=60s":                          {},
		"&encoder=steam":                       {},
	} {
		got, err := Parse("otpauth://totp/owner?secret=" + key + parameters)
		if refused := want.Secret == ""; refused != (err != nil) || !refused && got != want {
			t.Errorf("%q gave %v, %v", parameters, got, err)
		}
	}
}
