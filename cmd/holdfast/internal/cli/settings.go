package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/internal/config"
	"holdfast/internal/send"
	"holdfast/limits"
)

// settings is everything that an operator can set, in a file or the environment.
type settings struct {
	Listen         string    `toml:"listen" default:"127.0.0.1:8080" doc:"The address and port to listen on."`
	BaseURL        string    `toml:"base_url" doc:"The address that people use, such as https://auth.example.com. Unless set, localhost on the listening port."`
	TLSCert        string    `toml:"tls_cert" doc:"A PEM certificate chain, to serve https without a proxy."`
	TLSKey         string    `toml:"tls_key" doc:"The certificate's private key file."`
	TrustedProxies []network `toml:"trusted_proxies" doc:"The addresses or networks whose X-Forwarded-For is believed."`

	DataDir     string `toml:"data_dir" default:"data" doc:"The folder for the SQLite database and the secret key."`
	DatabaseURL string `toml:"database_url" secret:"true" doc:"A PostgreSQL address, in place of SQLite."`
	RedisURL    string `toml:"redis_url" secret:"true" doc:"A Redis or Valkey address, where several instances share their transient counts."`
	SecretKey   string `toml:"secret_key" secret:"true" doc:"The key that protects stored secrets. With SQLite, unless set, it is made and kept in data_dir. Every instance needs the same one."`

	SignIn        auth.Mode `toml:"sign_in" default:"password" doc:"The first step: password, or code for a phone number."`
	SignUp        bool      `toml:"sign_up" default:"false" doc:"Whether anyone may create an account."`
	SignUpDomains []string  `toml:"sign_up_domains" doc:"If any are listed, sign-up needs an email address at one of these domains."`
	ProofOfWork   bool      `toml:"proof_of_work" default:"true" doc:"Whether strangers' forms carry a proof of work."`
	DefaultRegion string    `toml:"default_region" doc:"The country of numbers typed without a +, such as IN. An SMS gateway requires it."`

	Name        string     `toml:"name" default:"Holdfast" doc:"The name that pages and messages use."`
	Logo        string     `toml:"logo" doc:"An SVG, PNG, JPEG or WebP file to show beside the name."`
	Accent      string     `toml:"accent" doc:"The accent colour, such as #0b6b63."`
	MessagesDir string     `toml:"messages_dir" doc:"A folder of catalogues that reword messages or add languages."`
	LogLevel    slog.Level `toml:"log_level" default:"info" doc:"The least serious lines to log: debug, info, warn or error."`
	LogFormat   string     `toml:"log_format" default:"text" doc:"How log lines are written: text or json."`

	SMS       smsSettings        `toml:"sms"`
	Email     send.EmailSettings `toml:"email"`
	Limits    limits.Policy      `toml:"limits"`
	Retention auth.Retention     `toml:"retention"`
	Metrics   metricsSettings    `toml:"metrics"`
	Webhook   webhookSettings    `toml:"webhook"`
	Apps      []apps.App         `toml:"app" doc:"The apps to protect, one [[app]] block each."`

	base    *url.URL
	scratch bool // the installation is thrown away afterwards
	apps    *apps.List
}

type smsSettings struct {
	send.SMSSettings
	DailyLimit int              `toml:"daily_limit" default:"500" doc:"The most texts in any 24 hours, notices and retries included."`
	Countries  []string         `toml:"countries" doc:"The countries that texts may go to. Unless set, default_region alone."`
	Fallback   send.SMSSettings `toml:"fallback"`
}

// network is a range of addresses, or one address.
type network struct{ netip.Prefix }

func (n *network) UnmarshalText(text []byte) (err error) {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return nil
	}
	if n.Prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return errors.New("write an address or a network, such as 127.0.0.1 or 10.0.0.0/24")
	}
	return nil
}

// settings loads and checks the settings.
func (w *World) settings() (*settings, error) {
	path := w.configPath
	for _, variable := range w.Environ {
		if value, ok := strings.CutPrefix(variable, config.PathVariable+"="); ok && w.configPath == "" {
			path = value
		}
	}
	s := &settings{}
	if err := config.Load(s, path, w.Environ); err != nil {
		return nil, err
	}
	return s, errors.Join(s.checkAddress(), s.checkServers(), s.checkChannels(), s.checkMonitoring(), s.checkApps(), s.Limits.Check(), s.Retention.Check())
}

func (s *settings) checkApps() (err error) {
	var ownHost string
	if s.base != nil {
		ownHost = s.base.Hostname()
	}
	s.apps, err = apps.New(s.Apps, ownHost)
	return err
}

// checkAddress refuses a set-up in which secrets would cross a network unencrypted,
// or every visitor would be counted as one proxy.
func (s *settings) checkAddress() error {
	host, port, err := net.SplitHostPort(s.Listen)
	if number, _ := strconv.Atoi(port); err != nil || number < 1 || number > math.MaxUint16 {
		return fmt.Errorf("listen is %q: write an address and a port, such as 127.0.0.1:8080", s.Listen)
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return errors.New("tls_cert and tls_key go together: set both, or neither")
	}
	address := s.BaseURL
	if address == "" {
		if address = "http://localhost:" + port; s.TLSCert != "" {
			address = "https://localhost:" + port
		}
	}
	if s.base, err = parseOrigin(address); err != nil {
		return fmt.Errorf("base_url is %q: write a scheme and a host with no path, such as https://auth.example.com", address)
	}
	switch plain := s.base.Scheme == "http"; {
	case plain && !apps.IsLoopback(s.base.Hostname()):
		return errors.New("base_url uses plain http off loopback: use https, with tls_cert and tls_key or behind a proxy listed in trusted_proxies")
	case plain && !apps.IsLoopback(host):
		return fmt.Errorf("listen is %q, which would serve plain http off loopback: listen on 127.0.0.1, or set an https base_url", s.Listen)
	case plain && s.TLSCert != "":
		return errors.New("tls_cert is set, but base_url is http: change it to https")
	case !plain && s.TLSCert == "" && len(s.TrustedProxies) == 0:
		return errors.New("base_url is https, but nothing serves https: set tls_cert and tls_key, or list the proxy in trusted_proxies")
	case slices.ContainsFunc(s.TrustedProxies, func(n network) bool { return n.Bits() == 0 }):
		return errors.New("trusted_proxies lists every address, so visitors could choose their own: list only your proxies")
	}
	return nil
}

// parseOrigin spells an origin as browsers do.
func parseOrigin(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(address), "/"))
	if err != nil {
		return nil, err
	}
	defaultPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if defaultPort == "" || u.Hostname() == "" || u.Path != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil {
		return nil, errors.New("not an origin")
	}
	name, err := idna.Punycode.ToASCII(strings.ToLower(u.Hostname()))
	host := net.JoinHostPort(name, cmp.Or(u.Port(), defaultPort))
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(host, ":"+defaultPort)}, err
}

// local reports whether only this machine can use the server. Messages with no
// gateway then go to the terminal.
func (s *settings) local() bool { return s.base != nil && apps.IsLoopback(s.base.Hostname()) }

func (s *settings) checkChannels() error {
	s.DefaultRegion = strings.ToUpper(strings.TrimSpace(s.DefaultRegion))
	if len(s.SMS.Countries) == 0 && s.DefaultRegion != "" {
		s.SMS.Countries = []string{s.DefaultRegion}
	}
	for i, country := range s.SMS.Countries {
		s.SMS.Countries[i] = strings.ToUpper(strings.TrimSpace(country))
	}
	texts, mail := s.SMS.Gateway != "" || s.local(), s.Email.URL != "" || s.local()
	switch {
	case s.DefaultRegion != "" && !limits.IsRegion(s.DefaultRegion):
		return fmt.Errorf("default_region is %q: write a two-letter country code, such as IN, US or GB", s.DefaultRegion)
	case slices.ContainsFunc(s.SMS.Countries, func(c string) bool { return !limits.IsRegion(c) }):
		return fmt.Errorf("sms.countries is %q: write two-letter country codes, such as IN, US or GB", s.SMS.Countries)
	case s.SMS.Gateway != "" && s.DefaultRegion == "":
		return errors.New("sms.gateway needs default_region, which also limits where texts go: set it to your country, such as IN")
	case s.SMS.Gateway == "" && (s.SMS.URL != "" || s.SMS.Fallback.Gateway != ""):
		return errors.New("[sms] has no gateway: set sms.gateway to twilio, msg91, webhook or http")
	case s.SMS.DailyLimit < 1:
		return errors.New("sms.daily_limit must be at least 1; to send no texts, leave sms.gateway unset")
	case s.SignIn != auth.PasswordMode && s.SignIn != auth.CodeMode:
		return fmt.Errorf(`sign_in is %q: write "password" or "code"`, s.SignIn)
	case s.SignIn == auth.CodeMode && !texts:
		return errors.New(`sign_in = "code" proves phone numbers by text: set sms.gateway`)
	case s.SignUp && !texts && !mail:
		return errors.New("sign_up has to prove a contact: set email.url or sms.gateway")
	case s.SignUp && len(s.SignUpDomains) > 0 && !mail:
		return errors.New("sign_up_domains has to prove an email address: set email.url")
	case strings.TrimSpace(s.Name) == "":
		return errors.New("name is empty: write what people should call this service")
	case utf8.RuneCountInString(s.Name) > 60 || strings.ContainsFunc(s.Name, unicode.IsControl):
		return errors.New("name goes into every text and mail subject: write one line of 60 characters or fewer")
	}
	return nil
}
