package static

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(t *testing.T, h http.Handler, url, encoding string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	r.Header.Set("Accept-Encoding", encoding)
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestFilesAreServedCompressedAndForGood(t *testing.T) {
	logo := NewFile("mark.png", []byte("picture"))
	h := Handler(logo)
	kinds := map[string]string{
		StyleURL: "text/css", ScriptURL: "javascript", LogoURL: "image/svg+xml", logo.URL: "image/png",
	}
	for url, kind := range kinds {
		plain, packed := get(t, h, url, "br, gzip;q=0"), get(t, h, url, "deflate, gzip, br")
		if !strings.Contains(plain.Header().Get("Content-Type"), kind) ||
			!strings.Contains(plain.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s: %v", url, plain.Header())
		}
		r, err := gzip.NewReader(packed.Body)
		if err != nil {
			t.Fatal(err)
		}
		if unpacked, err := io.ReadAll(r); err != nil || !bytes.Equal(unpacked, plain.Body.Bytes()) {
			t.Errorf("%s differs when compressed (%v)", url, err)
		}
	}
	if w := get(t, h, Prefix+"000000000000/app.css", ""); w.Code != http.StatusNotFound {
		t.Errorf("an old URL gave %d", w.Code)
	}
	if NewFile("mark.png", []byte("another")).URL == logo.URL {
		t.Error("new content kept its URL")
	}
}

func TestEverythingLeavesRoomForAPageIn30KB(t *testing.T) {
	total := 0
	for _, f := range builtIn {
		total += len(f.compressed())
	}
	t.Logf("%d bytes compressed", total)
	if total > 20_000 {
		t.Error("that is too much")
	}
}

func TestAnyAccentBecomesReadable(t *testing.T) {
	for _, accent := range []string{"#0b6b63", "FF0", " #FFFFFF ", "#000", "#00f", "#808080"} {
		theme, err := Theme(accent)
		if err != nil {
			t.Fatal(err)
		}
		found := regexp.MustCompile(`#\w{6}`).FindAllString(string(theme.content), -1)
		for i, background := range []colour{darkestLight, lightestDark} {
			if c, err := parseColour(found[i]); err != nil || contrast(c, background) < 4.5 {
				t.Errorf("%s became %s, which is unreadable on %s", accent, found[i], background)
			}
		}
	}
	if got := contrast(colour{0x76, 0x76, 0x76}, white); got < 4.54 || got > 4.55 {
		t.Errorf("#767676 on white has contrast %.3f, want 4.54", got)
	}
	for _, bad := range []string{"", "teal", "#12345", "#000}body{"} {
		if _, err := Theme(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
