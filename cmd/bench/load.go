//go:build linux

package main

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// figures are what one scenario cost.
type figures struct {
	count     int
	wall, cpu time.Duration
	latencies []time.Duration
	peak      float64 // MiB
}

func (f *figures) add(more figures) {
	f.count += more.count
	f.wall += more.wall
	f.cpu += more.cpu
	f.latencies = append(f.latencies, more.latencies...)
	f.peak = max(f.peak, more.peak)
}

func (f figures) rate() float64 { return float64(f.count) / f.wall.Seconds() }

func (f figures) cpuEach() time.Duration { return f.cpu / time.Duration(max(f.count, 1)) }

func (f figures) percentile(p int) time.Duration {
	if len(f.latencies) == 0 {
		return 0
	}
	slices.Sort(f.latencies)
	return f.latencies[(len(f.latencies)-1)*p/100]
}

// mostJobs bounds a load that is meant to end by its time limit.
const mostJobs = 5_000_000

// load is a bounded run: it stops at count jobs, at the time limit, or at the first error.
type load struct {
	connections int
	count       int
	limit       time.Duration
	over        *atomic.Bool // ends it early, if set
}

// ended reports whether the load's time is up, or it was ended early.
func (l load) ended(began time.Time) bool {
	endedEarly := l.over != nil && l.over.Load()
	return endedEarly || time.Since(began) >= l.limit
}

// run gives each job number to one of the connections. A job's visit starts with a
// new browser, which the job may replace.
func (l load) run(p *process, job func(v *visit, n int)) (figures, error) {
	var next atomic.Int64
	var failed atomic.Bool
	var mu sync.Mutex
	var f figures
	var workers sync.WaitGroup
	err := p.forgetPeak()
	began := time.Now()
	cpuBefore := p.cpu()
	for range l.connections {
		workers.Go(func() {
			v := &visit{connection: &connection{server: p}}
			defer v.close()
			var latencies []time.Duration
			for v.err == nil && !failed.Load() && !l.ended(began) {
				n := int(next.Add(1)) - 1
				if n >= l.count {
					break
				}
				v.browser = newBrowser()
				at := time.Now()
				job(v, n)
				latencies = append(latencies, time.Since(at))
			}
			mu.Lock()
			defer mu.Unlock()
			f.latencies = append(f.latencies, latencies...)
			if v.err != nil && !failed.Load() { // only the first failure is reported
				failed.Store(true)
				err = errors.Join(err, v.err)
			}
		})
	}
	workers.Wait()
	f.count = len(f.latencies)
	f.wall = time.Since(began)
	f.cpu = p.cpu() - cpuBefore
	f.peak = p.memory("VmHWM")
	return f, err
}
