package tests

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
)

// BenchmarkForwardAuth compares the server's CPU for a passing check with that for a
// bare Echo handler, which is sent the same request. They take turns, so that a busy
// machine slows both alike. The check has groups and path rules to go through.
func BenchmarkForwardAuth(b *testing.B) {
	s := startGated(b)
	cookie := appCookieOn(b, s.Owner().Get(shopURL+"/"))
	request := []byte(strings.Join([]string{
		"GET /forward-auth HTTP/1.1", "Host: localhost",
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
		"Accept: text/html,*/*;q=0.8", "Accept-Encoding: gzip, br", "Accept-Language: en", "Sec-Fetch-Mode: navigate",
		"Cookie: theme=dark; holdfast_binding=KXJODJ4U3ZGO2J3G6VCTKKS5KT; holdfast_app=" + cookie,
		"X-Forwarded-For: 198.18.0.1", "X-Forwarded-Method: GET", "X-Forwarded-Proto: http",
		"X-Forwarded-Host: shop.example.net", "X-Forwarded-Uri: /orders/2030/details?page=2", "", "",
	}, "\r\n"))

	e := echo.New()
	e.GET("/forward-auth", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	bare := httptest.NewServer(e)
	b.Cleanup(bare.Close)

	const connections, requestsEach = 4, 250
	var bareCPU, checkCPU time.Duration
	for b.Loop() {
		bareCPU += serverCPU(b, bare.Listener.Addr().String(), request, connections, requestsEach)
		address := strings.Replace(s.URL, "http://localhost", "127.0.0.1", 1)
		checkCPU += serverCPU(b, address, request, connections, requestsEach)
	}
	requests := float64(b.N * connections * requestsEach)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bareCPU)/requests, "bare-ns/request")
	b.ReportMetric(float64(checkCPU)/requests, "check-ns/request")
	b.ReportMetric(float64(checkCPU)/float64(bareCPU), "times-bare")
}

// serverCPU is the process's CPU time less that of the clients, which each keep to one thread.
func serverCPU(b *testing.B, address string, request []byte, connections, requestsEach int) time.Duration {
	spent := make([]time.Duration, connections)
	before := cpuTime(b, syscall.RUSAGE_SELF)
	var clients sync.WaitGroup
	for i := range spent {
		clients.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			before := cpuTime(b, syscall.RUSAGE_THREAD)
			if err := askRepeatedly(address, request, requestsEach); err != nil {
				b.Error(err)
			}
			spent[i] = cpuTime(b, syscall.RUSAGE_THREAD) - before
		})
	}
	clients.Wait()
	total := cpuTime(b, syscall.RUSAGE_SELF) - before
	for _, client := range spent {
		total -= client
	}
	return total
}

func cpuTime(b *testing.B, who int) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(who, &usage); err != nil {
		b.Error(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// askRepeatedly uses blocking calls, since Go's poller would do a part of the client's work on other threads.
func askRepeatedly(address string, request []byte, times int) error {
	to, err := net.ResolveTCPAddr("tcp4", address)
	if err != nil {
		return err
	}
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	if err := syscall.Connect(socket, &syscall.SockaddrInet4{Port: to.Port, Addr: [4]byte(to.IP.To4())}); err != nil {
		return err
	}
	reply := make([]byte, 4096)
	for range times {
		if _, err := syscall.Write(socket, request); err != nil {
			return err
		}
		n, err := syscall.Read(socket, reply)
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(reply[:n], []byte("HTTP/1.1 200")) || !bytes.HasSuffix(reply[:n], []byte("\r\n\r\n")) {
			return fmt.Errorf("the reply is %q", reply[:n])
		}
	}
	return nil
}
