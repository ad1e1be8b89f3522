package rig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestVisitorActsAsABrowser(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!DOCTYPE html><p hidden>Unseen</p><a href="/who">Who</a>
			<section>First<form method=post action=/wrong><button>Save</button></form></section>
			<section>Second<form method=post action=/save><input type=hidden name=csrf value=c><input name=name>
			<input type=checkbox name=off><select name=s><option>a<option selected>b</select>`+
			`<button name=do value=it>Save</button></form></section>`)
	})
	mux.HandleFunc("POST /save", func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		http.SetCookie(w, &http.Cookie{Name: "form", Value: r.PostForm.Encode()})
		http.Redirect(w, r, "/who", http.StatusSeeOther)
	})
	mux.HandleFunc("GET /who", func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		_, _ = io.WriteString(w, h.Get("Sec-Fetch-Site")+" "+h.Get("X-Forwarded-For")+" "+h.Get("Cookie"))
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	v := NewVisitor(t, server.URL)
	v.Address = "192.0.2.1"
	v.Get("/").WantNoText("Unseen").Within("Second").Press("Save", "name", "owner").
		WantPath("/who").WantText("same-origin 192.0.2.1 form=csrf=c&do=it&name=owner&s=b")

	thief := v.Clone()
	v.NoRedirects = true
	v.Post("/save", "name", "changed").WantStatus(http.StatusSeeOther)
	v.Get("/who").WantText("none", "name=changed")
	thief.Get("/").Follow("Who").WantText("name=owner")
}
