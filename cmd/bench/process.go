//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// process is a server under measurement. Its figures come from Linux's /proc.
type process struct {
	command *exec.Cmd
	address string
	secure  bool // it serves TLS
	output  bytes.Buffer
	startUp time.Duration // from exec to the first reply
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func launch(command *exec.Cmd, address, firstPath string) (*process, error) {
	p := &process{command: command, address: address}
	p.secure = slices.ContainsFunc(command.Env, func(v string) bool { return strings.HasPrefix(v, "HOLDFAST_TLS_") })
	command.Stdout = &p.output
	command.Stderr = &p.output
	began := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	for time.Since(began) < 30*time.Second {
		c := &connection{server: p}
		_, err := c.do(&browser{}, "GET", firstPath, nil)
		c.close()
		if err == nil {
			p.startUp = time.Since(began)
			return p, nil
		}
		time.Sleep(500 * time.Microsecond)
	}
	return nil, errors.Join(errors.New("the server did not start"), p.stop())
}

func (p *process) dial() (net.Conn, error) {
	conn, err := net.Dial("tcp", p.address)
	if err != nil || !p.secure {
		return conn, err
	}
	return tls.Client(conn, trustingAnyone("http/1.1")), nil
}

// stop ends the process, and fails if it logged an error.
func (p *process) stop() error {
	signalErr := p.command.Process.Signal(os.Interrupt)
	waitErr := p.command.Wait()
	err := errors.Join(signalErr, waitErr)
	if said := p.output.String(); err != nil || strings.Contains(said, "level=ERROR") {
		return errors.Join(err, fmt.Errorf("the server said:\n%.2000s", said))
	}
	return nil
}

func (p *process) path(name string) string {
	return fmt.Sprintf("/proc/%d/%s", p.command.Process.Pid, name)
}

// cpu is the time that all its threads have run, in user code and in the kernel.
func (p *process) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(p.path("task/*/schedstat"))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		first, _, _ := strings.Cut(string(stat), " ")
		ran, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(ran)
	}
	return total
}

// memory reads VmRSS or VmHWM, in MiB.
func (p *process) memory(field string) float64 {
	status, _ := os.ReadFile(p.path("status"))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// forgetPeak makes Linux count VmHWM afresh.
func (p *process) forgetPeak() error { return os.WriteFile(p.path("clear_refs"), []byte("5"), 0) }
