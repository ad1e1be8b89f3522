package password

import (
	"errors"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	long := strings.Repeat("five ", 52)
	for plain, want := range map[string]error{
		"":                                   ErrTooShort,
		"k3#vq9z":                            ErrTooShort,
		"k3#vq9e\u0301":                      ErrTooShort, // 7 once composed
		"山川草木花鳥風":                            ErrTooShort,
		"山川草木花鳥風月":                           nil,
		"k3#vq9zx":                           nil,
		long[:256]:                           nil,
		long[:257]:                           ErrTooLong,
		strings.Repeat("x", 1<<20):           ErrTooLong,
		"PassWord1":                          ErrCommon,
		"ｐａｓｓｗｏｒｄ":                           ErrCommon,
		"password ":                          ErrCommon,
		"        ":                           ErrCommon,
		"abcdefgh":                           ErrCommon,
		"87654321":                           ErrCommon,
		"12121212":                           ErrCommon,
		"Holdfast!":                          ErrCommon,
		"The.Owner":                          ErrCommon,
		"first.mailbox":                      ErrCommon,
		"First.Mailbox@example.com":          ErrCommon,
		"my password for holdfast, theowner": nil,
		"!@#$%^&*(_+":                        nil,
	} {
		if got := Check(plain, "theowner", "first.mailbox@example.com", "", "Holdfast"); !errors.Is(got, want) {
			t.Errorf("Check(%.40q) = %v, want %v", plain, got, want)
		}
	}
}

func TestTheListIsLongAndInTheFormThatCheckCompares(t *testing.T) {
	entries := strings.Fields(common)
	if len(entries) < 3000 {
		t.Errorf("only %d entries", len(entries))
	}
	for _, entry := range entries {
		if fold(entry) != entry || len(entry) < MinLength {
			t.Errorf("%q can never match", entry)
		}
	}
}
