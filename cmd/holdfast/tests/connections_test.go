package tests

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"holdfast/internal/rig"
)

const (
	healthCheck = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	roomIsFull  = "too many connections"
)

// wantAnswer sends the rest of a request, and reads the reply.
func wantAnswer(t *testing.T, conn net.Conn, rest string, status int) {
	t.Helper()
	_, _ = io.WriteString(conn, rest) // reading fails too
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatalf("an honest connection got no reply: %v", err)
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	if reply.StatusCode != status {
		t.Fatalf("an honest connection got %d", reply.StatusCode)
	}
}

// wantDropped waits for the server to run out of room, and to close one of the connections.
func (s *server) wantDropped(flood []net.Conn) {
	s.t.Helper()
	rig.Eventually(s.t, "the room fills", func() bool { return strings.Contains(s.Output.String(), roomIsFull) })
	for _, conn := range flood {
		_ = conn.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		_, err := io.Copy(io.Discard, conn)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
	s.t.Fatal("every connection of the flood is still open")
}

func formFrom(address string, length int) string {
	return fmt.Sprintf(formHead+"X-Forwarded-For: %s\r\nContent-Length: %d\r\n\r\n", "/login/cancel", address, length)
}

// Everything here comes from 127.0.0.1, which is a trusted proxy.
func TestAFloodOfConnectionsLosesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("a", 60_000)
	floods := []struct {
		name  string
		count int
		start string
	}{
		{"stalled headers", 100, "GET /login HTTP/1.1\r\nHost: localhost\r\nCookie: " + filler},
		{"stalled forms", 400, formFrom("192.0.2.66", 61_000) + filler},
		{"forms of many fields", 100, formFrom("192.0.2.66", 61_000) + strings.Repeat("a&", 9000)},
		{"bodies that no handler reads", 400,
			"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nCookie: " + filler + "\r\n\r\n"},
		{"silence", 2200, ""},
	}
	for _, flood := range floods {
		t.Run(flood.name, func(t *testing.T) {
			s := start(t)
			s.AddOwner()
			var pool []net.Conn
			for range 100 {
				conn := s.rawRequest(s.URL, "")
				wantAnswer(t, conn, healthCheck, http.StatusOK)
				pool = append(pool, conn)
			}
			slowVisitor := s.rawRequest(s.URL, formFrom("192.0.2.1", len("a=b"))+"a=")
			var conns []net.Conn
			for range flood.count {
				conns = append(conns, s.rawRequest(s.URL, flood.start))
			}
			s.wantDropped(conns)

			wantAnswer(t, slowVisitor, "b", http.StatusBadRequest) // it has nothing to cancel
			s.SignIn(s.Visitor(), "owner")
			for _, conn := range pool {
				wantAnswer(t, conn, healthCheck, http.StatusOK)
			}
		})
	}
}

func TestLargeCookiesAndLongUseFillNoRoom(t *testing.T) {
	t.Parallel()
	s := start(t)
	cookies := strings.Repeat("other_app="+strings.Repeat("a", 4000)+"; ", 12)
	request := "GET /login HTTP/1.1\r\nHost: localhost\r\nCookie: " + cookies + "\r\n\r\n"
	var pool []net.Conn
	for range 100 {
		pool = append(pool, s.rawRequest(s.URL, ""))
	}
	for range 10 {
		for _, conn := range pool {
			wantAnswer(t, conn, request, http.StatusOK)
		}
	}
	if strings.Contains(s.Output.String(), roomIsFull) {
		t.Error("the server closed connections")
	}
}

// askAndNeverRead opens streams that allow the server to send no body.
func askAndNeverRead(conn net.Conn) {
	var block strings.Builder
	encoder := hpack.NewEncoder(&block)
	head := [][2]string{{":method", "GET"}, {":scheme", "https"}, {":authority", "example.com"}, {":path", "/login"}}
	for _, field := range head {
		_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1], Sensitive: true})
	}
	// The server may drop the connection at any point.
	_, _ = io.WriteString(conn, http2.ClientPreface)
	framer := http2.NewFramer(conn, nil)
	_ = framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 0})
	for n := range uint32(16) {
		_ = framer.WriteHeaders(http2.HeadersFrameParam{
			StreamID: 2*n + 1, BlockFragment: []byte(block.String()), EndStream: true, EndHeaders: true,
		})
	}
}

func TestHTTP2ReadersThatStallAreDropped(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certPath, keyPath := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	cert, key := selfSigned(t)
	if err := errors.Join(os.WriteFile(certPath, cert, 0o600), os.WriteFile(keyPath, key, 0o600)); err != nil {
		t.Fatal(err)
	}
	s := start(t, "BASE_URL=https://example.com", "TLS_CERT="+certPath, "TLS_KEY="+keyPath)
	address := strings.TrimPrefix(s.URL, "http://")
	config := &tls.Config{ServerName: "example.com", RootCAs: x509.NewCertPool(), NextProtos: []string{"h2"}}
	config.RootCAs.AppendCertsFromPEM(cert)

	var flood []net.Conn
	for range 100 {
		conn := tls.Client(s.rawRequest(s.URL, ""), config)
		askAndNeverRead(conn)
		flood = append(flood, conn)
	}
	s.wantDropped(flood)

	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}}
	defer browser.CloseIdleConnections()
	reply, err := browser.Get("https://" + address + "/login")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK || reply.ProtoMajor != 2 {
		t.Errorf("got %s over %s", reply.Status, reply.Proto)
	}
}
