package limits

import (
	"context"
	"net/netip"
	"time"

	"holdfast/internal/fair"
)

// No one source and no one account can use up what everybody shares. Queues serve senders in
// turn (package fair), and of a budget each gets only a part. This file has the share of
// requests, and texts.go that of texts.

// tenthOf is the most of a budget that one sender may leave unanswered.
func tenthOf(budget int) int { return max(1, budget/10) }

// halfOf is the most of a budget that one sender may spend in all.
func halfOf(budget int) int { return max(1, budget/2) }

// Proof is what a request holds that lets an account pay for it. Each kind has a share of
// its own, so that whoever has only a link cannot spend that of the owner's browsers.
type Proof string

// The proofs.
const (
	DeviceProof       Proof = "device" // or a session, which was opened on one
	VouchProof        Proof = "vouching"
	LinkProof         Proof = "link"
	RecoveryCodeProof Proof = "recovery code"
	TokenProof        Proof = "app token"
)

// Payer is who a request is charged to.
type Payer struct {
	// Account pays first, if it is set. Holder is the one device, link or token that proves it.
	Account string
	Proof   Proof
	Holder  string
	// Source pays otherwise, if it is set. So an intruder who has spent an account's share
	// leaves its owner no worse off than any stranger.
	Source netip.Addr
}

func (p Payer) accountSender() string { return string(p.Proof) + " " + p.Account }

// sourceSender takes an IPv6 /48 as one sender, since one party can have all of it.
func (p Payer) sourceSender() string {
	address := p.Source.Unmap().WithZone("")
	if address.Is6() {
		return networkOf(address, 48)
	}
	return address.String()
}

// ChargeRequest pays for the request in ctx, or returns a *Refusal. If the request goes on to
// hash, store and send nothing, the charge is given back.
func (l *Limiter) ChargeRequest(ctx context.Context, p Payer) error {
	ticket := fair.TicketOf(ctx)
	if ticket == nil {
		return nil
	}
	ticket.HeldBy(p.Holder)
	if p.Account != "" {
		err := l.chargeTicket(ctx, ticket, p.accountSender(), l.accountRequests(p))
		if err == nil || !p.Source.IsValid() {
			return err
		}
	}
	sender := p.sourceSender()
	return l.chargeTicket(ctx, ticket, sender, l.sourceRequests(p.Source, sender))
}

// WaiveRequest lets the request in ctx pass every share. It still waits its sender's turn.
// It is for what an owner does to take an account back, which has bounds of its own.
func (l *Limiter) WaiveRequest(ctx context.Context, p Payer) {
	ticket := fair.TicketOf(ctx)
	switch {
	case ticket == nil:
	case p.Account != "":
		ticket.PaidBy(p.accountSender(), nil)
	default:
		ticket.PaidBy(p.sourceSender(), nil)
	}
}

func (l *Limiter) chargeTicket(ctx context.Context, ticket *fair.Ticket, sender string, quotas []quota) error {
	now := l.db.Now()
	_, freeAt := l.takeAll(ctx, quotas, now)
	if !freeAt.IsZero() {
		return &Refusal{Until: freeAt, Held: true, Shared: true}
	}
	ticket.PaidBy(sender, func() { l.giveAllBack(ctx, quotas, now) })
	return nil
}

// requestQuota is counted by each instance for itself, so that a refusal never waits for Redis.
func requestQuota(id string, limit int) quota {
	return quota{id: id, limit: limit, window: time.Hour, local: true}
}

func (l *Limiter) accountRequests(p Payer) []quota {
	return []quota{
		requestQuota("holder "+p.Holder, l.Policy.BrowserRequests),
		requestQuota(p.accountSender(), l.Policy.AccountRequests),
	}
}

func (l *Limiter) sourceRequests(address netip.Addr, sender string) []quota {
	address = address.Unmap().WithZone("")
	limit := l.Policy.SourceRequests * l.Policy.timesFor(address)
	if !address.Is6() {
		return []quota{requestQuota(sender, limit)}
	}
	return []quota{
		requestQuota(networkOf(address, 64), limit),
		requestQuota(sender, limit*l.Policy.SourceWideTimes),
	}
}
