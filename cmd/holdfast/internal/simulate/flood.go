package simulate

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"holdfast/auth/apps"
)

const (
	// floodWorlds share out the floods, so that every core has work.
	floodWorlds = 4
	// bursts is how many parts the rest of a flood has, after its volley.
	bursts = 6
	// floodLasts is how long a flood goes on skipping ahead, when it is told to wait.
	floodLasts = 12 * time.Hour
	// mostMailToOne is far above what anyone needs in a day, and far below a nuisance.
	mostMailToOne = 100
	// mostPageKiB is several times what a page with full lists takes.
	mostPageKiB = 64
)

// flood is one route under attack, from one address, by one account or by one API key.
type flood struct {
	method, path string
	costly       bool
	byAccount    bool
	byKey        bool

	failed    int // bystanders' visits
	late      int // bystanders' messages
	texts     int // that the flood caused
	mailToOne int // the most that it put in one mailbox
	pageBytes int // the size of the flooder's account page afterwards
}

func (f *flood) String() string {
	if f.byKey {
		return f.method + " " + f.path + " by one key"
	}
	if f.byAccount {
		return f.method + " " + f.path + " by one account"
	}
	return f.method + " " + f.path + " from one address"
}

// routeFloods shows that nothing shared can be used up by one address or one account.
// It takes its routes from the site's own table, so a new one is flooded too.
func routeFloods(s *study) []Row {
	shares := make([][]*flood, floodWorlds)
	var stories []story
	for i := range shares {
		stories = append(stories, inPasswordMode(func(w *world) {
			for n, f := range s.floodsOf(w.server.Routes) {
				if n%floodWorlds == i {
					shares[i] = append(shares[i], f)
				}
			}
			w.floodInTurn(shares[i], s.floodRequests)
		}))
	}
	s.play(stories...)
	floods := slices.Concat(shares...)
	title := fmt.Sprintf("Each of %d routes flooded from one address, then by one account", len(floods)/2)
	grown := noFlood("floods_of_pages", fmt.Sprintf("floods that grew a page past %d KiB", mostPageKiB), floods,
		func(f *flood) bool { return f.pageBytes > mostPageKiB<<10 })
	return under(title, append(s.harmsOf("", floods), grown)...)
}

// harmsOf has a row for each harm that any flood could do. prefix starts their names.
func (s *study) harmsOf(prefix string, floods []*flood) []Row {
	return []Row{
		noFlood(prefix+"floods_that_shut_out", "floods that kept someone else out", floods,
			func(f *flood) bool { return f.failed > 0 }),
		noFlood(prefix+"floods_that_delay", "floods that held a message over 10 s", floods,
			func(f *flood) bool { return f.late > 0 }),
		noFlood(prefix+"floods_of_texts", "floods that spent over half the texts", floods,
			func(f *flood) bool { return f.texts > s.DailyTexts/2 }),
		noFlood(prefix+"floods_of_mail", fmt.Sprintf("floods of over %d mails to one mailbox", mostMailToOne), floods,
			func(f *flood) bool { return f.mailToOne > mostMailToOne }),
	}
}

// noFlood is a row that names the floods that did some harm.
func noFlood(name, measure string, floods []*flood, didHarm func(*flood) bool) Row {
	var harmful []string
	for _, f := range floods {
		if didHarm(f) {
			harmful = append(harmful, f.String())
		}
	}
	slices.Sort(harmful)
	row := noneOf(name, measure, len(harmful), len(floods))
	row.Cases = harmful
	return row
}

// floodsOf lists two floods for each route.
func (s *study) floodsOf(routes []Route) (floods []*flood) {
	for _, byAccount := range []bool{false, true} {
		for _, route := range routes {
			if len(s.floodedPaths) > 0 && !slices.Contains(s.floodedPaths, route.Path) {
				continue
			}
			f := &flood{method: worstMethod(route), path: route.Path, costly: route.Costly, byAccount: byAccount}
			floods = append(floods, f)
		}
	}
	slices.SortStableFunc(floods, func(a, b *flood) int {
		return cmp.Or(cmp.Compare(a.method, b.method), cmp.Compare(a.path, b.path))
	})
	return floods
}

// worstMethod is the one that is likeliest to change something.
func worstMethod(route Route) string {
	if slices.Contains(route.Methods, http.MethodPost) {
		return http.MethodPost
	}
	return route.Methods[0]
}

const (
	protectedHost = "wiki.example.com"
	clientID      = "wiki"
	redirectURI   = "https://wiki.example.com/callback"
)

// protectedApps gives the routes for forward-auth and OpenID Connect something to protect.
func protectedApps() []apps.App {
	return []apps.App{{Host: protectedHost, ClientID: clientID, RedirectURIs: []string{redirectURI}}}
}

// floodInTurn leaves two days between floods, so that each meets fresh budgets.
func (w *world) floodInTurn(floods []*flood, requests int) {
	var residents []*account // whose names the floods type
	for range requests / 2 {
		residents = append(residents, w.newAccount())
	}
	for _, f := range floods {
		var x *flooder
		w.flood(f, requests, func() attacker {
			x = w.newFlooder(f, residents)
			return x
		})
		if f.byAccount {
			x.signIn()
			f.pageBytes = len(x.get(accountPath).page)
		}
		w.sleep(2 * day)
	}
}

// attacker sends a flood's requests.
type attacker interface {
	volley(requests int, meanwhile func())
	burst(requests int)
	renew()
}

// flood sends one volley of requests all at once. It goes on in bursts, as fast as it is let, for as long
// as they cause messages. Bystanders come during the volley and, if the flood has sent anything, at its end.
func (w *world) flood(f *flood, requests int, begin func() attacker) {
	early := w.newBystanders()
	late := w.newBystanders()
	w.sleep(2 * time.Hour)
	attacker := begin()
	firstMessage := len(w.gateway.sent)
	caused := func() []message {
		return slices.DeleteFunc(slices.Clone(w.gateway.sent[firstMessage:]), func(m message) bool {
			return early.own(m.to) || late.own(m.to)
		})
	}
	if !f.costly {
		requests /= bursts // it is declared only to read, and the server holds it to that
	}

	early.arrive(f, func(meanwhile func()) { attacker.volley(requests, meanwhile) })
	w.lasts(floodLasts)
	for range bursts {
		w.sleep(renewEvery) // past the short waits, so that each name can be typed again
		attacker.renew()
		before := len(caused())
		attacker.burst(requests / bursts)
		w.sleep(deliveryTakes)
		if len(caused()) == before {
			break
		}
	}
	early.wait()
	if len(caused()) > 0 {
		late.arrive(f, func(meanwhile func()) { meanwhile() })
		late.wait()
	}

	w.sleep(time.Hour) // for the queue to empty
	f.count(caused())
}

func (f *flood) count(caused []message) {
	mail := map[string]int{}
	for _, m := range caused {
		if m.isText() {
			f.texts++
			continue
		}
		box := mailboxOf(m.to)
		mail[box]++
		f.mailToOne = max(f.mailToOne, mail[box])
	}
}

// mailboxOf drops the tag from name+tag@example.com, as mail servers do.
func mailboxOf(address string) string {
	local, domain, _ := strings.Cut(address, "@")
	name, _, _ := strings.Cut(local, "+")
	return name + "@" + domain
}
