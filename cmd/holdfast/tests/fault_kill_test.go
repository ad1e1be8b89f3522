package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db/dbtest"
	"holdfast/internal/rig"
)

var (
	faultKills = flag.Int("kills", 12, "how often the fault tests kill the server")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of the fault tests' choices")
)

const faultVisitors = 4

// noDelays lets a test on the real clock guess without waiting.
var noDelays = []string{"LIMITS_DELAY_FIRST=1ms", "LIMITS_DELAY_LONGEST=1ms"}

// storm is a server that is killed again and again while people use it.
type storm struct {
	*server
	up, over atomic.Bool
	replies  atomic.Int64
	cutOff   atomic.Int64 // requests that a kill left without a reply
	waiting  chan *ledgerEntry
	ledger   []*ledgerEntry
}

func TestFaultKillsUnderLoadLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	s := &storm{server: install(t, noDelays...), waiting: make(chan *ledgerEntry, 2*faultVisitors)}
	s.Set("LIMITS_SHORT_HOLD=2h", "SMS_DAILY_LIMIT=100000") // so that neither runs out in a long run
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	var visitors sync.WaitGroup
	finish := sync.OnceFunc(func() {
		s.over.Store(true)
		close(s.waiting)
		visitors.Wait()
	})
	defer finish()
	for range faultVisitors {
		visitors.Go(func() {
			for entry := range s.waiting {
				entry.play()
			}
		})
	}
	for kill := 0; kill < *faultKills && !t.Failed(); kill++ {
		if random.IntN(10) == 0 {
			s.killWhileStarting(time.Duration(random.IntN(60_000)) * time.Microsecond)
		}
		process := s.StartProcess()
		s.addAccounts()
		// Counting replies, not time, gives a slow machine as much to lose as a quick one.
		enough := s.replies.Load() + 1 + random.Int64N(30)
		s.up.Store(true)
		for began := time.Now(); s.replies.Load() < enough && time.Since(began) < 5*time.Second; {
			time.Sleep(200 * time.Microsecond)
		}
		time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
		s.up.Store(false)
		process.Kill()
	}
	finish()

	// A message that a killed process had taken waits out its lease.
	s.Clock.Set(time.Now().Add(time.Minute))
	s.Start()
	lifeOf(s.server).delivered()
	totals := map[string]int{}
	for _, entry := range s.ledger {
		entry.audit(totals)
	}
	s.wantSoundDatabase()
	t.Logf("seed %d: %d kills, %d replies, %d requests cut off; checked %v",
		*faultSeed, *faultKills, s.replies.Load(), s.cutOff.Load(), totals)
	if totals["wrong codes"] == 0 || totals["sign-ins"] == 0 {
		t.Error("the load was too thin to show anything")
	}
}

func (s *storm) killWhileStarting(after time.Duration) {
	command := exec.Command(builtBinary(s.t), "serve")
	command.Dir, command.Env = s.DataDir, s.environ
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	time.Sleep(after)
	_, _ = command.Process.Kill(), command.Wait() // Wait reports the kill
}

// addAccounts runs only beside a live server, so that it is the server that finds what a kill left.
func (s *storm) addAccounts() {
	for len(s.waiting) < faultVisitors {
		n := len(s.ledger)
		entry := &ledgerEntry{
			storm:   s,
			plot:    faultPlots[n%len(faultPlots)],
			address: fmt.Sprintf("198.19.%d.%d", n/256, n%256),
			name:    fmt.Sprint("user", n),
			email:   fmt.Sprintf("user%d@example.com", n),
			phone:   fmt.Sprintf("+1202555%04d", n),
		}
		s.Clock.Set(time.Now())
		s.AddUser(entry.name, "--email", entry.email, "--phone", entry.phone, "--totp-secret", ownerTOTP)
		s.ledger = append(s.ledger, entry)
		s.waiting <- entry
	}
}

// noReply is how a visit ends when its request fails.
type noReply struct{}

// mortal is a test in which a request may get no reply. The rig reports that with
// Fatal, and a wrong page with Fatalf.
type mortal struct{ testing.TB }

func (m mortal) Fatal(...any) { panic(noReply{}) }

func (m mortal) Fatalf(format string, args ...any) {
	m.Errorf(format, args...)
	panic(noReply{})
}

// send waits for a live server and makes one request. It returns nil if there was no reply.
func (s *storm) send(request func() *rig.Page) (page *rig.Page) {
	for !s.up.Load() {
		if s.over.Load() {
			return nil
		}
		time.Sleep(2 * time.Millisecond)
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
			s.replies.Add(1)
		case noReply:
			s.cutOff.Add(1)
		default:
			panic(cause)
		}
	}()
	return request()
}

// insist repeats a harmless request until it has a reply, or the storm is over.
func (s *storm) insist(request func() *rig.Page) (page *rig.Page) {
	for page == nil && !s.over.Load() {
		page = s.send(request)
	}
	return page
}

func (s *server) wantSoundDatabase() {
	s.t.Helper()
	for _, table := range []string{"credentials", "changes", "devices", "sessions", "links", "holds"} {
		s.wantRows(0, table+" WHERE account_id <> '' AND account_id NOT IN (SELECT id FROM accounts)")
	}
	if !dbtest.OnPostgres() { // whose files are not this program's to damage
		s.wantSoundFile()
	}
}

func (s *server) wantSoundFile() {
	s.t.Helper()
	var verdict string
	if err := s.rawDatabase().QueryRow("PRAGMA integrity_check").Scan(&verdict); err != nil || verdict != "ok" {
		s.t.Errorf("the integrity check says %q (%v)", verdict, err)
	}
}
