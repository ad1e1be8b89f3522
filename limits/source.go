package limits

import (
	"context"
	"net/netip"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/fair"
)

// source is an IPv4 address, an IPv6 /64 or an IPv6 /48.
type source struct {
	name  string
	id    string // of its failures and its hold
	times int    // what its limits are multiplied by
}

// sources returns where a visitor is counted, the narrowest first. Known and
// vouched browsers have none, so a neighbour cannot hold them.
func (l *Limiter) sources(v Visitor) []source {
	if v.trusted() || v.Lane == appLane {
		return nil
	}
	address := v.Source.Unmap().WithZone("")
	times := l.Policy.timesFor(address)
	named := func(name string, times int) source {
		return source{name: name, id: l.keys.Hash("source", name), times: times}
	}
	if !address.Is6() {
		return []source{named(address.String(), times)}
	}
	return []source{
		named(networkOf(address, 64), times),
		named(networkOf(address, 48), times*l.Policy.SourceWideTimes),
	}
}

// timesFor is what an address's limits are multiplied by.
func (p *Policy) timesFor(address netip.Addr) int {
	times := 1
	for _, network := range p.Networks {
		if network.Range.Contains(address) {
			times = max(times, network.Times)
		}
	}
	return times
}

func networkOf(address netip.Addr, bits int) string {
	return netip.PrefixFrom(address, bits).Masked().String()
}

func (l *Limiter) failureQuotas(sources []source) []quota {
	quotas := make([]quota, len(sources))
	for i, s := range sources {
		quotas[i] = quota{id: s.id, limit: l.Policy.SourceFailures * s.times, window: l.Policy.SourceWindow}
	}
	return quotas
}

// sendQuotas returns the quotas of all sends and of unanswered ones.
func (l *Limiter) sendQuotas(sources []source) (all, unanswered []quota) {
	p := &l.Policy
	for _, s := range sources {
		most := min(p.SourceSends*s.times, halfOf(p.StrangersAnHour))
		all = append(all, quota{id: s.id + " sends", limit: most, window: time.Hour})
		mostUnanswered := p.SourceUnanswered * s.times
		unanswered = append(unanswered, quota{id: s.id + " unanswered", limit: mostUnanswered, window: time.Hour})
	}
	return all, unanswered
}

func (l *Limiter) rememberedSourceHold(sources []source, now time.Time) error {
	for _, s := range sources {
		if err := l.remembered(s.id, now); err != nil {
			return err
		}
	}
	return nil
}

func (l *Limiter) expectSources(tx db.ReadTx, sources []source) {
	for _, s := range sources {
		l.expectToGlance(tx, s.id)
	}
}

func (l *Limiter) sourceHold(tx db.ReadTx, sources []source) error {
	l.expectSources(tx, sources)
	for _, s := range sources {
		c := l.glance(tx, s.id)
		if err := l.refuse(c, Refusal{Until: c.heldUntil(), Held: true, Shared: true}, tx.Now()); err != nil {
			return err
		}
	}
	return tx.Err()
}

// holdSource turns a full count of failures into a durable hold.
func (l *Limiter) holdSource(ctx context.Context, s source) (until time.Time, err error) {
	// The server pays, since a source is held only once in a while, and on routes that otherwise only read.
	err = l.db.WriteKeyed(fair.Own(ctx), func(tx *db.WriteTx) error {
		c := l.load(tx, s.id)
		if !c.heldUntil().After(tx.Now()) {
			l.startHold(tx, Visitor{Lane: Stranger}, &c, Hold{
				Reason: SourceFailures, Source: s.name,
				Since: tx.Now().Add(-l.Policy.SourceWindow), Ends: tx.Now().Add(l.Policy.SourceHold),
			})
			c.save(tx, 0)
		}
		until = c.heldUntil()
		return nil
	})
	if err == nil {
		l.forget(ctx, s.id) // so that releasing the hold is enough
	}
	return until, err
}

// Miss counts a wrong link, passkey or other secret that cannot be guessed. It
// weighs on the source, but the owner's own such proofs are never refused.
func (l *Limiter) Miss(ctx context.Context, address netip.Addr) error {
	sources := l.sources(Visitor{Lane: Stranger, Source: address})
	now := l.db.Now()
	if l.rememberedSourceHold(sources, now) != nil {
		return nil
	}
	full, _ := l.takeAll(ctx, l.failureQuotas(sources), now)
	for _, i := range full {
		if _, err := l.holdSource(ctx, sources[i]); err != nil {
			return err
		}
	}
	return nil
}
