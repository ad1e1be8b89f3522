package password

import (
	"container/list"
	"context"
	"net/http"
	"runtime"
	"sync"
	"time"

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
	// courtesy is how long others leave a core free after a known browser's turn. The rest of its
	// sign-in would otherwise wait for the scheduler to interrupt a hash at every read and write.
	courtesy = 250 * time.Millisecond
)

// ErrBusy means that too many requests of this priority are waiting already.
var ErrBusy = problem.New(http.StatusServiceUnavailable, "too_many_passwords",
	"too many passwords are waiting to be checked")

// A Pool hands out turns at hashing: one per core, within a memory budget. Make one per process.
type Pool struct {
	// Cheap is for the simulator's scratch database, whose passwords are made up. Set it before any use.
	Cheap bool

	cores int
	heap  heap

	mu        sync.Mutex
	waiting   [Known + 1]list.List // of *Slot, oldest first
	running   [Known + 1]int
	memory    int       // reserved by running slots, in bytes
	lastKnown time.Time // when a known browser's turn last ended
}

// A Slot is one turn at hashing, for one goroutine. Release it as soon as the hashing is done.
type Slot struct {
	pool     *Pool
	priority Priority

	// These change under pool.mu.
	memory   int
	held     bool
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
	s := &Slot{pool: p, priority: priority, memory: hashMemory, admitted: make(chan struct{}, 1)}
	queue := &p.waiting[priority]

	p.mu.Lock()
	if queue.Len() >= maxWaiting {
		p.mu.Unlock()
		return nil, ErrBusy
	}
	place := queue.PushBack(s)
	p.admit()
	p.mu.Unlock()

	select {
	case <-s.admitted:
		return s, nil
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		queue.Remove(place) // does nothing if s was admitted meanwhile
		p.vacate(s)
		p.admit()
		return nil, ctx.Err()
	}
}

// Release ends the turn. Calling it again does nothing.
func (s *Slot) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.vacate(s)
	p.admit()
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
	p.waiting[s.priority].PushFront(s)
	p.admit()
	p.mu.Unlock()
	<-s.admitted
}

// admit starts waiting slots in strict order, so that small hashes cannot starve a large one.
func (p *Pool) admit() {
	for priority := Known; priority >= Stranger; priority-- {
		queue := &p.waiting[priority]
		for queue.Len() > 0 {
			s := queue.Front().Value.(*Slot)
			if !p.hasRoom(s) {
				return
			}
			queue.Remove(queue.Front())
			p.running[priority]++
			p.memory += s.memory
			s.held = true
			s.admitted <- struct{}{}
		}
	}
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
func (p *Pool) Full(priority Priority) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiting[priority].Len() >= maxWaiting
}
