package limits

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"holdfast/internal/config"
)

// Policy is every number that Holdfast enforces. Each field is a key under
// [limits]; its tag is the only place where the default is written.
//
// What resets what, for whoever is on call:
//
//   - Windows slide, and every hold ends by itself. A refused request is not
//     counted and extends nothing.
//   - A right secret refunds its own try and nothing else.
//   - A complete sign-in forgives the wrong codes of that one sign-in, and clears
//     that browser's failures and its wait between sends. Hourly and daily send
//     caps, other sign-ins and the source keep their counts.
//   - An approval forgives its own wrong codes, and clears nothing else.
//   - An answered text leaves its destination's waits and caps, unless a stranger
//     asked for it.
//   - A new password clears the password lane and the long-code count. A freeze
//     also clears the vouched lane's codes.
//   - Nothing resets the counts of wrong passwords behind the blind step.
//   - Releasing a hold empties the one counter behind it. Long codes stay.
//   - A restart forgets delays, source counts and proof-of-work levels, unless
//     they are in Redis. It forgets no hold and no other count.
type Policy struct {
	CodeLife       time.Duration `toml:"code_life" default:"5m" doc:"How long a code works, from its creation."`
	CodeRenewUnder time.Duration `toml:"code_renew_under" default:"2m" doc:"A resend starts a new code when less than this is left."`
	CodeTries      int           `toml:"code_tries" default:"5" doc:"Wrong tries after which a code stops working."`

	DelayFirst   time.Duration `toml:"delay_first" default:"1s" doc:"The wait after a failure. It doubles with each one in a row."`
	DelayLongest time.Duration `toml:"delay_longest" default:"1m" doc:"The longest such wait."`

	ShortHoldAfter  int           `toml:"short_hold_after" default:"10" doc:"Wrong codes in an hour, per account, lane and factor, that start a short hold."`
	ShortHold       time.Duration `toml:"short_hold" default:"15m" doc:"The length of a short hold."`
	MediumHoldAfter int           `toml:"medium_hold_after" default:"20" doc:"Wrong codes in an hour or a day that start a medium hold."`
	MediumHold      time.Duration `toml:"medium_hold" default:"1h" doc:"The length of a medium hold."`
	LongHoldAfter   int           `toml:"long_hold_after" default:"30" doc:"Wrong codes in a day that start a long hold and alert administrators."`
	LongHold        time.Duration `toml:"long_hold" default:"24h" doc:"The length of a long hold."`

	LongCodesAfter      int           `toml:"long_codes_after" default:"20" doc:"Wrong codes on an account after which it needs 10-digit texts or two app codes. Typos in a completed sign-in do not count."`
	LongCodesKnownAfter int           `toml:"long_codes_known_after" default:"5" doc:"Wrong codes of its own after which a known browser needs long codes too."`
	LongCodesWindow     time.Duration `toml:"long_codes_window" default:"365d" doc:"How long a wrong code counts towards long codes."`

	KnownFailures    int `toml:"known_failures" default:"20" doc:"Failures without a sign-in after which a browser stops being known."`
	VouchedPasswords int `toml:"vouched_passwords" default:"10" doc:"Wrong passwords an hour that an account's vouched browsers share."`

	VerdictsADay   int `toml:"verdicts_a_day" default:"10" doc:"Wrong passwords for one typed name, in a day, after which strangers are no longer told whether a password is right."`
	VerdictsAYear  int `toml:"verdicts_a_year" default:"100" doc:"The same, in 365 days."`
	VerdictsAnHour int `toml:"verdicts_an_hour" default:"200" doc:"No stranger is told while the last hour's wrong passwords are more than this, and more than the accounts that signed in."`

	SendWaits        []time.Duration `toml:"send_waits" default:"30s,1m,2m,4m,10m" doc:"The waits after each send in an hour, per destination and lane."`
	SendsAnHour      int             `toml:"sends_an_hour" default:"5" doc:"Sends an hour per destination and lane. An answered text counts only if a stranger asked for it."`
	SendsAnHourKnown int             `toml:"sends_an_hour_known" default:"10" doc:"Sends an hour for a known browser."`
	SendsADay        int             `toml:"sends_a_day" default:"15" doc:"Sends a day per destination and lane, or per known browser."`

	SourceFailures   int           `toml:"source_failures" default:"50" doc:"Failures in source_window that hold an IPv4 address or IPv6 /64."`
	SourceWindow     time.Duration `toml:"source_window" default:"15m" doc:"How long a failure counts against its source."`
	SourceHold       time.Duration `toml:"source_hold" default:"15m" doc:"The length of a source's hold."`
	SourceUnanswered int           `toml:"source_unanswered" default:"200" doc:"Messages an hour from one source whose code or link is never used."`
	SourceSends      int           `toml:"source_sends" default:"1000" doc:"Sends an hour from one source."`
	SourceWideTimes  int           `toml:"source_wide_times" default:"10" doc:"How many times a source's limits an IPv6 /48 gets."`
	Networks         []Network     `toml:"network" doc:"Networks where many people share an address."`

	SourceRequests   int `toml:"source_requests" default:"5000" doc:"Requests an hour that hash, store or send, from one source whose browser has shown nothing."`
	BrowserRequests  int `toml:"browser_requests" default:"1000" doc:"Such requests an hour from one known or vouched browser, link or app sign-in."`
	AccountRequests  int `toml:"account_requests" default:"5000" doc:"Such requests an hour from all of one account's known browsers. Its vouched browsers, links and apps each get as many."`
	AccountSendsADay int `toml:"account_sends_a_day" default:"50" doc:"Texts a day that all of one account's known browsers may ask for, and as many mails. Its other browsers may answer as many."`
	BrowserChanges   int `toml:"browser_changes" default:"20" doc:"Changes a day from one browser. A freeze can be lifted as often."`
	AccountChanges   int `toml:"account_changes" default:"50" doc:"Changes a day to one account. Undo, freeze, suspending a factor and a reset are never refused."`

	KeyRequests     int           `toml:"key_requests" default:"20000" doc:"Requests an hour that store or send, from one API key."`
	KeyTextsPercent int           `toml:"key_texts_percent" default:"30" doc:"The part of the day's texts that one API key may cause."`
	KeyMailsADay    int           `toml:"key_mails_a_day" default:"2000" doc:"Invitations and notices a day by mail that one API key may cause."`
	KeyNoticesADay  int           `toml:"key_notices_a_day" default:"10" doc:"Invitations and notices a day that one API key may cause to one mailbox or number."`
	KeyReleasesADay int           `toml:"key_releases_a_day" default:"3" doc:"Times a day that API keys may release a hold on the same count."`
	IdempotencyLife time.Duration `toml:"idempotency_life" default:"24h" doc:"How long a repeated API request with an Idempotency-Key gets the first one's result."`

	RangeUnanswered int `toml:"range_unanswered" default:"10" doc:"Unanswered texts an hour to new numbers that differ only in their last four digits."`
	RangeSends      int `toml:"range_sends" default:"40" doc:"Texts an hour, answered or not, to new numbers that differ only in their last four digits."`

	StrangersPercent int           `toml:"strangers_percent" default:"60" doc:"The part of the day's texts that strangers and young accounts may cause."`
	KnownPercent     int           `toml:"known_percent" default:"15" doc:"The part of the day's texts that is kept for known and vouched browsers."`
	ReservePercent   int           `toml:"reserve_percent" default:"10" doc:"The last part of the day's texts, kept for change and recovery notices."`
	YoungAccount     time.Duration `toml:"young_account" default:"7d" doc:"How long the texts of an account that signed itself up count as a stranger's."`

	HoldNoticeWait  time.Duration `toml:"hold_notice_wait" default:"1h" doc:"The wait between hold notices, per account and lane."`
	HoldNoticesADay int           `toml:"hold_notices_a_day" default:"3" doc:"Hold notices a day, per account and lane."`
	LinkWait        time.Duration `toml:"link_wait" default:"2m" doc:"The wait between links that were asked for, per account."`
	LinksADay       int           `toml:"links_a_day" default:"5" doc:"Links that were asked for, per account and day. One more is allowed whenever no earlier link still works."`
	NewBrowserMails int           `toml:"new_browser_mails" default:"10" doc:"Mails a day that tell an account of a sign-in on a new browser."`
	NewBrowserTexts int           `toml:"new_browser_texts" default:"2" doc:"Such notices a day by text, for an account that has no email address."`
	ChangeTextsADay int           `toml:"change_texts_a_day" default:"10" doc:"Notices a day by text, per account, beyond the one that starts a cooling-off."`

	WorkEasiest      int `toml:"work_easiest" default:"100" doc:"The size of the proof of work when there is no attack, in hash computations."`
	WorkHardest      int `toml:"work_hardest" default:"12800" doc:"Its greatest size under attack."`
	WorkNameFailures int `toml:"work_name_failures" default:"3" doc:"The proof of work doubles each time one typed name has this many failures in source_window."`
	WorkAllFailures  int `toml:"work_all_failures" default:"200" doc:"Failures on the server, in source_window, that double the work. So does each doubling of them. Ten unanswered sends count as one."`
	WorklessAMinute  int `toml:"workless_a_minute" default:"30" doc:"Requests a minute, on the whole server, that strangers may make without a proof of work. One source may make half."`

	StrangersAnHour int `toml:"strangers_an_hour" default:"100000" doc:"Unanswered sends and sign-ins an hour, on the whole server, after which strangers get 503. It bounds what a flood can store."`

	StepsLife   time.Duration `toml:"steps_life" default:"30m" doc:"How long a half-finished sign-in, reset or set-up lasts."`
	SessionIdle time.Duration `toml:"session_idle" default:"2h" doc:"Idle time that ends a session."`
	SessionLife time.Duration `toml:"session_life" default:"24h" doc:"The longest that a session lasts."`
	StayLife    time.Duration `toml:"stay_life" default:"30d" doc:"The life of a session with \"stay signed in\", idle or not."`
	DeviceLife  time.Duration `toml:"device_life" default:"365d" doc:"How long a browser stays known after a sign-in."`
	VouchLife   time.Duration `toml:"vouch_life" default:"1h" doc:"How long a browser stays vouched."`

	OIDCCodeLife     time.Duration `toml:"oidc_code_life" default:"1m" doc:"How long an app has to exchange an authorization code."`
	OIDCTokenLife    time.Duration `toml:"oidc_token_life" default:"15m" doc:"The life of an access token or ID token."`
	OIDCRefreshLife  time.Duration `toml:"oidc_refresh_life" default:"30d" doc:"How long one sign-in to an app can be refreshed, however often it is used."`
	OIDCRefreshGrace time.Duration `toml:"oidc_refresh_grace" default:"30s" doc:"How long a refresh token that was just replaced still gives its successor."`
	OIDCKeyLife      time.Duration `toml:"oidc_key_life" default:"90d" doc:"The age at which a signing key gets a successor."`
	OIDCKeyNotice    time.Duration `toml:"oidc_key_notice" default:"24h" doc:"How long that successor is published before it signs."`

	ApprovalLife     time.Duration `toml:"approval_life" default:"5m" doc:"How long a person has to answer an approval, and then the app to redeem it."`
	ApprovalFailures int           `toml:"approval_failures" default:"20" doc:"Wrong codes for approvals after which a session ends."`
	ApprovalsAnHour  int           `toml:"approvals_an_hour" default:"60" doc:"Approvals an hour that one API key may ask of one person."`
	ApprovalKept     time.Duration `toml:"approval_kept" default:"7d" doc:"How long an approval can still be read after it has ended."`

	HoldLinkLife   time.Duration `toml:"hold_link_life" default:"24h" doc:"The life of the link in a hold notice."`
	ProofLinkLife  time.Duration `toml:"proof_link_life" default:"1h" doc:"The life of a reset, recovery, confirmation or first-administrator link."`
	InviteLinkLife time.Duration `toml:"invite_link_life" default:"7d" doc:"The life of an invitation."`

	FreshSignIn    time.Duration `toml:"fresh_sign_in" default:"5m" doc:"How recent a sign-in must be to make a change."`
	SetUpGrace     time.Duration `toml:"set_up_grace" default:"1h" doc:"How long after set-up a factor or contact can be added without starting a cooling-off."`
	CoolingOff     time.Duration `toml:"cooling_off" default:"24h" doc:"The cooling-off after a change, and of a new browser that a text alone signed in."`
	UndoLife       time.Duration `toml:"undo_life" default:"7d" doc:"How long a change can be undone."`
	LiftWait       time.Duration `toml:"lift_wait" default:"3d" doc:"The wait before a freeze is lifted on a factor that had been suspended, removed or replaced."`
	DeletionWait   time.Duration `toml:"deletion_wait" default:"7d" doc:"The wait before an account is deleted."`
	RecoveryQuick  time.Duration `toml:"recovery_quick" default:"3d" doc:"The wait for a recovery with a second proof."`
	RecoverySlow   time.Duration `toml:"recovery_slow" default:"7d" doc:"The wait for a recovery with only one contact as proof."`
	RecoveryFinish time.Duration `toml:"recovery_finish" default:"7d" doc:"How long a recovery that is ready can be finished."`
}

// Network raises the source limits for a crowd behind few addresses. It is never
// an exemption.
type Network struct {
	Range netip.Prefix `toml:"range" doc:"The network, such as 192.0.2.0/24."`
	Times int          `toml:"times" default:"10" doc:"What its source limits are multiplied by."`
}

// Defaults is the policy with nothing changed.
func Defaults() Policy {
	var p Policy
	config.Defaults(&p)
	return p
}

// Check refuses numbers that would switch a limit off or contradict each other.
func (p Policy) Check() error {
	for field, value := range reflect.ValueOf(p).Fields() {
		if value.CanInt() && value.Int() <= 0 {
			key := field.Tag.Get("toml")
			return fmt.Errorf("limits.%s must be above zero (the default is %s)", key, field.Tag.Get("default"))
		}
	}
	for _, n := range p.Networks {
		if !n.Range.IsValid() || n.Times < 1 || n.Times > 1000 {
			return fmt.Errorf("limits.network needs a range such as 192.0.2.0/24, and times between 1 and 1000")
		}
	}
	switch {
	case len(p.SendWaits) == 0 || slices.Min(p.SendWaits) <= 0:
		return fmt.Errorf(`limits.send_waits needs at least one wait, each above zero, such as ["30s"]`)
	case p.ShortHoldAfter > p.MediumHoldAfter || p.MediumHoldAfter > p.LongHoldAfter:
		return fmt.Errorf("limits.short_hold_after, medium_hold_after and long_hold_after must not fall in that order")
	case p.KeyTextsPercent > 100:
		return fmt.Errorf("limits.key_texts_percent must not be above 100")
	case p.CodeRenewUnder >= p.CodeLife:
		return fmt.Errorf("limits.code_renew_under must be shorter than limits.code_life")
	case p.WorkEasiest > p.WorkHardest:
		return fmt.Errorf("limits.work_easiest must not be above limits.work_hardest")
	case p.StrangersPercent+p.KnownPercent+p.ReservePercent > 100:
		return fmt.Errorf("limits.strangers_percent, known_percent and reserve_percent " +
			"must not add up to more than 100")
	}
	return nil
}
