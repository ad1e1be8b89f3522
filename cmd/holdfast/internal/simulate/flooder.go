package simulate

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"holdfast/auth"
	"holdfast/limits"
)

// renewEvery is how often a flooder signs in afresh and begins a new flow: less than a sign-in stays fresh.
const renewEvery = 4 * time.Minute

// flooder attacks one route from one address. If it has an account, it is signed in to it.
type flooder struct {
	*browser
	flood     *flood
	own       *account // nil for a flood from an address alone
	residents []*account
	victim    string // the name of the mailbox that it aims mail at
	requests  int

	renewed time.Time
	csrf    string
	ids     []string // of the account's contacts, factors and sessions
	link    string   // a valid one of its own
}

func (w *world) newFlooder(f *flood, residents []*account) *flooder {
	x := &flooder{browser: w.stranger(), flood: f, residents: residents, victim: w.newName("victim")}
	if f.byAccount {
		x.own = w.newAccountWithApp()
	}
	x.renew()
	return x
}

func (x *flooder) volley(requests int, meanwhile func()) {
	next := func() *http.Request { return x.request(x.flood.method, x.path(), x.nextForm()) }
	x.sendAtOnce(x.flood.String(), requests, next, meanwhile)
}

// sendAtOnce sends many requests, each from a goroutine, and runs meanwhile in the thick of them.
func (b *browser) sendAtOnce(asked string, requests int, next func() *http.Request, meanwhile func()) {
	answers := make([]*recorder, requests)
	var begun, ended sync.WaitGroup
	begun.Add(requests)
	for i := range answers {
		request := next()
		ended.Go(func() {
			begun.Done()
			answers[i] = serve(b.w.server.Site, request)
		})
	}
	begun.Wait()
	meanwhile()
	ended.Wait()
	for _, answer := range answers {
		b.receive(asked, answer)
	}
}

// burst sends requests one after another, and skips ahead whenever it is told to wait.
func (x *flooder) burst(requests int) {
	for ; requests > 0 && x.w.goesOn(); requests-- {
		if x.w.since(x.renewed) > renewEvery {
			x.renew()
		}
		r := x.send(x.flood.method, x.path(), x.nextForm())
		if x.w.now().Add(r.retryAfter).After(x.w.end) {
			return // so that bystanders meet the server at its worst
		}
		x.w.waitOut(r, time.Millisecond)
	}
}

// path fills in the route's parameters.
func (x *flooder) path() string {
	if x.link != "" && strings.HasPrefix(x.flood.path, auth.LinkPath) {
		return x.link
	}
	return parameter.ReplaceAllString(x.flood.path, "1")
}

var parameter = regexp.MustCompile(`:\w+|\*`)

// nextForm has every field that any route reads, with values that look right and keep changing.
func (x *flooder) nextForm() form {
	x.requests++
	n := x.requests
	email := fmt.Sprintf("%s+%d@example.com", x.victim, n)
	phone := x.w.newPhone()
	resident := x.residents[n/2%len(x.residents)]
	identifiers := []string{resident.name, email, resident.name, phone}
	fields := form{
		"identifier": identifiers[n%len(identifiers)], "email": email, "phone": phone,
		"username": x.w.newName("flooder"), "name": "Name " + strconv.Itoa(n), "password": wrongPassword,
		"factor": []string{"sms", "totp"}[n%2], "code": wrongAppCode(x.w.now()), "next_code": "000000",
		"language": "en", "reason": "a reason", "state": strconv.Itoa(n), "credential": "{}", "csrf": x.csrf,
		"host": protectedHost, "client_id": clientID, "redirect_uri": redirectURI, "response_type": "code",
		"scope": "openid", "code_challenge": strings.Repeat("A", 43), "code_challenge_method": "S256",
	}
	if x.own != nil {
		fields["password"] = rightPassword // as a new one too, so that it can always sign in again
		if x.flood.path == "/account/password" {
			fields["password"] = ownPasswords[n%2]
		}
		if n%8 == 3 {
			fields["identifier"] = x.own.name
		}
	}
	if n%3 == 0 {
		fields["code"] = fmt.Sprintf("%024d", n) // the form of a recovery code
	}
	if len(x.ids) > 0 {
		fields["id"] = x.ids[n%len(x.ids)]
	}
	return fields
}

// renew gets whatever the route asks for: a fresh sign-in, and a flow at the right step.
// If any of that is refused, the flood goes on without it.
func (x *flooder) renew() {
	x.renewed = x.w.now()
	if x.own != nil {
		x.signIn()
		x.readAccount()
	}
	for _, way := range waysToFlows {
		if strings.HasPrefix(x.flood.path, way.prefix) {
			way.begin(x)
			return
		}
	}
}

// ownPasswords are those that a flooder changes between, since the same one again is no change.
var ownPasswords = [2]string{rightPassword, changedPassword}

func (x *flooder) signIn() {
	for _, password := range ownPasswords {
		x.w.sleep(2 * appStep) // an app's code works once
		if x.firstStep(x.own, password, limits.TOTP).leadsTo(codePath) {
			x.post(codePath, form{"factor": "totp", "code": appCode(x.w.now())})
			return
		}
	}
}

var idOnPage = regexp.MustCompile(`(?:name="id" value="|[?&]id=)([\w-]+)`)

// readAccount copies what the account's own forms carry.
func (x *flooder) readAccount() {
	overview := x.get(accountPath)
	sessions := x.get("/account/sessions")
	x.csrf = overview.valueOf("csrf")
	x.ids = nil
	for _, match := range idOnPage.FindAllStringSubmatch(overview.page+sessions.page, -1) {
		x.ids = append(x.ids, match[1])
	}
}
