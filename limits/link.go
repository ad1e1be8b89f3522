package limits

import (
	"context"
	"slices"

	"holdfast/internal/db"
)

// "Send me a link" is how an owner gets past everyone else's attempts, so it is never refused,
// and passes a source's hold. What the asker's shares cannot pay for is dropped in silence,
// except a mailed link for an account that has none live.

// LinkRequest is one "send me a link".
type LinkRequest struct {
	l        *Limiter
	visitor  Visitor
	mayMail  bool
	textPaid bool
	// Receipt goes with one of the links, to be handed to Answered.
	Receipt Receipt
}

// TryLink charges the asker's shares alike for every name, and runs fn in a write.
func (l *Limiter) TryLink(ctx context.Context, v Visitor, fn func(*db.WriteTx, *LinkRequest) error) error {
	room := reservation{l: l, at: l.db.Now(), quotas: slices.Concat(l.sendQuotas(l.sources(v)))}
	_, freeAt := l.takeAll(ctx, room.quotas, room.at)
	mayMail := freeAt.IsZero()
	err := l.Write(ctx, v, func(tx *db.WriteTx) error {
		v.lock(tx)
		r := &LinkRequest{l: l, visitor: v, mayMail: mayMail}
		// What is left of a source's share must not show whether a text went.
		if mayMail && !v.trusted() {
			r.Receipt = Receipt{Source: v.Source, At: room.at}
			r.chargeText(tx)
		}
		return fn(tx, r)
	})
	if err != nil && mayMail {
		room.cancel(ctx)
	}
	return err
}

func (r *LinkRequest) chargeText(tx *db.WriteTx) {
	var refusal error
	r.Receipt.Text, refusal = r.l.ChargeText(tx, r.visitor.TextSender())
	r.textPaid = refusal == nil
}

// LinkTarget is what matters about the account that a link is asked for.
type LinkTarget struct {
	Account     string
	Purpose     string // each has its own counts, so that asking for one uses up no other
	HasEmail    bool
	HasLiveLink bool
}

// Channels counts the links that are due, and says how they are to go. Texts cost money, so
// a stranger's request goes by text only if there is no address or it is made again.
func (r *LinkRequest) Channels(tx *db.WriteTx, to LinkTarget) (byMail, byText bool) {
	l := r.l
	mailID := l.keys.Hash("links", to.Account, to.Purpose)
	askedBefore := l.load(tx, mailID).within(tx.Now(), day).count() > 0
	if r.mayMail || !to.HasLiveLink {
		byMail = l.countLink(tx, mailID, to)
	}
	trusted := r.visitor.trusted()
	wantsText := !to.HasEmail || trusted || askedBefore && to.HasLiveLink
	if wantsText && (r.textPaid || trusted) {
		byText = l.countLink(tx, l.keys.Hash("links by text", to.Account, to.Purpose), to)
	}
	// An account pays only for a text that goes, or one of its browsers could spend the others' share.
	if byText && trusted {
		r.chargeText(tx)
	}
	return byMail && to.HasEmail, byText && r.textPaid
}

// countLink counts a link that somebody asked for, if one is due. An owner who has no live
// link always gets one.
func (l *Limiter) countLink(tx *db.WriteTx, id string, to LinkTarget) bool {
	due := l.countIfDue(tx, id, l.Policy.LinkWait, l.Policy.LinksADay)
	return due || !to.HasLiveLink
}

// MayResendInvitation counts another invitation to an account, if one is due.
func (l *Limiter) MayResendInvitation(tx *db.WriteTx, account string) bool {
	return l.countIfDue(tx, l.keys.Hash("invitations", account), l.Policy.LinkWait, l.Policy.LinksADay)
}
