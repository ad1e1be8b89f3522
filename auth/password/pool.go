package password

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"holdfast/internal/fair"
	"holdfast/internal/problem"
)

// Priority is how much a request has proved about itself. Higher ones are served first.
type Priority int

// The priorities, lowest first.
const (
	Stranger Priority = iota
	Vouched
	Known
)

const (
	// memoryBudget is what running hashes may hold together. One that needs more runs alone.
	memoryBudget = 4 * hashMemory
	// maxWaiting bounds each priority's queue, to a few seconds of work.
	maxWaiting = 256
	// maxOfBrowser bounds one known or vouched browser's turns. An account's browsers share a
	// line, so an intruder's could otherwise keep the owner's waiting.
	maxOfBrowser = 4
	// courtesy is how long others leave a core free after a known browser's turn. The rest of its
	// sign-in would otherwise wait for the scheduler to interrupt a hash at every read and write.
	courtesy = 250 * time.Millisecond
)

// ErrBusy means that too many requests of this priority are waiting already.
var ErrBusy = problem.New(http.StatusServiceUnavailable, "too_many_passwords",
	"too many passwords are waiting to be checked")

// A Pool hands out turns at hashing: one per core, within a memory budget. Within a priority it
// serves senders in turn. Make one per process.
type Pool struct {
	// Cheap is for the simulator's scratch database, whose passwords are made up. Set it before any use.
	Cheap bool

	cores int
	heap  heap

	mu        sync.Mutex
	waiting   [Known + 1]fair.Queue[*Slot]
	growing   []*Slot        // those that need more memory than their turn had; each heads its priority
	turns     map[string]int // how many each sender has, waiting or running
	browsers  map[string]int // the same for each ticket's holder
	running   [Known + 1]int
	memory    int       // reserved by running slots, in bytes
	lastKnown time.Time // when a known browser's turn last ended
}

// A Slot is one turn at hashing, for one goroutine. Release it as soon as the hashing is done.
type Slot struct {
	pool     *Pool
	priority Priority
	sender   string
	browser  string

	// These change under pool.mu.
	memory   int
	held     bool
	ended    bool
	admitted chan struct{}
}

// NewPool returns a pool sized for the cores that this process may use.
func NewPool() *Pool {
	return &Pool{cores: runtime.GOMAXPROCS(0)}
}

// Acquire waits for a turn. It fails with ErrBusy at once if the queue is full, or with ctx's error.
func (p *Pool) Acquire(ctx context.Context, priority Priority) (*Slot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, err := p.join(fair.TicketOf(ctx), priority)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.admitted:
		return s, nil
	case <-ctx.Done():
		s.Release()
		return nil, ctx.Err()
	}
}

func (p *Pool) join(ticket *fair.Ticket, priority Priority) (*Slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &Slot{pool: p, sender: ticket.Sender(), memory: hashMemory, admitted: make(chan struct{}, 1)}
	s.browser = ticket.Holder()
	s.priority = p.earned(s.sender, priority)
	if p.full(ticket, priority) {
		return nil, ErrBusy
	}
	if err := ticket.Use(fair.Hashes); err != nil {
		return nil, err
	}
	if p.turns == nil {
		p.turns = map[string]int{}
		p.browsers = map[string]int{}
	}
	p.turns[s.sender]++
	p.browsers[s.browser]++
	p.waiting[s.priority].Push(s.sender, s)
	p.admit()
	return s, nil
}

// earned gives a sender its priority for one turn at a time. Its further ones wait among the
// strangers', or one account could keep every stranger waiting for ever.
func (p *Pool) earned(sender string, priority Priority) Priority {
	if sender != "" && p.turns[sender] > 0 {
		return Stranger
	}
	return priority
}

// Release ends the turn. Calling it again does nothing.
func (s *Slot) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.ended {
		return
	}
	s.ended = true
	countDown(p.turns, s.sender)
	countDown(p.browsers, s.browser)
	p.waiting[s.priority].Remove(s.sender, s) // if it never had its turn
	p.vacate(s)
	p.admit()
}

func countDown(counts map[string]int, name string) {
	counts[name]--
	if counts[name] == 0 {
		delete(counts, name)
	}
}

// run calls a hash function that allocates this many bytes.
func (s *Slot) run(memory int, hash func()) {
	s.reserve(memory)
	s.pool.heap.use(memory, hash)
}

// reserve trades a turn that is too small for a larger one, at the head of its queue. Holding on
// to the smaller one meanwhile would let two growing slots wait for each other.
func (s *Slot) reserve(memory int) {
	if memory <= s.memory {
		return
	}
	p := s.pool
	p.mu.Lock()
	p.vacate(s)
	s.memory = memory
	p.growing = append(p.growing, s)
	p.admit()
	p.mu.Unlock()
	<-s.admitted
}

// admit starts waiting slots in strict order, so that small hashes cannot starve a large one.
func (p *Pool) admit() {
	for priority := Known; priority >= Stranger; priority-- {
		for _, s := range slices.Clone(p.growing) {
			if s.priority != priority {
				continue
			}
			if !p.hasRoom(s) {
				return
			}
			p.growing = slices.DeleteFunc(p.growing, func(other *Slot) bool { return other == s })
			p.start(s)
		}
		queue := &p.waiting[priority]
		for queue.Len() > 0 {
			if !p.hasRoom(queue.Next()) {
				return
			}
			p.start(queue.Pop())
		}
	}
}

func (p *Pool) start(s *Slot) {
	p.running[s.priority]++
	p.memory += s.memory
	s.held = true
	s.admitted <- struct{}{}
}

func (p *Pool) hasRoom(s *Slot) bool {
	// One known browser may always start: strangers could be holding every turn for seconds,
	// by guessing at accounts with slow imported hashes.
	noKnownRunning := p.running[Known] == 0
	if s.priority == Known && noKnownRunning && s.memory == hashMemory {
		return true
	}
	running := p.running[Stranger] + p.running[Vouched] + p.running[Known]
	if running == 0 {
		return true // even for a hash that is larger than the budget
	}
	cores := p.cores
	knownJustFinished := noKnownRunning && time.Since(p.lastKnown) < courtesy
	if s.priority != Known && knownJustFinished {
		cores--
	}
	return running < cores && p.memory+s.memory <= memoryBudget
}

func (p *Pool) vacate(s *Slot) {
	if s.held {
		s.held = false
		p.running[s.priority]--
		p.memory -= s.memory
		if s.priority == Known {
			p.lastKnown = time.Now()
		}
	}
}

// Full reports whether Acquire would refuse now, so that a caller can spare its other work.
func (p *Pool) Full(ctx context.Context, priority Priority) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.full(fair.TicketOf(ctx), priority)
}

func (p *Pool) full(ticket *fair.Ticket, priority Priority) bool {
	if browser := ticket.Holder(); browser != "" && p.browsers[browser] >= maxOfBrowser {
		return true
	}
	sender := ticket.Sender()
	return p.waiting[p.earned(sender, priority)].Crowded(sender, maxWaiting)
}
