package rig

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
)

// jar remembers what it was given, since a cookiejar.Jar cannot be copied.
type jar struct {
	http.CookieJar
	mu      sync.Mutex
	history []setCookies
}

type setCookies struct {
	from    *url.URL
	cookies []*http.Cookie
}

func newJar(history []setCookies) *jar {
	inner, _ := cookiejar.New(nil) // cannot fail without options
	j := &jar{CookieJar: inner}
	for _, set := range history {
		j.SetCookies(set.from, set.cookies)
	}
	return j
}

func (j *jar) SetCookies(from *url.URL, cookies []*http.Cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.history = append(j.history, setCookies{from, cookies})
	j.CookieJar.SetCookies(from, cookies)
}

func (j *jar) clone() *jar {
	j.mu.Lock()
	defer j.mu.Unlock()
	return newJar(j.history)
}
