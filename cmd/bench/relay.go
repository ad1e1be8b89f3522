//go:build linux

package main

import (
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// relay stands between a server and PostgreSQL, as a network between zones does.
type relay struct {
	url      string // the database's address, by way of the relay
	listener net.Listener
	delay    atomic.Int64 // added to each round trip
	trips    atomic.Int64
}

func newRelay(address string) (*relay, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	database := u.Host
	u.Host = listener.Addr().String()
	r := &relay{url: u.String(), listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.connect(client, database)
		}
	}()
	return r, nil
}

func (r *relay) connect(client net.Conn, address string) {
	defer client.Close()
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var answered atomic.Bool // since the client last spoke
	go pass(client, database, func() { answered.Store(true) })
	pass(database, client, func() {
		startsATrip := answered.Swap(false)
		if startsATrip {
			r.trips.Add(1)
			time.Sleep(time.Duration(r.delay.Load()))
		}
	})
}

// pass copies until either side closes, and calls before for each piece.
func pass(to, from net.Conn, before func()) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		before()
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
