package tests

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// This file runs the real Gitea with the settings in docs/recipes.md.

type gitea struct {
	t            *testing.T
	dir, address string
}

const nobody = 65534

// installGitea makes a folder that Gitea can run in. Gitea will not run as root, so under root it
// runs as nobody, from a copy that nobody can reach wherever it was installed.
func installGitea(t *testing.T) *gitea {
	t.Helper()
	program := outsideProgram(t, "gitea")
	dir, err := os.MkdirTemp("", "gitea") //nolint:usetesting // t.TempDir is closed to other users
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		mustRun(t, exec.Command("install", "-D", program, filepath.Join(dir, "bin", "gitea")))
		mustRun(t, exec.Command("chown", fmt.Sprint(nobody), dir))
	}
	return &gitea{t: t, dir: dir, address: "127.0.0.1:" + freePort(t)}
}

func (g *gitea) command(script string) *exec.Cmd {
	command := shellCommand(script)
	command.Dir = g.dir
	command.Env = []string{"PATH=" + g.dir + "/bin:" + os.Getenv("PATH"), "HOME=" + g.dir, "GITEA_WORK_DIR=" + g.dir}
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// configure does what Gitea's installation page would, and adds a recipe's settings.
func (g *gitea) configure(rootURL, recipe string) {
	g.t.Helper()
	host, port, _ := strings.Cut(g.address, ":")
	settings := fmt.Sprintf(`
[server]
HTTP_ADDR = %s
HTTP_PORT = %s
ROOT_URL = %s
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[repository]
ENABLE_PUSH_CREATE_USER = true
[cron.update_checker]
ENABLED = false
`, host, port, rootURL)
	save := g.command("mkdir -p custom/conf; cat > custom/conf/app.ini; gitea migrate")
	save.Stdin = strings.NewReader(settings + recipe)
	mustRun(g.t, save)
}

func (g *gitea) start() {
	g.t.Helper()
	keepRunning(g.t, g.command("exec gitea web"))
	awaitServer(g.t, "http://"+g.address+"/api/healthz")
}

func TestGiteaSignsInByOpenIDConnect(t *testing.T) {
	t.Parallel()
	g, s := installGitea(t), install(t)
	front := "http://" + g.address
	here := strings.NewReplacer(
		"/etc/secrets", g.dir, "https://auth.example.com", s.URL, "https://git.example.com", front,
	)
	recipe := func(language string, i int) string { return here.Replace(docBlocks(t, "recipes.md", language)[i]) }
	mustRun(t, g.command(recipe("sh", 0)))
	s.Set("CONFIG=" + saveProxyFile(t, t.TempDir(), "holdfast.toml", recipe("toml", 0)))
	s.Clock.Set(time.Now()) // the other program has only the real one
	s.Start()
	s.AddOwner()
	g.configure(front, recipe("ini", 0))
	mustRun(t, g.command(recipe("sh", 1)))
	g.start()

	v := s.Visitor()
	v.Get(front+"/user/login").
		Follow("Sign in with holdfast").
		Press("Continue", "identifier", "owner", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP))
	v.Get(front + "/user/settings/account").WantText(ownerEmail)
	s.Run("user", "freeze", "owner", "--reason", "asked")
	v.Get(front + "/user/settings/account").WantText(ownerEmail) // as the recipe warns
}

func TestGitWorksBehindCaddyUntilAFreeze(t *testing.T) {
	t.Parallel()
	g := installGitea(t)
	settings := strings.Replace(docBlocks(t, "recipes.md", "toml")[1], "git.example.com", "wiki.example.com", 1)
	settings += "public = ['/explore']\n"
	s := realProxies[0].startBefore(t, g.address, settings)
	g.configure(s.wiki, docBlocks(t, "recipes.md", "ini")[1])
	g.start()
	s.AddOwner()
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	owner.Get("/account/name").Press("Save", "name", "Zoë Müller")
	owner.Get(s.wiki + "/owner").WantText("Zoë Müller")
	stranger := s.Visitor()
	stranger.Header.Set("Remote-User", "forged")
	stranger.Get(s.wiki+"/explore/users").
		WantStatus(http.StatusOK).
		WantText("Zoë Müller", "Sign In").
		WantNoText("forged")

	dir, password := t.TempDir(), makeAppPassword(owner, "git")
	git := func(password, arguments string) *exec.Cmd {
		// Like a person, the helper gives the password only once git has been challenged.
		command := shellCommand(`git -c http.sslVerify=false -c user.name=Owner -c user.email=` + ownerEmail +
			` -c http.curloptResolve=` + strings.TrimPrefix(s.wiki, "https://") + `:127.0.0.1` +
			` -c credential.helper='!f() { echo username=owner; echo "password=$PASSWORD"; }; f' ` + arguments)
		command.Dir = dir
		command.Env = append(command.Env, "HOME="+dir, "GIT_TERMINAL_PROMPT=0", "PASSWORD="+password)
		return command
	}
	wantRefused := func(command *exec.Cmd) {
		t.Helper()
		printed, err := command.CombinedOutput()
		if err == nil || !strings.Contains(string(printed), "Authentication failed") {
			t.Errorf("%s: %v\n%s", command, err, printed)
		}
	}
	repository := s.wiki + "/owner/notes.git"
	mustRun(t, git("", "init -b main first"))
	mustRun(t, git("", "-C first commit --allow-empty -m 'The first note'"))
	mustRun(t, git(password, "-C first push "+repository+" main"))
	wantRefused(git(ownerPassword, "clone "+repository))
	mustRun(t, git(password, "clone "+repository))
	mustRun(t, git("", "-C notes commit --allow-empty -m 'The second note'"))
	mustRun(t, git(password, "-C notes push"))
	history := s.wiki + "/owner/notes/commits/branch/main"
	rig.Eventually(t, "Gitea's queue to take in the pushes", func() bool {
		return strings.Contains(owner.Get(history).Text, "The second note")
	})
	owner.Get(history).WantText("The first note", "The second note")

	owner.Get("/account/freeze").Press("Freeze my account")
	wantRefused(git(password, "-C notes push"))
	wantRefused(git(password, "clone "+repository+" "+filepath.Join(dir, "late")))
}

func TestEveryRecipeIsValidSettings(t *testing.T) {
	t.Parallel()
	secret := saveProxyFile(t, t.TempDir(), "secret", wikiSecret)
	blocks := strings.Join(docBlocks(t, "recipes.md", "toml"), "\n")
	settings := regexp.MustCompile(`/etc/secrets/\w+`).ReplaceAllString(blocks, secret)
	s := install(t, "CONFIG="+saveProxyFile(t, t.TempDir(), "holdfast.toml", settings))
	s.AddOwner()
}
