//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// siege is many connections that each send the same bytes, and then neither send nor read.
type siege struct {
	name     string
	count    int
	sends    string
	spread   bool   // each comes from a loopback address of its own, not from the proxy's
	protocol string // the one to ask for over TLS; empty for no TLS
}

const pageHead = "GET /login HTTP/1.1\r\nHost: localhost\r\n"

func formHead(length int) string {
	return "POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n" +
		fmt.Sprintf("Content-Length: %d\r\n\r\n", length)
}

// numbered repeats a format that has one number in it.
func numbered(format string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

var (
	filler       = strings.Repeat("a", 60_000)
	stalledForms = siege{name: "5,000 stalled in a 60 KB form", count: 5000, sends: formHead(61_000) + filler}
)

func sieges() []siege {
	longHeader := pageHead + "Cookie: " + filler
	tinyHeaders := pageHead + numbered("%x:\r\n", 9000)
	manyFields := "identifier=a&password=b" + numbered("&%x", 9990)
	manyPages := strings.Repeat(pageHead+"\r\n", 1500)
	return []siege{
		{name: "5,000 stalled in a 60 KB header", count: 5000, sends: longHeader},
		stalledForms,
		{name: "5,000 stalled after 9,000 tiny headers", count: 5000, sends: tinyHeaders},
		{name: "5,000 that post a form of 10,000 fields", count: 5000, sends: formHead(len(manyFields)) + manyFields},
		{name: "20,000 that send nothing, each from its own address", count: 20_000, spread: true},
		{name: "20,000 idle after one page", count: 20_000, sends: pageHead + "\r\n"},
		{name: "5,000 that ask for 1,500 pages and read none", count: 5000, sends: manyPages},
		{name: "5,000 over TLS, stalled in a 60 KB header", count: 5000, sends: longHeader, protocol: "http/1.1"},
		{name: "5,000 over TLS, idle after one page", count: 5000, sends: pageHead + "\r\n", protocol: "http/1.1"},
		{name: "2,000 over HTTP/2, 100 pages each, never read", count: 2000, sends: unreadStreams(100), protocol: "h2"},
	}
}

// unreadStreams asks for pages over HTTP/2, and allows the server to send none of them.
// Each request has 56 KB of cookies, which header compression packs into a few bytes.
func unreadStreams(count uint32) string {
	wire := bytes.NewBufferString(http2.ClientPreface)
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	fields := [][2]string{{":method", "GET"}, {":scheme", "https"}, {":authority", "localhost"}, {":path", "/login"}}
	for range 16 {
		fields = append(fields, [2]string{"cookie", "a=" + filler[:3500]})
	}
	// Writing to a buffer cannot fail.
	framer := http2.NewFramer(wire, nil)
	_ = framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 0})
	for n := range count {
		block.Reset()
		for _, field := range fields {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
		}
		_ = framer.WriteHeaders(http2.HeadersFrameParam{
			StreamID: 2*n + 1, BlockFragment: block.Bytes(), EndStream: true, EndHeaders: true,
		})
	}
	return wire.String()
}

// mostOpen keeps the benchmark within a usual limit on open files. Past it, the oldest are closed.
const mostOpen = 16_000

// lay opens the connections, holds them for a while, and closes them.
func (s siege) lay(p *process) error {
	var open []net.Conn
	defer func() {
		for _, conn := range open {
			conn.Close()
		}
	}()
	for n := range s.count {
		conn, err := s.dial(p, n)
		if errors.Is(err, syscall.ECONNRESET) { // dropped as soon as it was let in
			continue
		}
		if err != nil {
			return err
		}
		open = append(open, conn)
		if len(open) > mostOpen {
			open[0].Close()
			open = open[1:]
		}
		if s.protocol != "" {
			conn = tls.Client(conn, trustingAnyone(s.protocol))
		}
		// The server may have dropped it already.
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write([]byte(s.sends))
	}
	time.Sleep(2 * time.Second)
	return nil
}

func (s siege) dial(p *process, n int) (net.Conn, error) {
	dialer := net.Dialer{Timeout: time.Minute, Control: smallWindow}
	if s.spread {
		dialer.LocalAddr = &net.TCPAddr{IP: net.IPv4(127, 1, byte(n>>8), byte(n))}
	}
	return dialer.Dial("tcp", p.address)
}

// smallWindow makes replies back up sooner, as they would over a real network.
func smallWindow(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(socket uintptr) {
		_ = syscall.SetsockoptInt(int(socket), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 2048)
		_ = syscall.SetsockoptInt(int(socket), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400)
	})
}
