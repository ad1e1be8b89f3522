package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/limits"
)

// check reports what is wrong with the settings, and fills in those that follow from others.
func (s *settings) check() error {
	return errors.Join(
		s.checkAddress(), // first, since it sets s.base
		s.checkServers(),
		s.checkChannels(),
		s.checkMonitoring(),
		s.checkApps(),
		checkLink("support_url", s.SupportURL, "mailto", "tel"),
		checkLink("terms_url", s.TermsURL),
		checkLink("privacy_url", s.PrivacyURL),
		s.Limits.Check(),
		s.Retention.Check(),
	)
}

func (s *settings) checkApps() (err error) {
	var ownHost string
	if s.base != nil {
		ownHost = s.base.Hostname()
	}
	s.apps, err = apps.New(s.Apps, ownHost)
	return err
}

// checkAddress checks where the server listens and where people find it, and sets s.base.
func (s *settings) checkAddress() error {
	usual := "127.0.0.1:8080"
	if s.TLSACME {
		usual = ":443"
	}
	s.Listen = cmp.Or(s.Listen, usual)
	host, port, err := net.SplitHostPort(s.Listen)
	if err != nil || !isPort(port) {
		return fmt.Errorf("listen is %q: write an address and a port, such as 127.0.0.1:8080", s.Listen)
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return errors.New("tls_cert and tls_key go together: set both, or neither")
	}
	scheme := "http"
	if s.TLSCert != "" {
		scheme = "https"
	}
	address := cmp.Or(s.BaseURL, scheme+"://localhost:"+port)
	s.base, err = parseOrigin(address)
	if err != nil {
		return fmt.Errorf("base_url is %q: write a scheme and a host with no path, such as https://auth.example.com",
			address)
	}
	if err := s.checkACME(); err != nil {
		return err
	}
	return s.checkTransport(host)
}

func isPort(text string) bool {
	number, _ := strconv.Atoi(text)
	return number >= 1 && number <= math.MaxUint16
}

// checkTransport refuses a set-up in which secrets would cross a network unencrypted,
// or every visitor would be counted as one proxy.
func (s *settings) checkTransport(listenHost string) error {
	plain := s.base.Scheme == "http"
	servesTLS := s.servesTLS()
	behindProxy := len(s.TrustedProxies) > 0
	trustsEveryone := slices.ContainsFunc(s.TrustedProxies, func(n network) bool { return n.Bits() == 0 })
	switch {
	case plain && !apps.IsLoopback(s.base.Hostname()):
		return errors.New("base_url uses plain http off loopback: " +
			"use https, with tls_acme, with tls_cert and tls_key or behind a proxy listed in trusted_proxies")
	case plain && !apps.IsLoopback(listenHost) && !s.ignoresListen:
		return fmt.Errorf("listen is %q, which would serve plain http off loopback: "+
			"listen on 127.0.0.1, or set an https base_url", s.Listen)
	case plain && servesTLS:
		return errors.New("tls_cert is set, but base_url is http: change it to https")
	case !plain && !servesTLS && !behindProxy:
		return errors.New("base_url is https, but nothing serves https: " +
			"set tls_acme, or set tls_cert and tls_key, or list the proxy in trusted_proxies")
	case trustsEveryone:
		return errors.New("trusted_proxies lists every address, so visitors could choose their own: " +
			"list only your proxies")
	}
	return nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// parseOrigin spells an origin as browsers do.
func parseOrigin(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(address), "/"))
	if err != nil {
		return nil, err
	}
	defaultPort, isWeb := defaultPorts[u.Scheme]
	hasMoreThanHost := u.Path != "" || u.RawQuery != "" || u.Fragment != "" || u.User != nil
	if !isWeb || u.Hostname() == "" || hasMoreThanHost {
		return nil, errors.New("not an origin")
	}
	name, err := idna.Punycode.ToASCII(strings.ToLower(u.Hostname()))
	host := net.JoinHostPort(name, cmp.Or(u.Port(), defaultPort))
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(host, ":"+defaultPort)}, err
}

// checkChannels reports the first fault in the settings that texts and mail depend on.
func (s *settings) checkChannels() error {
	s.normaliseCountries()
	if err := s.checkSMS(); err != nil {
		return err
	}
	if err := s.SMS.Fallback.check(); err != nil {
		return err
	}
	if err := s.checkSignIn(); err != nil {
		return err
	}
	return s.checkName()
}

// normaliseCountries writes country codes in capitals, and lets sms.countries default to default_region.
func (s *settings) normaliseCountries() {
	s.DefaultRegion = strings.ToUpper(strings.TrimSpace(s.DefaultRegion))
	if len(s.SMS.Countries) == 0 && s.DefaultRegion != "" {
		s.SMS.Countries = []string{s.DefaultRegion}
	}
	for i, country := range s.SMS.Countries {
		s.SMS.Countries[i] = strings.ToUpper(strings.TrimSpace(country))
	}
}

func (s *settings) checkSMS() error {
	hasGateway := s.SMS.Gateway != ""
	needsGateway := s.SMS.URL != "" || s.SMS.Fallback.Gateway != ""
	switch {
	case s.DefaultRegion != "" && !limits.IsRegion(s.DefaultRegion):
		return fmt.Errorf("default_region is %q: write a two-letter country code, such as IN, US or GB",
			s.DefaultRegion)
	case slices.ContainsFunc(s.SMS.Countries, func(c string) bool { return !limits.IsRegion(c) }):
		return fmt.Errorf("sms.countries is %q: write two-letter country codes, such as IN, US or GB", s.SMS.Countries)
	case hasGateway && s.DefaultRegion == "":
		return errors.New("sms.gateway needs default_region, which also limits where texts go: " +
			"set it to your country, such as IN")
	case needsGateway && !hasGateway:
		return errors.New("[sms] has no gateway: set sms.gateway to twilio, msg91, webhook or http")
	case s.SMS.DailyLimit < 1:
		return errors.New("sms.daily_limit must be at least 1; to send no texts, leave sms.gateway unset")
	}
	return nil
}

// check also settles what the gateway carries.
func (f *fallbackSettings) check() error {
	f.Name = strings.TrimSpace(f.Name)
	f.CodesOnly = f.Name != ""
	switch {
	case f.Name != "" && f.Gateway == "":
		return errors.New("[sms.fallback] has a name but no gateway: set sms.fallback.gateway")
	case utf8.RuneCountInString(f.Name) > 30 || strings.ContainsFunc(f.Name, unicode.IsControl):
		return errors.New("sms.fallback.name goes on a button: write one line of 30 characters or fewer")
	}
	return nil
}

// checkSignIn refuses a way to sign in or up whose messages could not be sent.
func (s *settings) checkSignIn() error {
	canText := s.SMS.Gateway != "" || s.local()
	canMail := s.Email.URL != "" || s.local()
	switch {
	case s.SignIn != auth.PasswordMode && s.SignIn != auth.CodeMode:
		return fmt.Errorf(`sign_in is %q: write "password" or "code"`, s.SignIn)
	case s.SignIn == auth.CodeMode && !canText:
		return errors.New(`sign_in = "code" proves phone numbers by text: set sms.gateway`)
	case s.SignUp && !canText && !canMail:
		return errors.New("sign_up has to prove a contact: set email.url or sms.gateway")
	case s.SignUp && len(s.SignUpDomains) > 0 && !canMail:
		return errors.New("sign_up_domains has to prove an email address: set email.url")
	}
	return nil
}

func (s *settings) checkName() error {
	switch {
	case strings.TrimSpace(s.Name) == "":
		return errors.New("name is empty: write what people should call this service")
	case utf8.RuneCountInString(s.Name) > 60 || strings.ContainsFunc(s.Name, unicode.IsControl):
		return errors.New("name goes into every text and mail subject: write one line of 60 characters or fewer")
	}
	return nil
}
