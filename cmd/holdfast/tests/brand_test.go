package tests

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
)

const squareLogo = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"><rect width="1" height="1"/></svg>`

func TestNameLogoAndAccent(t *testing.T) {
	t.Parallel()
	const name = "R&D <Portal>"
	logo := filepath.Join(folderOf(t, map[string]string{"Logo.SVG": squareLogo}), "Logo.SVG")
	s := start(t, "NAME="+name, "LOGO="+logo, "ACCENT=#7A1FA2")
	s.AddOwner()
	v := s.Visitor()
	page := v.Get("/login").WantText(name).WantNoText("Holdfast")
	picture := v.Get(page.Doc.Find(".brand img").AttrOr("src", "")).WantStatus(http.StatusOK)
	if picture.Body != squareLogo || picture.Header.Get("Content-Type") != "image/svg+xml" {
		t.Error(picture)
	}
	theme := v.Get(page.Doc.Find("link[rel=stylesheet]").Last().AttrOr("href", ""))
	if !strings.Contains(theme.Body, "--accent:#7a1fa2") {
		t.Error(theme)
	}
	v.Post("/reset", "identifier", "owner")
	mail := s.Inbox.Next(ownerEmail, "reset")
	if !strings.Contains(mail.Subject, name) || strings.Contains(mail.HTML, name) {
		t.Error(mail.Subject, mail.HTML)
	}
}

func TestBadNameLogoOrAccentSaysWhatToWrite(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, map[string]string{
		"notes.txt": "words",
		"drawn.png": squareLogo,
		"empty.svg": "",
		"huge.svg":  squareLogo + strings.Repeat(" ", 1<<20),
	})
	for setting, want := range map[string]string{
		"NAME=two\nlines":                          "write one line",
		"NAME=" + strings.Repeat("n", 61):          "60 characters or fewer",
		"ACCENT=teal":                              `accent: "teal" is not a hex colour`,
		"LOGO=" + filepath.Join(dir, "absent.png"): "logo: open " + dir,
		"LOGO=" + filepath.Join(dir, "notes.txt"):  "does not end in .svg",
		"LOGO=" + filepath.Join(dir, "drawn.png"):  "does not hold a .png picture",
		"LOGO=" + filepath.Join(dir, "empty.svg"):  "does not hold a .svg picture",
		"LOGO=" + filepath.Join(dir, "huge.svg"):   "over 1 MB",
	} {
		printed, code := install(t, setting).Try("", "serve")
		if code != cli.ExitFailed || !strings.Contains(printed, want) {
			t.Errorf("%s ended with %d, want %q in:\n%s", setting, code, want, printed)
		}
	}
}
