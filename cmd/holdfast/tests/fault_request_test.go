package tests

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

var realTimeouts = flag.Bool("real-timeouts", false, "wait out the server's own time limits in the fault tests")

const formHead = "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"

func (s *server) rawRequest(address, start string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(address, "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, start) // the server may refuse before it has read it all
	return conn
}

// statusWhileSending keeps sending more, up to 32 MB, and returns the status of the reply.
func statusWhileSending(conn net.Conn, more string) int {
	defer conn.Close()
	go func() {
		for range 32 << 20 / len(more) {
			if _, err := io.WriteString(conn, more); err != nil {
				return
			}
		}
	}()
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	conn.Close()
	reply.Body.Close()
	return reply.StatusCode
}

// None of these requests ever ends, so a reply shows that the server did not wait for all of it.
func TestFaultOversizedRequestsAreRefusedUnread(t *testing.T) {
	t.Parallel()
	s := startLife(t, "APP=["+wikiClient+"]")
	filler := strings.Repeat("a", 4096)
	for _, start := range []string{"GET /login?", "GET /login HTTP/1.1\r\nHost: localhost\r\nCookie: "} {
		status := statusWhileSending(s.rawRequest(s.URL, start), filler)
		if status != http.StatusRequestHeaderFieldsTooLarge {
			t.Errorf("%q without end got %d", start, status)
		}
	}
	for _, route := range s.router().Routes() {
		if route.Method != http.MethodPost {
			continue
		}
		framings := map[string]string{
			"Content-Length: 1000000000": filler,
			"Transfer-Encoding: chunked": "1000\r\n" + filler + "\r\n",
		}
		for framing, more := range framings {
			// The server hangs up half a second after its reply, and a busy client can lose the reply to that.
			status := 0
			for try := 0; status == 0 && try < 3; try++ {
				conn := s.rawRequest(s.URL, fmt.Sprintf(formHead, route.Path)+framing+"\r\n\r\n")
				status = statusWhileSending(conn, more)
			}
			mustSayTooLarge := strings.HasPrefix(route.Path, "/login")
			if status < 400 || status >= 500 || mustSayTooLarge && status != http.StatusRequestEntityTooLarge {
				t.Errorf("%s with %s got %d", route.Path, framing, status)
			}
		}
	}
	s.owner()
}

func TestFaultSlowRequestsAreDroppedAndDelayNobody(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	starts := []string{
		"GET /login HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
		fmt.Sprintf(formHead, "/login") + "Content-Length: 60000\r\n\r\nidentifier=",
		fmt.Sprintf(formHead, "/login/verify") + "Transfer-Encoding: chunked\r\n\r\nea60\r\ncode=",
	}
	var stalled []net.Conn
	for i := range 150 {
		stalled = append(stalled, s.rawRequest(s.URL, starts[i%len(starts)]))
	}
	s.SignIn(s.Visitor(), "owner")
	for _, conn := range stalled {
		conn.Close()
	}

	site, err := s.inside.Site()
	if err != nil {
		t.Fatal(err)
	}
	hasty := httptest.NewUnstartedServer(nil)
	hasty.Config = s.inside.HTTPServer(site)
	if !*realTimeouts {
		hasty.Config.ReadHeaderTimeout /= 50
		hasty.Config.ReadTimeout /= 50
	}
	hasty.Start()
	t.Cleanup(hasty.Close)
	var drips sync.WaitGroup
	for _, start := range starts {
		conn := s.rawRequest(hasty.URL, start)
		drips.Go(func() {
			for err := error(nil); err == nil; time.Sleep(20 * time.Millisecond) {
				_, err = io.WriteString(conn, "a")
			}
		})
		drips.Go(func() {
			defer conn.Close()
			if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%q was still being read after a minute", start)
			}
		})
	}
	drips.Wait()
}
