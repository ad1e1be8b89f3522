package config_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/config"
)

type mode string

type gateway struct {
	URL     string            `toml:"url"`
	Secret  string            `toml:"secret" secret:"true" doc:"The token."`
	Headers map[string]string `toml:"headers" secret:"true"`
}

type rule struct {
	Path  string `toml:"path" default:"/"`
	Allow bool   `toml:"allow" default:"true"`
}

type app struct {
	Host   string   `toml:"host"`
	Groups []string `toml:"groups" default:"staff"`
	Secret string   `toml:"secret" secret:"true"`
	Rules  []rule   `toml:"rule"`
}

type settings struct {
	Listen  string          `toml:"listen" default:"127.0.0.1:8080" doc:"Where to listen."`
	SignIn  mode            `toml:"sign_in" default:"password"`
	SignUp  bool            `toml:"sign_up"`
	Share   float64         `toml:"share" default:"0.6"`
	Idle    time.Duration   `toml:"idle" default:"2h"`
	Waits   []time.Duration `toml:"waits" default:"30s, 1m"`
	Proxies []netip.Prefix  `toml:"proxies"`
	Peer    netip.Addr      `toml:"peer" secret:"true"`
	SMS     struct {
		gateway
		DailyLimit int     `toml:"daily_limit" default:"500"`
		Fallback   gateway `toml:"fallback"`
	} `toml:"sms"`
	Apps  []app  `toml:"app"`
	Clock func() `toml:"-"`
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "holdfast.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEnvironmentOverridesFileOverridesDefaults(t *testing.T) {
	secret := write(t, "from-a-file\r\n")
	file := "\ufeff" + strings.ReplaceAll(`
sign_in = "code"
idle = "1d12h"
share = 1
[sms]
daily_limit = 7
secret = "overridden"
headers = {X-Key = "a.b"}
[sms.fallback]
secret_file = '`+secret+`'
[[app]]
host = "wiki.example.com"
secret_file = '`+secret+`'
[[app.rule]]
allow = false
[[app]]
groups = []
`, "\n", "\r\n")
	var got settings
	err := config.Load(&got, write(t, file), []string{
		"PATH=/bin", "HOLDFAST_CONFIG=x", "HOLDFAST_LISTEN=", "HOLDFAST_SIGN_UP=TRUE", "HOLDFAST_SMS_DAILY_LIMIT=9",
		"HOLDFAST_SMS_SECRET_FILE=" + secret, "HOLDFAST_PROXIES=10.0.0.0/8, ::1/128,",
		`HOLDFAST_SMS_FALLBACK_HEADERS={A = "b"}`,
		"HOLDFAST_SERVICE_HOST=10.0.0.1", "HOLDFAST_PORT=tcp://10.0.0.1:80", "HOLDFAST_DB_PORT_5432_TCP_ADDR=10.0.0.2",
	})
	if err != nil {
		t.Fatal(err)
	}
	want := settings{
		Listen: "127.0.0.1:8080", SignIn: "code", SignUp: true, Share: 1, Idle: 36 * time.Hour,
		Waits:   []time.Duration{30 * time.Second, time.Minute},
		Proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		Apps: []app{
			{Host: "wiki.example.com", Groups: []string{"staff"}, Secret: "from-a-file", Rules: []rule{{Path: "/"}}},
			{Groups: []string{}},
		},
	}
	want.SMS.gateway = gateway{Secret: "from-a-file", Headers: map[string]string{"X-Key": "a.b"}}
	want.SMS.DailyLimit = 9
	want.SMS.Fallback = gateway{Secret: "from-a-file", Headers: map[string]string{"A": "b"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestInlineArraysInTheEnvironment(t *testing.T) {
	var got settings
	environ := []string{`HOLDFAST_APP=[{host = "a", rule = [{path = "/x"}]}]`, `HOLDFAST_WAITS=["7d"]`}
	if err := config.Load(&got, "", environ); err != nil {
		t.Fatal(err)
	}
	want := []app{{Host: "a", Groups: []string{"staff"}, Rules: []rule{{Path: "/x", Allow: true}}}}
	if !reflect.DeepEqual(got.Apps, want) || !slices.Equal(got.Waits, []time.Duration{168 * time.Hour}) {
		t.Errorf("got %+v and %v", got.Apps, got.Waits)
	}
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	for _, c := range []struct{ file, env, want string }{
		{
			file: "[sms]\nsecert = 'hunter2'",
			want: "holdfast.toml: unknown setting sms.secert; the nearest is sms.secret",
		},
		{file: "[sms]\nlisten = ':80'", want: "unknown setting sms.listen; the nearest is listen"},
		{file: "listen_file = 'x'", want: "unknown setting listen_file"},
		{file: "[[app]]\n[[app]]\nhots = 'x'", want: "app (item 2): unknown setting app.hots; the nearest is app.host"},
		{file: "[app]\nhost = 'x'", want: "[[app]]"},
		{file: "idle = 15", want: "idle must be a length of time"},
		{file: "idle = '-1h'", want: "idle must be a length of time"},
		{file: "idle = '999999d'", want: "idle must be a length of time"},
		{file: "share = nan", want: "share must be a number"},
		{file: "listen = +12025550119", want: "listen must be text"},
		{file: "waits = 3", want: "waits must be a list"},
		{file: "proxies = ['10.0.0.0/8', 'lan']", want: "proxies (item 2): "},
		{file: "peer = 'hunter2'", want: "peer is not valid"},
		{file: "[sms]\nsecret = hunter2", want: "line 2, column 10: not valid TOML"},
		{file: "idle = '1h'\nidle = '2h'", want: "each key and [section] once"},
		{file: "[sms]\nsecret = 'hunter2'\nsecret_file = 'x'", want: "sms.secret and sms.secret_file are both set"},
		{env: "HOLDFAST_SMS_SECRET_FILE=hunter2", want: "HOLDFAST_SMS_SECRET_FILE: cannot read the file"},
		{env: "HOLDFAST_SMS_SECRET_FILE=" + write(t, "\n"), want: "is empty"},
		{env: "HOLDFAST_SMS_HEADERS=Key: hunter2", want: "HOLDFAST_SMS_HEADERS must be a table"},
		{env: "HOLDFAST_APP=[{secret = hunter2}]", want: "HOLDFAST_APP must be a list of tables"},
		{
			env:  "HOLDFAST_SIGNUP=true",
			want: "environment: unknown setting HOLDFAST_SIGNUP; the nearest is HOLDFAST_SIGN_UP",
		},
		{env: "HOLDFAST_PORT=80", want: "unknown setting HOLDFAST_PORT"},
		{env: "HOLDFAST_SIGN_UP=maybe", want: "HOLDFAST_SIGN_UP must be true or false"},
		{env: "HOLDFAST_SMS_DAILY_LIMIT=1,000", want: "must be a whole number"},
	} {
		err := config.Load(new(settings), write(t, c.file), []string{c.env})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q %q: got %v, want %q", c.file, c.env, err, c.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	got := config.Describe(settings{})
	for _, want := range []config.Setting{
		{Key: "listen", Env: "HOLDFAST_LISTEN", Type: "text", Default: "127.0.0.1:8080", Doc: "Where to listen."},
		{Key: "waits", Env: "HOLDFAST_WAITS", Type: "list of duration", Default: "30s, 1m"},
		{Key: "sms.secret", Env: "HOLDFAST_SMS_SECRET", Type: "text", Doc: "The token.", Secret: true},
		{Key: "app", Env: "HOLDFAST_APP", Type: "list of table"},
		{Key: "app.rule.allow", Type: "boolean", Default: "true"},
	} {
		if !slices.Contains(got, want) {
			t.Errorf("missing %+v in %+v", want, got)
		}
	}
}

func FuzzEnvironment(f *testing.F) {
	for _, seed := range []string{"7d1h", `[{host = "a", rule = [{}]}]`, `{a = "b"}`, "1s,2s", "[[]]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range []string{"HOLDFAST_IDLE", "HOLDFAST_WAITS", "HOLDFAST_SMS_HEADERS", "HOLDFAST_PROXIES"} {
			var got settings
			err := config.Load(&got, "", []string{name + "=" + value})
			if err != nil && !strings.Contains(err.Error(), name) || err == nil && got.Idle < 0 {
				t.Errorf("%s=%q: idle %v, error %v", name, value, got.Idle, err)
			}
		}
	})
}
