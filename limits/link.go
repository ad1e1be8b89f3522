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
	l       *Limiter
	visitor Visitor
	mayMail bool
	mayText bool
	// Receipt goes with one of the links, to be handed to Answered.
	Receipt Receipt
}

// TryLink charges the asker's shares alike for every name, and runs fn in a write.
func (l *Limiter) TryLink(ctx context.Context, v Visitor, fn func(*db.WriteTx, *LinkRequest) error) error {
	room := reservation{l: l, at: l.db.Now(), quotas: slices.Concat(l.sendQuotas(l.sources(v)))}
	_, freeAt := l.takeAll(ctx, room.quotas, room.at)
	r := &LinkRequest{l: l, visitor: v, mayMail: freeAt.IsZero()}
	if r.mayMail && !v.trusted() {
		r.Receipt = Receipt{Source: v.Source, At: room.at}
	}
	err := l.Write(ctx, v, func(tx *db.WriteTx) error {
		if r.mayMail {
			var refusal error
			r.Receipt.Text, refusal = l.ChargeText(tx, v.TextSender())
			r.mayText = refusal == nil
		}
		return fn(tx, r)
	})
	if err != nil && r.mayMail {
		room.cancel(ctx)
	}
	return err
}

// LinkTarget is what matters about the account that a link is asked for.
type LinkTarget struct {
	Account     string
	HasEmail    bool
	HasLiveLink bool
}

// Channels counts the links that are due, and says how they are to go. Texts cost money, so
// a stranger's request goes by text only if there is no address or it is made again.
func (r *LinkRequest) Channels(tx *db.WriteTx, to LinkTarget) (byMail, byText bool) {
	l := r.l
	askedBefore := l.load(tx, l.linksID(to.Account)).within(tx.Now(), day).count() > 0
	if r.mayMail || !to.HasLiveLink {
		byMail = l.MaySendLink(tx, to.Account, to.HasLiveLink)
	}
	wantsText := !to.HasEmail || r.visitor.trusted() || askedBefore && to.HasLiveLink
	if wantsText && r.mayText {
		id := l.keys.Hash("links by text", to.Account)
		due := l.countIfDue(tx, id, l.Policy.LinkWait, l.Policy.LinksADay)
		byText = due || !to.HasLiveLink
	}
	return byMail && to.HasEmail, byText
}

func (l *Limiter) linksID(account string) string { return l.keys.Hash("links", account) }

// MaySendLink counts a link that somebody asked for, if one is due. An owner who
// has no live link always gets one.
func (l *Limiter) MaySendLink(tx *db.WriteTx, account string, hasLiveLink bool) bool {
	due := l.countIfDue(tx, l.linksID(account), l.Policy.LinkWait, l.Policy.LinksADay)
	return due || !hasLiveLink
}
