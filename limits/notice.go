package limits

import (
	"net/netip"
	"time"

	"holdfast/internal/db"
)

// MayTellOfHold counts a hold notice if one is due. Each lane has its own count,
// so strangers' noise cannot drown the news that someone has the password.
func (l *Limiter) MayTellOfHold(tx *db.WriteTx, account string, lane Lane) bool {
	id := l.keys.Hash("hold notices", account, string(lane))
	return l.countIfDue(tx, id, l.Policy.HoldNoticeWait, l.Policy.HoldNoticesADay)
}

// MayTextNotice counts a text about a change or a recovery, if one is due, so
// that one account cannot spend the reserve.
func (l *Limiter) MayTextNotice(tx *db.WriteTx, account string) bool {
	aDay := min(l.Policy.ChangeTextsADay, tenthOf(l.options.DailyTexts))
	return l.countIfDue(tx, l.keys.Hash("change texts", account), 0, aDay)
}

// MayTellOfNewBrowser counts a notice of a sign-in to one contact, if one is due. A text is also
// charged to the source, which can have many accounts. That share is apart from the source's
// codes, so that notices never stop a sign-in from there.
func (l *Limiter) MayTellOfNewBrowser(tx *db.WriteTx, account string, to Identifier, source netip.Addr) bool {
	id := l.keys.Hash("new browser notices", account, string(to))
	if !to.IsPhone() {
		return l.countIfDue(tx, id, 0, l.Policy.NewBrowserMails)
	}
	due := l.countIfDue(tx, id, 0, min(l.Policy.NewBrowserTexts, tenthOf(l.strangersTexts())))
	return due && l.countIfDue(tx, l.sourceTextsID(source)+"n", 0, tenthOf(l.strangersTexts()))
}

// MayAlert lets one alert on a topic through to administrators in each period.
func (l *Limiter) MayAlert(tx *db.WriteTx, topic string, period time.Duration) bool {
	return l.countIfDue(tx, l.keys.Hash("alerts", topic), period, int(day/period)+1)
}

// countIfDue counts a message, unless the last was less than wait ago or the day's are spent.
func (l *Limiter) countIfDue(tx *db.WriteTx, id string, wait time.Duration, aDay int) bool {
	c := l.load(tx, id)
	sent := c.past(tx.Now())
	roomToday := sent.within(tx.Now(), day).count() < aDay
	waited := wait == 0 || sent.within(tx.Now(), wait).count() == 0
	due := roomToday && waited
	if due {
		c.add(tx.Now(), untagged)
	}
	c.save(tx, max(day, wait))
	return due
}

// Once reports whether this is the first use of a value that is good for life.
func (l *Limiter) Once(tx *db.WriteTx, value string, life time.Duration) bool {
	c := l.load(tx, l.keys.Hash("once", value))
	if c.count() > 0 {
		return false
	}
	c.add(tx.Now(), untagged)
	c.save(tx, life)
	return tx.Err() == nil
}
