package site

import (
	"net/url"
	"strings"
	"testing"
)

func TestLocalPathKeepsPathsOnThisSite(t *testing.T) {
	for _, path := range []string{"/", "/account", "/a/b?c=https://elsewhere.example/&d=%2F#e", "/caf%C3%A9"} {
		if got := LocalPath(path); got != path {
			t.Errorf("LocalPath(%q) = %q", path, got)
		}
	}
}

func FuzzLocalPath(f *testing.F) {
	for _, path := range []string{
		"/account", "", "account", "//elsewhere.example", `/\elsewhere.example`, "/\t/elsewhere.example", " //elsewhere.example",
		"https://elsewhere.example", "javascript:alert(1)", "/.//elsewhere.example", "/a\r\nSet-Cookie: b=c", "/%zz", "/#%zz", "/／elsewhere.example",
	} {
		f.Add(path)
	}
	home := &url.URL{Scheme: "https", Host: "auth.example.com", Path: "/login"}
	// Browsers drop tabs and line breaks from an address, and read a backslash as a slash.
	asBrowser := strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/")
	f.Fuzz(func(t *testing.T, path string) {
		kept := LocalPath(path)
		if kept == "" {
			return
		}
		if kept != path || strings.ContainsAny(kept, "\r\n\x00") {
			t.Fatalf("LocalPath(%q) = %q", path, kept)
		}
		address, _, _ := strings.Cut(asBrowser.Replace(kept), "#")
		to, err := home.Parse(address)
		if err != nil || to.Scheme != home.Scheme || to.Host != home.Host || strings.HasPrefix(address, "//") {
			t.Fatalf("%q leads to %v (%v)", kept, to, err)
		}
	})
}
