// Package wallet is the demo's sample app. It knows Holdfast only as any other app would: people
// sign in by OpenID Connect, and payments are approved through the API. It keeps everything in memory.
package wallet

import (
	_ "embed"
	"html/template"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Path is where the wallet is served, and CallbackPath where a sign-in to it ends.
const (
	Path         = "/wallet"
	CallbackPath = Path + "/callback"
)

// Options are what an operator would give any such app.
type Options struct {
	Holdfast     string // its base_url
	Self         string // the wallet's own scheme and host
	ClientID     string
	ClientSecret string
	APIKey       string // with the permission "approvals"
	Clock        func() time.Time
}

const openingBalance = 200 // dollars

// customer is one person's money.
type customer struct {
	id, name string // the id is the sub of their ID token
	balance  int
	paid     []payment // newest first
}

type wallet struct {
	Options
	client *http.Client

	mu        sync.Mutex
	customers map[string]*customer // by id
	sessions  map[string]*customer // by cookie
	orders    map[string]order     // by approval
}

// New returns the wallet's pages.
func New(o Options) http.Handler {
	w := &wallet{
		Options:   o,
		client:    &http.Client{Timeout: 10 * time.Second},
		customers: map[string]*customer{},
		sessions:  map[string]*customer{},
		orders:    map[string]order{},
	}
	pages := http.NewServeMux()
	pages.HandleFunc("GET "+Path, w.showHome)
	pages.HandleFunc("POST "+Path+"/sign-in", w.beginSignIn)
	pages.HandleFunc("GET "+CallbackPath, w.finishSignIn)
	pages.HandleFunc("POST "+Path+"/sign-out", w.signOut)
	pages.HandleFunc("POST "+Path+"/pay", w.signedIn(w.beginPayment))
	pages.HandleFunc("GET "+Path+"/paid", w.signedIn(w.finishPayment))
	return http.NewCrossOriginProtection().Handler(pages)
}

//go:embed wallet.html
var pageSource string

var page = template.Must(template.New("wallet").Parse(pageSource))

type view struct {
	Name    string // empty when signed out
	Balance int
	Bills   []payment
	Paid    []payment
	News    string
}

func (w *wallet) showHome(rw http.ResponseWriter, r *http.Request) { w.show(rw, r, http.StatusOK, "") }

func (w *wallet) show(rw http.ResponseWriter, r *http.Request, status int, news string) {
	v := view{Bills: bills, News: news}
	if c := w.customerOf(r); c != nil {
		w.mu.Lock()
		v.Name, v.Balance, v.Paid = c.name, c.balance, slices.Clone(c.paid)
		w.mu.Unlock()
	}
	rw.Header().Set("Content-Type", "text/html; charset=utf-8")
	rw.Header().Set("Cache-Control", "no-store")
	rw.WriteHeader(status)
	_ = page.Execute(rw, v) // it fails only if the browser has gone
}
