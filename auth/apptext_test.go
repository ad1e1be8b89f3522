package auth

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var appTexts = map[string]error{
	"Pay $25.00 to Corner Bakery":           nil,
	"Pay Rs.1,200.50 to A.K.Traders, ref:7": nil,
	"Rp 1.200.000.000 to account 12-34":     nil,
	"Send ₹500 to shop.front@okbank":        nil,
	"Wait...in a moment. In full.":          nil,
	"किराने की दुकान को ₹500 भेजें":         nil,
	"می\u200cخواهم 5":                       nil,
	`<b>"Tea" & cake</b>`:                   nil,
	strings.Repeat("क", LongestAppText):     nil,

	"":                                    ErrTextLength,
	" . ":                                 ErrTextLength,
	strings.Repeat("a", LongestAppText+1): ErrTextLength,

	"Pay\n@bank #123456": ErrTextLine,
	"Pay\t5":             ErrTextLine,
	"Pay\u20285":         ErrTextLine,
	"Pay\u00855":         ErrTextLine,
	"Pay \u202e005":      ErrTextLine,
	"Pay \u20675":        ErrTextLine,
	"Pay 5\u200f":        ErrTextLine,
	"Pay\u200b5":         ErrTextLine,
	"\u3164":             ErrTextLine,
	"Pay \xff":           ErrTextLine,

	"See https://intranet":    ErrTextLink,
	"upi://pay?pa=1":          ErrTextLink,
	"Visit Example.COM.":      ErrTextLink,
	"Visit (my-example.org/)": ErrTextLink,
	"example.com.Thanks":      ErrTextLink,
	"www.example":             ErrTextLink,
	"example.co.za":           ErrTextLink,
	"example.ck":              ErrTextLink,
	"pay help@example.net":    ErrTextLink,
	"ｅｘａｍｐｌｅ．ｃｏｍ":             ErrTextLink,
	"example.c\u200dom":       ErrTextLink,
	"उदाहरण.भारत":             ErrTextLink,
	"example.xn--p1ai":        ErrTextLink,
	"open 192.0.2.1/pay":      ErrTextLink,
}

func TestAnAppsTextIsOneLineWithNoLink(t *testing.T) {
	for text, want := range appTexts {
		if got := CheckAppText(text); !errors.Is(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func FuzzAppText(f *testing.F) {
	for text := range appTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if CheckAppText(text) != nil {
			return
		}
		breaksOut := func(r rune) bool {
			return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
		}
		if strings.ContainsFunc(text, breaksOut) || utf8.RuneCountInString(text) > LongestAppText {
			t.Errorf("%q passed as one short line", text)
		}
		for _, link := range []string{" example.com", "x.org/", "://"} {
			if CheckAppText(text+link) == nil {
				t.Errorf("%q passed with a link", text+link)
			}
		}
	})
}
