package apps

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2030, 3, 4, 12, 0, 0, 0, time.UTC)

func listOf(t testing.TB, given ...App) *List {
	t.Helper()
	list, err := New(given, "auth.example.com")
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func shopList(t testing.TB) *List {
	return listOf(t, App{
		Host: "shop.example.net", Groups: []string{"customers", "staff"},
		Public: []string{"/assets/", "/caf%C3%A9 menu"}, Sensitive: []string{"/withdraw"},
		Rules: []Rule{
			{Paths: []string{"/admin", "/assets/Private"}, Groups: []string{"staff"}},
			{Paths: []string{"/admin/keys"}, Groups: []string{"keepers"}},
			{Paths: []string{"/payees"}, Sensitive: true, RecentSignIn: 5 * time.Minute},
		},
	})
}

func member(groups ...string) *Visitor { return &Visitor{Groups: groups, SignedIn: noon} }

func TestVerdicts(t *testing.T) {
	list, customer := shopList(t), member("customers")
	cooling := &Visitor{Groups: []string{"staff"}, CoolingUntil: noon.Add(time.Second)}
	for _, c := range []struct {
		who     *Visitor
		want    Verdict
		targets string
	}{
		{nil, Anonymous, `/assets /assets/ /assets/a.css?../../x /assets/a%20b /assets/100%25
			/assets/a..b /assets/x/private /caf%c3%a9%20menu/1`},
		{nil, SignIn, `/ /assetsx /assets.json /Assets/a /%61ssets/a //assets/a /assets%2fa /assets;/a
			/x/../assets/a /?/assets /assets/../x /assets/..;/x
			/assets/%2e%2E/x /assets/%252e%252e/x /assets/..%5cx /assets/.%09./x /assets/..%20/x
			/assets/%c0%ae%c0%ae/x /assets/%EF%BC%8E%EF%BC%8E/x
			/assets/%25u002e%25u002e/x /assets/%252525252525252e /assets/private /assets//PRIVATE/a
			/assets/./private /assets/;x%2Fy/private`},
		{member("others"), Anonymous, `/assets/a`},
		{member("others"), NotInGroup, `/ /withdraw`},
		{member("Customers"), NotInGroup, `/`},
		{customer, Allowed, `/ /assets/a /administer /x/admin /x/admin/ /?/admin /withdraw /payees /a//b /a/../b`},
		{customer, NotInGroup, `/admin /admin/ /admin?x /ADMIN/a /%61dmin /%2561dmin //admin /./admin /x/../admin
			/admin/../x /admin;v=1 /;x/admin /x/..;/admin
			/x\..\admin /x%2f..%2fadmin /admin%2fa /admin.json /admin. /admin%20 /%20admin /admin::$DATA
			/admin#x /admin%3fx /adm%C4%B1n /%EF%BD%81dmin
			/ad%09min //host/admin /a%0Ab /a%C0%AFb`},
		{member("staff"), Allowed, `/admin /assets/private`},
		{member("staff"), NotInGroup, `/admin/keys`},
		{member("customers", "keepers"), NotInGroup, `/admin/keys`},
		{member("staff", "keepers"), Allowed, `/admin/keys`},
		{cooling, Allowed, `/ /admin`},
		{cooling, CoolingOff, `/withdraw /Withdraw/all /payees`},
		{
			&Visitor{Groups: []string{"staff"}, SignedIn: noon.Add(-5 * time.Minute), CoolingUntil: noon}, Allowed,
			`/payees`,
		},
		{&Visitor{Groups: []string{"staff"}, SignedIn: noon.Add(-5*time.Minute - 1)}, SignInAgain, `/payees`},
	} {
		for target := range strings.FieldsSeq(c.targets) {
			at, err := list.Locate("https", "shop.example.net", target)
			if err != nil {
				t.Errorf("%s: %v", target, err)
			} else if got := at.Decide(c.who, noon); got != c.want {
				t.Errorf("%s for %+v: verdict %d, want %d", target, c.who, got, c.want)
			}
		}
	}
}

func TestARuleWinsOverAPublicRoot(t *testing.T) {
	rules := []Rule{{Paths: []string{"/edit"}, Groups: []string{"staff"}}}
	list := listOf(t, App{Host: "blog.example.com", Public: []string{"/"}, Rules: rules})
	verdicts := map[string]Verdict{"/": Anonymous, "/post": Anonymous, "/edit": SignIn, "/post/../EDIT": SignIn}
	for target, want := range verdicts {
		if at, _ := list.Locate("http", "blog.example.com", target); at.Decide(nil, noon) != want {
			t.Errorf("%s: want verdict %d", target, want)
		}
	}
}

func TestAddresses(t *testing.T) {
	list := listOf(t, App{Host: "wiki.example.com"}, App{Host: " HTTPS://Bücher.example:8443/ "}, App{Host: "[::1]"})
	for address, want := range map[string]string{
		"https://WIKI.example.com.:81/a?b=%zz":  "https://WIKI.example.com.:81/a?b=%zz",
		"wss://wiki.example.com/":               "https://wiki.example.com/",
		"https://xn--bcher-kva.example:9000/a":  "https://xn--bcher-kva.example:8443/a",
		"https://xn--bcher-kva.example/a":       "https://xn--bcher-kva.example:8443/a",
		"http://[0:0:0:0:0:0:0:1]:3000//a/../b": "http://[0:0:0:0:0:0:0:1]:3000//a/../b",
	} {
		if at, err := list.Parse(address); err != nil || at.URL() != want {
			t.Errorf("%s: got %+v, %v", address, at, err)
		}
	}
	for want, addresses := range map[error][]string{
		ErrUnlisted: {"https://example.com/", "https://a.wiki.example.com/", "https://auth.example.com/"},
		ErrMalformed: {
			"", "https://wiki.example.com", "ftp://wiki.example.com/", "https:///",
			"https://wiki.example.com../", "https://wiki.example.com:/",
			"https://wiki.example.com:65536/", "https://wiki.example.com:1:2/",
			"https://a@wiki.example.com/", "https://wi\u212ai.example.com/",
			"https://[::1%25eth0]/", "https://wiki.example.com/%", "https://wiki.example.com/%2",
			"https://wiki.example.com/%+1", "https://wiki.example.com/%00",
			"https://wiki.example.com/a b", "https://wiki.example.com/?a\r\nb",
		},
	} {
		for _, address := range addresses {
			if _, err := list.Parse(address); !errors.Is(err, want) {
				t.Errorf("%q: got %v, want %v", address, err, want)
			}
		}
	}
}

func TestMistakesNameTheirKey(t *testing.T) {
	const host = "shop.example.net"
	for want, given := range map[string][]App{
		"app.host is missing":            {{}},
		`app.host is "*.example.com"`:    {{Host: "*.example.com"}},
		`app.host is "example.com/wiki"`: {{Host: "example.com/wiki"}},
		"the host of base_url":           {{Host: "Auth.example.com:3000"}},
		"number 2: app.host":             {{Host: host}, {Host: host + ":81"}},
		`app.groups has ""`:              {{Host: host, Groups: []string{" "}}},
		`app.groups has "a, b"`:          {{Host: host, Groups: []string{"a, b"}}},
		`app.public has ""`:              {{Host: host, Public: []string{""}}},
		`app.public has "//"`:            {{Host: host, Public: []string{"//"}}},
		`app.public has "/a/.."`:         {{Host: host, Public: []string{"/a/.."}}},
		`app.sensitive has "/pay/*"`:     {{Host: host, Sensitive: []string{"/pay/*"}}},
		`app.sensitive has "/pay?all"`:   {{Host: host, Sensitive: []string{"/pay?all"}}},
		`app.public has "/pay/help", but`: {{
			Host: host, Public: []string{"/pay/help"}, Sensitive: []string{"/pay"},
		}},
		"app.rule.paths is missing": {{Host: host, Rules: []Rule{{Sensitive: true}}}},
		`app.rule.paths has "pay"`:  {{Host: host, Rules: []Rule{{Paths: []string{"pay"}, Sensitive: true}}}},
		"asks for nothing":          {{Host: host, Rules: []Rule{{Paths: []string{"/pay"}}}}},
		"app.rule.recent_sign_in is 1s, too ": {{
			Host: host, Rules: []Rule{{Paths: []string{"/pay"}, RecentSignIn: time.Second}},
		}},
	} {
		if _, err := New(given, "auth.example.com"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var pathParameters, doubledSlashes = regexp.MustCompile(`;[^/]*`), regexp.MustCompile(`//+`)

// habits are things that some backend does to a path.
var habits = []func(string) string{
	func(p string) string {
		if decoded, err := url.PathUnescape(p); err == nil {
			return decoded
		}
		return p
	},
	func(p string) string {
		if u, err := url.Parse(p); err == nil && u.Path != "" {
			return u.Path
		}
		return p
	},
	func(p string) string { return new(url.URL).ResolveReference(&url.URL{Path: p}).Path },
	func(p string) string { return pathParameters.ReplaceAllString(p, "") },
	func(p string) string { return doubledSlashes.ReplaceAllString(p, "/") },
	func(p string) string { return strings.ReplaceAll(p, `\`, "/") },
	strings.NewReplacer("\t", "", "\n", "").Replace,
	strings.TrimSpace,
	strings.ToLower,
	path.Clean,
}

// FuzzNoReadingIsLooser lets the fuzzer build the backend too, from habits in any order.
func FuzzNoReadingIsLooser(f *testing.F) {
	seeds := []string{
		"/assets/a", "/assets/%2e%2e/admin", `/x;y\..//ADMIN`, "/assets/..;/x", "//x/%2561dmin#",
		"/assets/./private",
	}
	for _, target := range seeds {
		f.Add(target, []byte{0, 5, 3, 9, 8, 1})
	}
	list := shopList(f)
	f.Fuzz(func(t *testing.T, target string, backend []byte) {
		at, err := list.Locate("https", "shop.example.net", target)
		if err != nil {
			return
		}
		public := at.Decide(nil, noon).Passes()
		forCustomers := at.Decide(member("customers"), noon).Passes()
		p := at.Path()
		under := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(p)+"/", prefix+"/") }
		for _, habit := range backend {
			p = habits[int(habit)%len(habits)](p)
			if (public || forCustomers) && (under("/admin") || under("/assets/private")) {
				t.Fatalf("%q passes, and can be read as %q", target, p)
			}
			if public && !under("/assets") && !strings.HasPrefix(p, "/caf") {
				t.Fatalf("%q is public, and can be read as %q", target, p)
			}
		}
	})
}

// FuzzRedirectsStayOnListedHosts compares Parse with the standard library's parser.
func FuzzRedirectsStayOnListedHosts(f *testing.F) {
	f.Add("https://SHOP.example.net.:8443//a?b")
	f.Add("https://shop.example.net:1@example.org/")
	list := shopList(f)
	f.Fuzz(func(t *testing.T, address string) {
		at, err := list.Parse(address)
		if err != nil {
			return
		}
		u, err := url.Parse(at.Origin())
		if err != nil || u.User != nil || u.Path != "" || at.Target[0] != '/' ||
			strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") != "shop.example.net" {
			t.Fatalf("%q leads to %q (%v)", address, at.URL(), err)
		}
	})
}
