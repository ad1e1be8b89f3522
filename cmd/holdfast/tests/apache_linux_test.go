package tests

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// apacheModules is where Debian puts them.
const apacheModules = "/usr/lib/apache2/modules"

func TestApacheSignsInAndIsToldOfALogout(t *testing.T) {
	t.Parallel()
	program := outsideProgram(t, "apache2")
	if _, err := os.Stat(apacheModules + "/mod_auth_openidc.so"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("install libapache2-mod-auth-openidc to run this test, as .ci/run does")
	}
	s, dir, address := install(t), t.TempDir(), "127.0.0.1:"+freePort(t)
	front := "http://" + address
	here := strings.NewReplacer(
		"https://auth.example.com", s.URL, "https://files.example.com", front,
		"/etc/secrets/files", saveProxyFile(t, dir, "secret", wikiSecret), "SECRET", wikiSecret,
	)
	s.Set("CONFIG=" + saveProxyFile(t, dir, "holdfast.toml", here.Replace(docBlocks(t, "recipes.md", "toml")[2])))
	s.Clock.Set(time.Now()) // the other program has only the real one
	s.Start()
	s.AddOwner()

	var settings strings.Builder
	for _, name := range []string{"mpm_event", "authn_core", "authz_core", "authz_user", "auth_openidc"} {
		fmt.Fprintf(&settings, "LoadModule %[1]s_module %[2]s/mod_%[1]s.so\n", name, apacheModules)
	}
	// The root has no such folder, so whoever is let in gets this page.
	fmt.Fprintf(&settings, "ErrorDocument 404 \"You are inside\"\nDocumentRoot %s\n", apacheModules)
	fmt.Fprintf(&settings, "ServerName 127.0.0.1\nListen %s\nUser #%d\nGroup #%[2]d\n", address, nobody)
	settings.WriteString("PidFile pid\nErrorLog \"|/bin/cat\"\n")
	settings.WriteString(here.Replace(docBlocks(t, "recipes.md", "apache")[0]))
	file := saveProxyFile(t, dir, "apache.conf", settings.String())
	keepRunning(t, exec.Command(program, "-X", "-d", dir, "-f", file))
	awaitServer(t, front)

	v := s.Visitor()
	v.Get(front+"/private/").
		Press("Continue", "identifier", "owner", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP))
	v.NoRedirects = true
	v.Get(front + "/private/").WantText("You are inside")
	s.Run("user", "disable", "owner", "--reason", "left")
	rig.Eventually(t, "Apache to ask for a sign-in", func() bool {
		return v.Get(front+"/private/").Status == http.StatusFound
	})
}
