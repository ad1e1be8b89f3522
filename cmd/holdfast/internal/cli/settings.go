package cli

import (
	"errors"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/internal/config"
	"holdfast/internal/send"
	"holdfast/limits"
)

// settings is everything that an operator can set, in a file or the environment.
type settings struct {
	Listen         string    `toml:"listen" doc:"The address and port to listen on. Unless set, 127.0.0.1:8080, or :443 with tls_acme."`
	BaseURL        string    `toml:"base_url" doc:"The address that people use, such as https://auth.example.com. Unless set, localhost on the listening port."`
	TLSCert        string    `toml:"tls_cert" doc:"A PEM certificate chain, to serve https without a proxy."`
	TLSKey         string    `toml:"tls_key" doc:"The certificate's private key file."`
	TLSACME        bool      `toml:"tls_acme" default:"false" doc:"Whether to get and renew a certificate for base_url, which accepts the authority's terms."`
	ACMEDirectory  string    `toml:"tls_acme_directory" default:"https://acme-v02.api.letsencrypt.org/directory" doc:"The certificate authority that tls_acme asks."`
	ACMEEmail      string    `toml:"tls_acme_email" doc:"A contact address to give that authority."`
	ACMEHTTP       string    `toml:"tls_acme_http" default:":80" doc:"Where tls_acme serves plain http, to answer the authority and redirect visitors; or off."`
	TrustedProxies []network `toml:"trusted_proxies" doc:"The addresses or networks whose X-Forwarded-For is believed."`

	DataDir     string `toml:"data_dir" default:"data" doc:"The folder for the SQLite database and the secret key."`
	DatabaseURL string `toml:"database_url" secret:"true" doc:"A PostgreSQL address, in place of SQLite."`
	RedisURL    string `toml:"redis_url" secret:"true" doc:"A Redis or Valkey address, where instances share delays and counts per IP address."`
	SecretKey   string `toml:"secret_key" secret:"true" doc:"The key that protects stored secrets. With SQLite, unless set, it is made and kept in data_dir. Every instance needs the same one."`

	DatabaseConnections int `toml:"database_connections" default:"18" doc:"The most connections that an instance opens to PostgreSQL. About three quarters of them can write at once."`

	SignIn        auth.Mode `toml:"sign_in" default:"password" doc:"How people sign in: password (then a factor), or code (a phone number, then a factor)."`
	SignUp        bool      `toml:"sign_up" default:"false" doc:"Whether anyone may create an account."`
	SignUpDomains []string  `toml:"sign_up_domains" doc:"If any are listed, sign-up needs an email address at one of these domains."`
	ProofOfWork   bool      `toml:"proof_of_work" default:"true" doc:"Whether strangers' forms carry a proof of work."`
	DefaultRegion string    `toml:"default_region" doc:"The country of numbers typed without a +, such as IN. An SMS gateway requires it."`

	Name        string     `toml:"name" default:"Holdfast" doc:"The name that pages and messages use."`
	Logo        string     `toml:"logo" doc:"An SVG, PNG, JPEG or WebP file to show beside the name."`
	Accent      string     `toml:"accent" doc:"The accent colour, such as #0b6b63."`
	SupportURL  string     `toml:"support_url" doc:"Where people get help, linked from every page: an https, mailto: or tel: address."`
	TermsURL    string     `toml:"terms_url" doc:"The address of your terms of use, linked from every page."`
	PrivacyURL  string     `toml:"privacy_url" doc:"The address of your privacy notice, linked from every page."`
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

	base          *url.URL
	databaseFile  string // unless empty, the SQLite file to open in place of the usual one
	ignoresListen bool   // so the image's 0.0.0.0 stops no command that opens no port
	scratch       bool   // the installation is thrown away afterwards
	apps          *apps.List
}

type smsSettings struct {
	send.SMSSettings
	DailyLimit int              `toml:"daily_limit" default:"500" doc:"The most texts in any 24 hours, notices and retries included."`
	Countries  []string         `toml:"countries" doc:"The countries that texts may go to. Unless set, default_region alone."`
	Fallback   fallbackSettings `toml:"fallback"`
}

type fallbackSettings struct {
	send.SMSSettings
	Name string `toml:"name" doc:"What pages call this gateway, such as WhatsApp or phone call. With a name it carries only codes, and people can ask for theirs by it."`
}

// network is a range of addresses, or one address.
type network struct{ netip.Prefix }

func (n *network) UnmarshalText(text []byte) (err error) {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return nil
	}
	n.Prefix, err = netip.ParsePrefix(string(text))
	if err != nil {
		return errors.New("write an address or a network, such as 127.0.0.1 or 10.0.0.0/24")
	}
	return nil
}

// settings loads and checks the settings.
func (w *World) settings() (*settings, error) {
	s := &settings{ignoresListen: w.ignoresListen}
	if err := config.Load(s, w.settingsFile(), w.Environ); err != nil {
		return nil, err
	}
	return s, s.check()
}

// settingsFile is the path that --config gives or, without that, the one in the environment.
func (w *World) settingsFile() string {
	if w.configPath != "" {
		return w.configPath
	}
	var path string
	for _, variable := range w.Environ {
		if value, ok := strings.CutPrefix(variable, config.PathVariable+"="); ok {
			path = value
		}
	}
	return path
}

func (s *settings) servesTLS() bool { return s.TLSCert != "" || s.TLSACME }

// local reports whether only this machine can use the server. Messages with no
// gateway then go to the terminal.
func (s *settings) local() bool { return s.base != nil && apps.IsLoopback(s.base.Hostname()) }
