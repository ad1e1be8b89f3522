package tests

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"holdfast/internal/rig"
)

// This file starts real proxies on loopback, from the snippets in docs/apps.md.

type realProxy struct {
	name     string
	language string // of its code blocks in the docs
	// configure writes the settings around the snippets, and returns the arguments.
	configure func(t *testing.T, dir, port string, snippets []string) []string
}

var realProxies = []realProxy{
	{"caddy", "caddyfile", configureCaddy},
	{"nginx", "nginx", configureNginx},
	{"traefik", "yaml", configureTraefik},
}

func configureCaddy(t *testing.T, dir, port string, snippets []string) []string {
	options := `{
	admin off
	local_certs
	skip_install_trust
	ocsp_stapling off
	auto_https disable_redirects
	default_bind 127.0.0.1
	https_port ` + port + `
	servers {
		protocols h1 h2
	}
}
`
	return []string{"run", "--config", saveProxyFile(t, dir, "Caddyfile", options+strings.Join(snippets, "\n"))}
}

func configureNginx(t *testing.T, dir, port string, snippets []string) []string {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	servers := strings.NewReplacer(
		"listen 443", "listen 127.0.0.1:"+port,
		"/etc/ssl/site.pem", saveProxyFile(t, dir, "site.pem", string(certPEM)),
		"/etc/ssl/site.key", saveProxyFile(t, dir, "site.key", string(keyPEM)),
	).Replace(strings.Join(snippets, "\n"))
	var temporary string
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temporary += fmt.Sprintf("%s_temp_path %s;\n", kind, kind)
	}
	// One process keeps the test's own user, but nginx looks up a name all the same.
	settings := "user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n" +
		"http {\naccess_log off;\n" + temporary + servers + "}\n"
	return []string{"-p", dir, "-e", "stderr", "-c", saveProxyFile(t, dir, "nginx.conf", settings)}
}

func configureTraefik(t *testing.T, dir, port string, snippets []string) []string {
	for i, snippet := range snippets {
		saveProxyFile(t, dir, fmt.Sprintf("site%d.yml", i), snippet)
	}
	return []string{"--configFile=" + saveProxyFile(t, t.TempDir(), "traefik.yml", fmt.Sprintf(`
global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints: {websecure: {address: "127.0.0.1:%s"}}
providers: {file: {directory: %q, watch: false}}
`, port, dir))}
}

func saveProxyFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// appDocBlocks returns the code blocks of docs/apps.md in one language.
func appDocBlocks(t testing.TB, language string) []string {
	t.Helper()
	return docBlocks(t, "apps.md", language)
}

func docBlocks(t testing.TB, name, language string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// proxied is Holdfast and two apps, all behind one proxy that serves https on a custom port.
type proxied struct {
	*server
	wiki, shop string
	hosts      map[string]string
	client     *http.Client // takes every request to the proxy
}

var anyCertificate = &tls.Config{InsecureSkipVerify: true} // the proxies make their own

// outsideProgram finds a program, and skips the test without it.
func outsideProgram(t *testing.T, name string) string {
	t.Helper()
	program, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH, and CI may not skip this test", name)
	} else if err != nil {
		t.Skipf("install %s to run this test, as .ci/run does", name)
	}
	return program
}

// keepRunning runs a program until the test ends, and shows what it said if the test fails.
func keepRunning(t *testing.T, command *exec.Cmd) {
	t.Helper()
	said := &output{}
	command.Stdout, command.Stderr = said, said
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill() // fails only if it has ended
		_ = command.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%s", command.Path, said)
		}
	})
}

func (p realProxy) start(t *testing.T) *proxied {
	t.Helper()
	return p.startWith(t, appSettingsInDocs(t))
}

func (p realProxy) startWith(t *testing.T, settings string) *proxied {
	t.Helper()
	app := httptest.NewServer(http.HandlerFunc(showRequest))
	t.Cleanup(app.Close)
	return p.startBefore(t, app.Listener.Addr().String(), settings)
}

// startBefore puts the proxy in front of the app at an address.
func (p realProxy) startBefore(t *testing.T, app, settings string) *proxied {
	t.Helper()
	program := outsideProgram(t, p.name)
	port, dir := freePort(t), t.TempDir()
	s := install(t, "BASE_URL=https://auth.example.com:"+port)
	s.Set("CONFIG=" + saveProxyFile(t, t.TempDir(), "holdfast.toml", settings))
	listening := strings.Replace(s.URL, "http://localhost", "127.0.0.1", 1)
	s.URL = "https://auth.example.com:" + port
	s.Start()

	blocks := appDocBlocks(t, p.language)
	addresses := strings.NewReplacer("127.0.0.1:8080", listening, "127.0.0.1:3000", app)
	wiki, holdfast := addresses.Replace(blocks[0]), addresses.Replace(blocks[1])
	shop := strings.NewReplacer("wiki.example.com", "shop.example.net", "wiki", "shop").Replace(wiki)

	// The shop comes first, which makes it nginx's default server.
	command := exec.Command(program, p.configure(t, dir, port, []string{shop, wiki, holdfast})...)
	command.Dir = dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	keepRunning(t, command)

	address := net.JoinHostPort("127.0.0.1", port)
	site := &proxied{
		server: s,
		wiki:   "https://wiki.example.com:" + port,
		shop:   "https://shop.example.net:" + port,
		hosts:  map[string]string{},
	}
	site.client = &http.Client{Transport: &http.Transport{
		TLSClientConfig: anyCertificate, DisableKeepAlives: true,
		DialContext: func(_ context.Context, network, _ string) (net.Conn, error) { return net.Dial(network, address) },
	}}
	for _, host := range []string{"auth.example.com", "wiki.example.com", "shop.example.net"} {
		site.hosts[host] = address
		rig.Eventually(t, p.name+" to serve "+host, func() bool {
			reply, err := site.client.Get("https://" + host + "/healthz")
			return err == nil && reply.Body.Close() == nil && reply.StatusCode != http.StatusNotFound
		})
	}
	return site
}

// appSettingsInDocs are the [[app]] blocks of the wiki and the shop.
func appSettingsInDocs(t testing.TB) (settings string) {
	for _, block := range appDocBlocks(t, "toml") {
		if strings.Contains(block, "[[app]]") && strings.Contains(block, "host =") {
			settings += block
		}
	}
	return settings
}

func (p *proxied) Visitor() *rig.Visitor {
	v := p.server.Visitor()
	v.Hosts = p.hosts
	v.Trust(&http.Client{Transport: &http.Transport{TLSClientConfig: anyCertificate}})
	return v
}
