package db

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// contact is whether the server is answering. A network that drops packets gives no
// error, so the polls stand in for one: when a poll goes unanswered every query is
// abandoned, and new ones fail at once until a poll is answered.
type contact struct {
	mu     sync.RWMutex
	up     context.Context
	cancel context.CancelFunc
}

func (c *contact) restore() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.up == nil || c.up.Err() != nil {
		c.up, c.cancel = context.WithCancel(context.Background())
	}
}

func (c *contact) current() (up context.Context, cut context.CancelFunc) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.up, c.cancel
}

// heard takes the outcome of a poll.
func (d *DB) heard(err error, took time.Duration) {
	if err == nil {
		d.contact.restore()
		return
	}
	if took >= silenceLimit {
		_, cut := d.contact.current()
		cut()
	}
	d.dropIdle()
	// What comes back may be a standby or a backup, with other signals.
	d.watch.changed(&d.watch.floor)
}

// sendRead makes a round trip of a Read. One that meets a connection which the server has
// closed, as it does in a restart or a failover, is made again on a new one.
func (d *DB) sendRead(statements []*statement) error {
	return d.whileInContact(readLimit, func(ctx context.Context) error {
		err := exchangeOnAny(ctx, d.pool, statements)
		if err == nil || ctx.Err() != nil || !connectionLost(err) {
			return err
		}
		d.dropIdle()
		return exchangeOnAny(ctx, d.pool, statements)
	})
}

// sendPoll goes on when contact is lost, since it is how contact is found again.
func (d *DB) sendPoll(statements []*statement) error {
	ctx, cancel := context.WithTimeout(context.Background(), silenceLimit)
	defer cancel()
	return exchangeOnAny(ctx, d.poller, statements)
}

func exchangeOnAny(ctx context.Context, pool *sql.DB, statements []*statement) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	err = exchange(ctx, conn, statements)
	if err != nil {
		discard(conn) // it may be in the middle of a transaction
		return err
	}
	return conn.Close()
}

// dropIdle is for when one connection has died, since the others probably have too.
func (d *DB) dropIdle() {
	d.pool.SetMaxIdleConns(0)
	d.pool.SetMaxIdleConns(d.pool.Stats().MaxOpenConnections)
}

func connectionLost(err error) bool {
	if _, neverMade := errors.AsType[*pgconn.ConnectError](err); neverMade {
		return false
	}
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reply.SeverityUnlocalized == "FATAL"
	}
	_, broken := errors.AsType[net.Error](err)
	return broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// whileInContact runs fn with a context that ends after limit, or as soon as contact is lost.
func (d *DB) whileInContact(limit time.Duration, fn func(context.Context) error) error {
	up, _ := d.contact.current()
	ctx, cancel := context.WithTimeout(up, limit)
	defer cancel()
	err := fn(ctx)
	if err != nil && ctx.Err() != nil {
		return errSilent
	}
	return err
}
