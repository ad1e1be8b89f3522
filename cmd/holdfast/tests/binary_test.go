package tests

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"holdfast/internal/rig"
)

// This file runs the built program as a process of its own, on the real clock, for
// tests that need to kill it or to run several.

var binaryDir string

func TestMain(m *testing.M) {
	m.Run()
	if binaryDir != "" {
		_ = os.RemoveAll(binaryDir)
	}
}

var buildOnce = sync.OnceValues(func() (path string, err error) {
	binaryDir, err = os.MkdirTemp("", "holdfast-binary")
	if err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "holdfast")
	if printed, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, printed)
	}
	return path, nil
})

// builtBinary returns the path of the program, which is built once for all tests.
func builtBinary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// process is a running holdfast serve.
type process struct {
	command *exec.Cmd
	ended   chan struct{}
}

// StartProcess runs the built program until Kill or the end of the test. Variables,
// such as "TZ=UTC", are added to its environment as they are. The process cannot see
// s.Clock: set that to time.Now() before running a command or making a TOTP code.
func (s *server) StartProcess(variables ...string) *process {
	s.t.Helper()
	return s.startProgram(builtBinary(s.t), variables...)
}

func (s *server) startProgram(binary string, variables ...string) *process {
	s.t.Helper()
	p := &process{command: exec.Command(binary, "serve"), ended: make(chan struct{})}
	p.command.Dir, p.command.Env = s.DataDir, append(variables, s.environ...)
	p.command.Stdout, p.command.Stderr = s.Output, s.Output
	starts := strings.Count(s.Output.String(), "is running at")
	if err := p.command.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // Signal reports the exit code
		close(p.ended)
	}()
	s.t.Cleanup(p.Kill)
	rig.Eventually(s.t, "the process starts", func() bool {
		select {
		case <-p.ended:
			s.t.Fatalf("the process ended:\n%s", s.Output)
		default:
		}
		return strings.Count(s.Output.String(), "is running at") > starts
	})
	return p
}

// Kill is kill -9.
func (p *process) Kill() { p.Signal(os.Kill) }

// Signal sends a signal that ends the process, and returns its exit code.
func (p *process) Signal(signal os.Signal) int {
	if err := p.command.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		panic(err)
	}
	<-p.ended
	return p.command.ProcessState.ExitCode()
}
