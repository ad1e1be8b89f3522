package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// image is a root folder with only what deploy/Dockerfile puts in one. Its user can write only to /data.
type image struct {
	t       *testing.T
	environ []string
	jail    *syscall.SysProcAttr
}

func newImage(t *testing.T) image {
	t.Helper()
	dockerfile := string(contentsOf(t, "../../../deploy/Dockerfile"))
	instruction := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(dockerfile)[1]
	}
	user, err := strconv.Atoi(strings.Split(instruction("USER"), ":")[0])
	fixtureDone(t, err)
	root := t.TempDir()
	data := filepath.Join(root, instruction("VOLUME"))
	// A container's engine adds /etc/hosts.
	shell(t, ".", `go build -buildvcs=false -o "$ROOT/holdfast" ..
		mkdir "$DATA" "$ROOT/etc"
		echo 127.0.0.1 localhost >"$ROOT/etc/hosts"
		chmod -R a+rX "$ROOT" && chmod a-w "$ROOT"`, "ROOT="+root, "DATA="+data, "CGO_ENABLED=0")
	t.Cleanup(func() { _ = os.Chmod(root, 0o700) }) // so that it can be removed

	jail := &syscall.SysProcAttr{Chroot: root}
	if os.Getuid() == 0 {
		fixtureDone(t, os.Chown(data, user, user))
		jail.Credential = &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}
	} else {
		jail.Cloneflags = syscall.CLONE_NEWUSER
		jail.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}}
		jail.GidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}}
	}
	im := image{t: t, environ: strings.Fields(instruction("ENV")), jail: jail}
	if err := im.command(nil, "--version").Run(); os.IsPermission(err) {
		t.Skipf("this needs root or user namespaces: %v", err)
	}
	return im
}

func (im image) command(variables []string, args ...string) *exec.Cmd {
	command := exec.Command("/holdfast", args...)
	command.Dir, command.SysProcAttr = "/", im.jail
	command.Env = append(append(command.Env, im.environ...), variables...)
	return command
}

// background runs a command until stop or the end of the test.
func (im image) background(variables []string, args ...string) (printed *output, stop func()) {
	im.t.Helper()
	command, printed := im.command(variables, args...), &output{}
	command.Stdout, command.Stderr = printed, printed
	fixtureDone(im.t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	im.t.Cleanup(stop)
	return printed, stop
}

// start waits for a server to listen.
func (im image) start(variables []string, args ...string) {
	im.t.Helper()
	printed, _ := im.background(variables, args...)
	rig.Eventually(im.t, args[0]+" to start", func() bool {
		if strings.Contains(printed.String(), "holdfast: ") {
			im.t.Fatal(printed)
		}
		return strings.Contains(printed.String(), "is running at")
	})
}

func TestShippedProgramsWorkInAnEmptyRoot(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("this compiles everything again; set CI=true to run it")
	}
	t.Parallel()
	im := newImage(t)
	s := install(t, onlySQLite)
	s.Clock.Set(time.Now())
	var settings []string // at first, none but the image's
	run := func(stdin, want string, args ...string) {
		t.Helper()
		command := im.command(settings, args...)
		command.Stdin = strings.NewReader(stdin)
		printed, err := command.CombinedOutput()
		if err != nil || !strings.Contains(string(printed), want) {
			t.Errorf("holdfast %s: %v\n%s", strings.Join(args, " "), err, printed)
		}
	}
	putFile(t, filepath.Join(im.jail.Chroot, "data", "users.csv"), []byte("username\nguest\n"))
	fixtureDone(t, os.Chmod(filepath.Join(im.jail.Chroot, "data", "users.csv"), 0o644))
	run("", "1", "user", "import", "--dry-run", "/data/users.csv")

	// The test's own settings give the server an inbox, and keep it on loopback.
	settings = slices.Concat(s.environ, im.environ, []string{"HOLDFAST_LISTEN=127.0.0.1:" + s.port()})
	run(ownerPassword+"\n", "owner", "user", "add", "owner", "--phone", ownerPhone, "--password-stdin")
	run("", "Backed up", "backup", "/data/backup.db")
	run("", "Restored", "restore", "/data/backup.db")

	im.start(settings, "serve")
	s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.textedCode()).WantPath("/account")
	run("", "ok    server and proxy", "check")

	printed, stop := im.background(nil, "simulate") // it takes a minute, so only its start is checked
	rig.Eventually(t, "the simulator's scratch database", func() bool {
		if strings.Contains(printed.String(), "holdfast: ") {
			t.Fatal(printed)
		}
		made, _ := filepath.Glob(filepath.Join(im.jail.Chroot, "data", "holdfast-*", "holdfast.db"))
		return len(made) > 0
	})
	stop()

	port := freePort(t)
	im.start(nil, "demo", "--port", port)
	rig.NewVisitor(t, "http://localhost:"+port).Get("/login").WantText("Holdfast demo")
}
