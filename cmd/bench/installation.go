//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"holdfast/internal/db"
)

const (
	appHost      = "app.localhost"
	clientSecret = "a-client-secret-that-guards-only-made-up-accounts"

	proxiedApp = `{host="` + appHost + `", groups=["staff"], app_passwords=true}`
	oidcApp    = `{host="client.localhost", client_id="bench", client_secret="` + clientSecret + `", ` +
		`redirect_uris=["http://client.localhost/back"]}`
)

// benchSettings change only what would stop one machine from playing a crowd.
// Durability, logging, the password hash and the hold ladder are the defaults.
var benchSettings = []string{
	"TRUSTED_PROXIES=127.0.0.1",
	"DEFAULT_REGION=IN",
	"SECRET_KEY=" + secretKey,
	"SMS_GATEWAY=webhook",
	"SMS_SECRET=whsec_YSBzaWduaW5nIHNlY3JldCBmb3IgdGhlIGJlbmNobWFyaw==",
	"SMS_DAILY_LIMIT=100000000",
	// A proof of work costs the server the same at any level, and the load shares its cores.
	"LIMITS_WORK_EASIEST=1",
	"LIMITS_WORK_HARDEST=1",
	"APP=[" + proxiedApp + ", " + oidcApp + "]",
}

// wideShares let a hundred accounts do the work of many thousands, and keep the password step from going blind.
var wideShares = []string{
	"LIMITS_SOURCE_REQUESTS=100000000",
	"LIMITS_BROWSER_REQUESTS=100000000",
	"LIMITS_ACCOUNT_REQUESTS=100000000",
	"LIMITS_ACCOUNT_SENDS_A_DAY=100000000",
	"LIMITS_VERDICTS_AN_HOUR=100000000",
}

// installation is a seeded database, and the means to run servers on it.
type installation struct {
	size
	name     string
	binary   string
	dir      string
	settings []string
	store    *db.DB // for clearing counters between rounds
	added    int    // accounts, since it was seeded
	gateway  *httptest.Server
	codes    sync.Map // number → chan string
}

func newInstallation(ctx context.Context, o options, name string, s size, postgres bool) (_ *installation, err error) {
	in := &installation{size: s, name: name, binary: o.binary}
	in.dir, err = os.MkdirTemp(o.work, "run")
	if err != nil {
		return nil, err
	}
	in.gateway = httptest.NewServer(http.HandlerFunc(in.receiveText))
	in.settings = append([]string{"DATA_DIR=" + in.dir, "SMS_URL=" + in.gateway.URL}, benchSettings...)
	open := db.Options{Path: filepath.Join(in.dir, "holdfast.db"), Clock: time.Now}
	if postgres {
		open.URL = os.Getenv("TEST_POSTGRES_URL")
		in.settings = append(in.settings, "DATABASE_URL="+open.URL, "REDIS_URL="+os.Getenv("TEST_REDIS_URL"))
	} else if err := copySeeded(ctx, o.work, s, open.Path); err != nil {
		return nil, err
	}
	in.store, err = db.Open(ctx, open)
	if err == nil && postgres {
		err = seed(ctx, in.store, s)
	}
	return in, err
}

func (in *installation) close() error {
	in.gateway.Close()
	return errors.Join(in.store.Close(), os.RemoveAll(in.dir))
}

func (in *installation) command(settings []string, args ...string) *exec.Cmd {
	command := exec.Command(in.binary, args...)
	for _, setting := range slices.Concat(in.settings, settings) { // the last one wins
		command.Env = append(command.Env, "HOLDFAST_"+setting)
	}
	return command
}

// serve runs work against a new server with some more settings.
func (in *installation) serve(work func(p *process) error, settings ...string) error {
	return in.serveWithUsualShares(work, slices.Concat(wideShares, settings)...)
}

func (in *installation) serveWithUsualShares(work func(p *process) error, settings ...string) error {
	address, err := freeAddress()
	err = errors.Join(err, in.forgive())
	if err != nil {
		return err
	}
	p, err := launch(in.command(append(settings, "LISTEN="+address), "serve"), address, "/login")
	if err != nil {
		return err
	}
	err = work(p)
	return errors.Join(err, p.stop())
}

// forgive clears the counters, so that a hundred accounts can play many thousands.
func (in *installation) forgive() error {
	return in.store.Write(context.Background(), func(tx *db.WriteTx) error {
		tx.Exec("DELETE FROM counters")
		return nil
	})
}

// forgiveSteps lets accounts use the present TOTP code again.
func (in *installation) forgiveSteps(accounts []int) error {
	return in.store.Write(context.Background(), func(tx *db.WriteTx) error {
		for _, n := range accounts {
			tx.Exec("UPDATE credentials SET last_step = 0 WHERE account_id = $1", in.id(n))
		}
		return nil
	})
}

func (in *installation) inbox(number string) chan string {
	texts, _ := in.codes.LoadOrStore(number, make(chan string, 1))
	return texts.(chan string)
}

func (in *installation) receiveText(_ http.ResponseWriter, r *http.Request) {
	var text struct{ To, Code string }
	err := json.NewDecoder(r.Body).Decode(&text)
	if err != nil || text.Code == "" {
		return
	}
	select {
	case in.inbox(text.To) <- text.Code:
	default: // an earlier code is still waiting
	}
}

// awaitCode waits for the text to a number.
func (in *installation) awaitCode(v *visit, number string) string {
	if v.err != nil {
		return ""
	}
	select {
	case code := <-in.inbox(number):
		return code
	case <-time.After(20 * time.Second):
		v.err = errors.New("a text did not arrive")
		return ""
	}
}

// diskMiB is the size of the SQLite database with its log.
func (in *installation) diskMiB() (total float64) {
	files, _ := filepath.Glob(filepath.Join(in.dir, "holdfast.db*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			total += float64(info.Size()) / (1 << 20)
		}
	}
	return total
}

// awaitOutbox waits for queued notices to go, so that they are not billed to the next path.
func (in *installation) awaitOutbox() error {
	for range 600 {
		var busy bool
		err := in.store.Read(context.Background(), func(tx db.ReadTx) error {
			busy = tx.Exists("SELECT 1 FROM outbox WHERE state = 'queued' AND channel = 'sms' LIMIT 1")
			return nil
		})
		if err != nil || !busy {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errors.New("the outbox did not empty")
}
