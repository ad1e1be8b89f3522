package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"

	"holdfast/internal/rig"
	"holdfast/templates/translate"
)

var (
	devanagari = regexp.MustCompile(`\p{Devanagari}`)
	latinWord  = regexp.MustCompile(`[A-Za-z]{2,}`)
	// notWording is what stays in Latin letters on a Hindi page: names, addresses and abbreviations.
	notWording = regexp.MustCompile(`\S+@\S+|Holdfast|localhost|owner|newcomer|Firefox|Linux|English|Change language|` +
		`UTC|IP|SMS|QR|JavaScript|client_id`)
)

// speaker is a visitor whose browser asks for a language.
func speaker(s *server, language string) *rig.Visitor {
	v := s.Visitor()
	v.Header.Set("Accept-Language", language)
	return v
}

// hindiReader presses buttons by their English names, and fails on English on any page that it sees.
type hindiReader struct {
	t     *testing.T
	words *translate.Printer
}

func newHindiReader(t *testing.T) hindiReader {
	t.Helper()
	catalog, err := translate.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return hindiReader{t, catalog.Match("hi")}
}

func (h hindiReader) read(page *rig.Page) *rig.Page {
	h.t.Helper()
	doc := page.Doc.Clone()
	doc.Find("code").Remove()
	var shown []string
	for _, element := range doc.Find("*").EachIter() {
		for _, part := range element.Contents().EachIter() {
			if goquery.NodeName(part) == "#text" {
				shown = append(shown, part.Text())
			}
		}
		const worded = "alt title placeholder aria-label data-label data-done data-cancelled data-failed data-exists"
		for _, name := range strings.Fields(worded) {
			shown = append(shown, element.AttrOr(name, ""))
		}
	}
	english := latinWord.FindAllString(notWording.ReplaceAllString(strings.Join(shown, " "), ""), -1)
	if english != nil || languageOn(page) != "hi" {
		h.t.Errorf("%s is marked %q, and has English: %q", page.URL, languageOn(page), english)
	}
	return page
}

func (h hindiReader) press(page *rig.Page, button string, fields ...string) *rig.Page {
	h.t.Helper()
	return h.read(h.read(page).Press(h.words.T(button), fields...))
}

func (h hindiReader) signIn(s *server, v *rig.Visitor) *rig.Page {
	h.t.Helper()
	s.Clock.Advance(30 * time.Second)
	page := h.press(v.Get("/login?again=1"), "Continue", "identifier", "owner", "password", ownerPassword)
	return h.press(page, "Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")
}

// wander reads every page that links lead to.
func (h hindiReader) wander(v *rig.Visitor, from string) (pages int) {
	h.t.Helper()
	seen := map[string]bool{from: true, "/account/export": true}
	for queue := []string{from}; len(queue) > 0; queue, pages = queue[1:], pages+1 {
		for _, link := range h.read(v.Get(queue[0])).Doc.Find(`a[href^="/"]`).EachIter() {
			if to := link.AttrOr("href", ""); !seen[to] {
				seen[to], queue = true, append(queue, to)
			}
		}
	}
	return pages
}

func languageOn(page *rig.Page) string { return page.Doc.Find("html").AttrOr("lang", "") }

func chooseLanguage(v *rig.Visitor, name string) *rig.Page {
	return v.Get("/account/language").Press(name)
}

func wantLanguages(t *testing.T, m rig.Message, english, hindi bool) {
	t.Helper()
	hasEnglish := regexp.MustCompile(`\b(you|your|Your)\b`).MatchString(m.Text)
	if hasEnglish != english || devanagari.MatchString(m.Text) != hindi {
		t.Errorf("want English %v and Hindi %v in:\n%s", english, hindi, m)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestHindiPagesHaveNoEnglish(t *testing.T) {
	t.Parallel()
	s, h := start(t, "SIGN_UP=true"), newHindiReader(t)
	s.AddOwner()
	v := speaker(s, "hi-IN,hi;q=0.9,en;q=0.8")
	if pages := h.wander(v, "/login"); pages < 5 {
		t.Errorf("read only %d pages", pages)
	}
	for _, path := range []string{"/nowhere", "/link/expired", "/login/link"} {
		h.read(v.Get(path))
	}
	h.press(v.Get("/login"), "Continue", "identifier", "owner", "password", "not the password").
		WantStatus(http.StatusBadRequest)
	h.press(v.Get("/login"), "Continue", "identifier", "owner", "password", ownerPassword).
		WantStatus(http.StatusTooManyRequests)
	h.signIn(s, v)
	if pages := h.wander(v, "/account"); pages < 15 {
		t.Errorf("read only %d pages", pages)
	}
	h.read(v.Get("/admin")).WantStatus(http.StatusForbidden)

	// A change, its cooling-off, and its undoing.
	h.press(v.Get("/account/password"), "Save the password", "password", "some other unrelated words")
	h.wander(v, "/account")
	h.press(v.Get(s.Inbox.Next(ownerEmail, "change").Link), "Undo and freeze").WantPath("/undo/review")

	// A newcomer's whole first visit. Their notices have no other language to carry.
	v = speaker(s, "hi")
	h.press(v.Get("/signup"), "Continue", "identifier", "newcomer@example.com")
	invitation := s.Inbox.Next("newcomer@example.com", "confirm")
	wantLanguages(t, invitation, false, true)
	started := h.press(v.Get(invitation.Link), "Get started")
	page := h.press(started, "Continue", "username", "newcomer", "password", ownerPassword)
	h.press(h.press(page, "Continue", "code", s.TOTP(secretOn(page))), "I have saved them").WantPath("/account")
	h.press(v.Get("/account/password"), "Save the password", "password", "some other unrelated words")
	wantLanguages(t, s.Inbox.Next("newcomer@example.com", "change"), false, true)
}

func TestHindiCodeHoldAndRecoveryPagesHaveNoEnglish(t *testing.T) {
	t.Parallel()
	s, h := start(t, "SIGN_IN=code"), newHindiReader(t)
	s.Run("user", "add", "owner", "--phone", ownerPhone)
	var page *rig.Page
	for range 2 {
		v := speaker(s, "hi")
		s.Clock.Advance(5 * time.Minute)
		page = h.press(v.Get("/login"), "Continue", "identifier", ownerPhone)
		for range 5 {
			s.Clock.Advance(time.Minute / 2)
			page = h.read(v.Post("/login/verify", "factor", "sms", "code", "000000"))
		}
	}
	page.WantText(h.words.T("Too many attempts"))
	v := speaker(s, "hi")
	s.Clock.Advance(time.Hour)
	h.press(v.Get("/recover"), "Send a recovery link", "identifier", ownerPhone)
	h.press(h.press(v.Get(s.Inbox.Next(ownerPhone, "recover").Link), "Continue"), "Start the wait")
}

func TestTheAccountKeepsItsLanguage(t *testing.T) {
	t.Parallel()
	s, h := start(t), newHindiReader(t)
	s.AddOwner("--admin")
	h.signIn(s, speaker(s, "hi"))

	v := speaker(s, "en")
	h.read(s.SignIn(v, "owner")).WantText("Change language")
	h.press(v.Get("/account/authenticator"), "Continue").WantPath("/setup/factor")
	h.press(v.Get("/login?again=1"), "Continue", "identifier", "owner", "password", "not the password")
	paths := []string{
		"/admin",
		"/admin/holds",
		"/admin/users",
		"/admin/users/new",
		"/admin/disputes",
		"/admin/events",
		"/admin/holds/0",
	}
	for _, path := range paths {
		if page := v.Get(path); languageOn(page) != "en" || devanagari.MatchString(page.Body) {
			t.Errorf("%s is not wholly English:\n%s", path, page)
		}
	}

	form := v.Get("/account/language").Form("English")
	form.Values.Set("language", "xx")
	form.Send().WantStatus(http.StatusBadRequest)
	chooseLanguage(v, "English").WantPath("/account").WantText("Your account")
	v.Header.Set("Accept-Language", "hi")
	v.Get("/account").WantText("Your account", "भाषा बदलें")
}

func TestAStrangerDoesNotChooseOrLearnTheOwnersLanguage(t *testing.T) {
	t.Parallel()
	s, h := start(t, "SIGN_IN=code"), newHindiReader(t)
	s.Run("user", "add", "owner", "--phone", ownerPhone)
	h.press(speaker(s, "hi").Get("/recover"), "Send a recovery link", "identifier", ownerPhone)
	wantLanguages(t, s.Inbox.Next(ownerPhone, "recover"), true, false)

	s.Clock.Advance(time.Hour)
	page := h.press(speaker(s, "hi").Get("/login"), "Continue", "identifier", ownerPhone)
	h.press(page, "Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")

	s.Clock.Advance(time.Hour)
	const unknown = "+12025550188"
	ask := func(number string) string {
		page := speaker(s, "en").Get("/login").Press("Continue", "identifier", number)
		return strings.ReplaceAll(page.Text, number, "")
	}
	if owners, nobodys := ask(ownerPhone), ask(unknown); owners != nobodys {
		t.Errorf("the pages differ:\n%s\n%s", owners, nobodys)
	}
	code := s.Inbox.Next(ownerPhone, "code")
	wantLanguages(t, code, false, true)
	if !strings.HasSuffix(code.Text, "\n@localhost #"+code.Code) {
		t.Error(code)
	}
}

func TestAnIntruderCannotHideANoticeInAnotherLanguage(t *testing.T) {
	t.Parallel()
	s := start(t, "MESSAGES_DIR="+folderOf(t, map[string]string{"de.toml": "", "fr.toml": ""}))
	s.AddOwner()
	intruder := speaker(s, "en")
	s.SignIn(intruder, "owner")
	chooseLanguage(intruder, "हिन्दी")
	for _, to := range []string{ownerEmail, ownerPhone} {
		wantLanguages(t, s.Inbox.Next(to, "language"), true, true)
	}
	chooseLanguage(intruder, "Deutsch").WantPath("/account")
	chooseLanguage(intruder, "français").WantStatus(http.StatusBadRequest).WantText("several times")
	chooseLanguage(intruder, "हिन्दी")

	newHindiReader(t).
		press(intruder.Get("/account/password"), "Save the password", "password", "some other unrelated words")
	notice := s.Inbox.Next(ownerPhone, "change")
	startsInEnglish := strings.HasPrefix(notice.Text, "Holdfast: Password changed.")
	if !startsInEnglish || !devanagari.MatchString(notice.Text) || strings.Count(notice.Text, notice.Link) != 1 {
		t.Error(notice)
	}
	s.Inbox.Next(ownerEmail, "change")
	if told := s.Inbox.All(ownerEmail, "language"); len(told) != 2 {
		t.Errorf("two new languages sent %d notices", len(told))
	}

	owner := speaker(s, "en")
	owner.Get(notice.Link).Press("Undo and freeze")
	owner.Get(s.Inbox.Next(ownerEmail, "frozen").Link).
		Press("Continue").
		Press("Lift the freeze", "password", ownerPassword)
	s.SignIn(owner, "owner").WantText("Your account")
}

func TestNoticesDropTheFormerLanguageAfterAWeek(t *testing.T) {
	t.Parallel()
	s, h := start(t), newHindiReader(t)
	s.AddOwner()
	v := speaker(s, "hi")
	for _, english := range []bool{true, false} {
		h.signIn(s, v)
		h.press(h.press(v.Get("/account/recovery-codes"), "Get new codes"), "I have saved them")
		wantLanguages(t, s.Inbox.Next(ownerEmail, "change"), english, true)
		s.Clock.Advance(7 * 24 * time.Hour)
	}
}

func TestAFormerLanguageIsErasedAfterAWeek(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	chooseLanguage(s.owner(), "हिन्दी")
	for _, kept := range []int{1, 0} {
		s.Clock.Advance(4 * 24 * time.Hour)
		s.upkeep()
		s.wantRows(kept, "accounts WHERE former_languages <> ''")
	}
	s.wantRows(1, "accounts WHERE language = 'hi'")
}

func TestOperatorAddsALanguageAndRewordsEnglish(t *testing.T) {
	t.Parallel()
	s := install(t)
	tamil := strings.Replace(s.Run("messages", "ta"), `"Password" = "Password"`, `"Password" = "கடவுச்சொல்"`, 1)
	s.Set("MESSAGES_DIR=" + folderOf(t, map[string]string{
		"ta.toml": tamil,
		"en.toml": `"Sign in" = "Log on"` + "\n" + `"Reset your %s password" = "A new password for %s"`,
	}))
	s.Start()
	s.AddOwner()
	if page := speaker(s, "ta-IN").Get("/login").WantText("கடவுச்சொல்"); languageOn(page) != "ta" {
		t.Error(page)
	}
	v := s.Visitor()
	v.Get("/login").WantText("Log on")
	v.Post("/reset", "identifier", "owner")
	if subject := s.Inbox.Next(ownerEmail, "reset").Subject; subject != "A new password for Holdfast" {
		t.Error(subject)
	}
	printed, code := s.Try("", "messages", "not a language")
	if code == 0 || !strings.Contains(printed, "not a language tag") {
		t.Error(printed)
	}
}

func TestMistypedMessagesAreNamedWithTheNearest(t *testing.T) {
	t.Parallel()
	const misspelt = `"Forgot your pasword" = "भूल गए?"` + "\n" + `"sign in" = "लॉग इन"`
	s := install(t, "MESSAGES_DIR="+folderOf(t, map[string]string{"hi.toml": misspelt}))
	printed, code := s.Try("", "serve")
	wanted := []string{
		"hi.toml",
		`unknown message "Forgot your pasword"; the nearest is "Forgot your password?"`,
		`the nearest is "Sign in"`,
	}
	for _, want := range wanted {
		if code == 0 || !strings.Contains(printed, want) {
			t.Errorf("want %q in:\n%s", want, printed)
		}
	}
}
