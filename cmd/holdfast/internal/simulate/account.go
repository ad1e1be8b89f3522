package simulate

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp/totp"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/limits"
)

const (
	rightPassword = "violet anchor meadow"
	wrongPassword = "copper lantern orchard"

	appSecret = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	appStep   = 30 * time.Second
)

// The pages that most visits pass.
const (
	signInPath  = "/login"
	codePath    = "/login/verify"
	resendPath  = "/login/verify/resend"
	methodPath  = "/login/verify/method"
	askLinkPath = "/login/link"
	signUpPath  = "/signup"
	accountPath = "/account"
)

// account is one that an administrator added. All have the same password and the same app.
type account struct {
	id                 string
	name, email, phone string
	hasApp             bool
	home               netip.Addr
	laptop             *browser // known to the server, once its owner has settled in
}

// newAccount has a password, a phone and an email address.
func (w *world) newAccount() *account { return w.add(w.draftAccount()) }

// newAccountWithApp also has an authenticator app.
func (w *world) newAccountWithApp() *account {
	a := w.draftAccount()
	a.hasApp = true
	return w.add(a)
}

func (w *world) draftAccount() *account {
	name := w.newName("owner")
	return &account{name: name, email: name + "@example.com", phone: w.newPhone(), home: w.newAddress()}
}

func (w *world) add(a *account) *account {
	u := admin.NewUser{Username: a.name, Email: a.email, Phone: a.phone, Password: rightPassword}
	if a.hasApp {
		u.TOTP = appSecret
	}
	_, err := w.server.Admin.AddUser(w.ctx, operator, u, false)
	w.check(err)
	w.log.catchUp()
	a.id = w.log.newestAccount
	a.laptop = w.browserAt(a.home)
	return a
}

// settleIn has the owners sign in on their laptops, one by one, and then lets their accounts grow old.
func (w *world) settleIn(accounts ...*account) {
	for _, a := range accounts {
		w.newPerson(habits{}).signIn(a, a.laptop)
		w.sleep(day / time.Duration(max(1, w.options.DailyTexts/10)))
	}
	w.sleep(w.options.Policy.YoungAccount + day)
}

// firstStep posts the sign-in form. In code mode it has no password, and names the factor.
func (b *browser) firstStep(a *account, password string, f limits.Factor) reply {
	if b.w.mode == auth.CodeMode {
		return b.post(signInPath, form{"identifier": a.phone, "factor": string(f)})
	}
	return b.post(signInPath, form{"identifier": a.name, "password": password})
}

// reachCodePage takes the first step with the right password, and turns to a factor.
func (b *browser) reachCodePage(a *account, f limits.Factor) reply {
	r := b.firstStep(a, rightPassword, f)
	mustChoose := b.w.mode == auth.PasswordMode && a.hasApp
	if mustChoose && r.leadsTo(codePath) {
		return b.post(methodPath, form{"factor": string(f)})
	}
	return r
}

// signInWithApp gives the password and one right code from the app.
func (b *browser) signInWithApp(a *account) (signedIn bool) {
	b.firstStep(a, rightPassword, limits.TOTP)
	return b.post(codePath, form{"factor": "totp", "code": appCode(b.w.now())}).leadsTo(accountPath)
}

func appCode(at time.Time) string {
	code, _ := totp.GenerateCode(appSecret, at) // it fails only on a malformed secret
	return code
}

// rightPair is a form with the last two codes that the app has shown.
func rightPair(at time.Time) form {
	return form{"factor": "totp", "code": appCode(at.Add(-appStep)), "next_code": appCode(at)}
}

// wrongAppCode is one that the app shows at no time near this, so that no run gets in by luck.
func wrongAppCode(at time.Time) string {
	near := []string{appCode(at.Add(-appStep)), appCode(at), appCode(at.Add(appStep))}
	for n := 0; ; n++ {
		code := fmt.Sprintf("%06d", n)
		if !slices.Contains(near, code) {
			return code
		}
	}
}

// mistyped is a code with its first digit changed.
func mistyped(code string) string {
	if strings.HasPrefix(code, "0") {
		return "1" + code[1:]
	}
	return "0" + code[1:]
}
