package account

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// ApprovalPath, followed by an approval's id, is the page where it is answered.
const ApprovalPath = "/approve/"

// ApprovalStatus is how an approval stands.
type ApprovalStatus string

// The statuses. Only the first two can still change.
const (
	ApprovalPending  ApprovalStatus = "pending"
	ApprovalApproved ApprovalStatus = "approved"
	ApprovalRedeemed ApprovalStatus = "redeemed"
	ApprovalDeclined ApprovalStatus = "declined"
	ApprovalExpired  ApprovalStatus = "expired"
	ApprovalVoided   ApprovalStatus = "voided"
)

// isOpen is the SQL for those two, spelt as the index approvals_open has it.
const isOpen = "status IN ('pending', 'approved')"

// ApprovalRequest is what an app asks. It never changes, and is stored encrypted.
type ApprovalRequest struct {
	App       string // the name of its key
	Text      string
	Reference string
	ReturnURL string
	Factors   []limits.Factor
}

// Approval binds one line of text to one person, for one app.
type Approval struct {
	ApprovalRequest
	ID        string
	AccountID string
	KeyID     string
	Status    ApprovalStatus
	Factor    limits.Factor // the one that approved it
	Reported  bool          // the person said that it was not them
	Created   time.Time
	Answered  time.Time
	Redeemed  time.Time
	Due       time.Time // when the time to answer it ends, and then the time to redeem it
}

// Open reports whether it can still be answered or redeemed.
func (p *Approval) Open() bool { return p.Status == ApprovalPending || p.Status == ApprovalApproved }

// WayBack is the app's return address with the approval's id added, or "" if it gave none.
func (p *Approval) WayBack() string {
	address, err := url.Parse(p.ReturnURL)
	if err != nil || p.ReturnURL == "" {
		return ""
	}
	// The app's own parameters keep their order and spelling.
	parameters := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return name == "" || name == "approval"
	})
	address.RawQuery = strings.Join(append(parameters, "approval="+p.ID), "&")
	return address.String()
}

// FactorsFor lists the factors of an account that the app accepts, in the order to offer them.
func (s *Store) FactorsFor(a *Account, request ApprovalRequest) []limits.Factor {
	return slices.DeleteFunc(s.FactorsOf(a), func(f limits.Factor) bool { return !slices.Contains(request.Factors, f) })
}

// AddApproval stores a pending approval.
func (s *Store) AddApproval(tx *db.WriteTx, from Origin, a *Account, keyID string, request ApprovalRequest) *Approval {
	p := &Approval{
		ApprovalRequest: request,
		ID:              secret.NewID(),
		AccountID:       a.ID,
		KeyID:           keyID,
		Status:          ApprovalPending,
		Created:         tx.Now(),
		Due:             tx.Now().Add(s.Policy.ApprovalLife),
	}
	tx.Exec(`INSERT INTO approvals
		(id, account_id, key_id, request, status, factor, reported, created, answered, redeemed, due, expires)
		VALUES ($1, $2, $3, $4, $5, '', 0, $6, 0, 0, $7, $8)`,
		p.ID, p.AccountID, p.KeyID, s.Keys.SealJSON("approval "+p.ID, request), p.Status, p.Created, p.Due,
		p.Due.Add(s.Policy.ApprovalLife+s.Policy.ApprovalKept))
	p.record(tx, from, events.ApprovalAsked)
	return p
}

// LoadApproval returns an approval as it stands now. The caller checks whose it is.
func (s *Store) LoadApproval(tx db.ReadTx, id string) (p *Approval, found bool) {
	if !secret.IsID(id) {
		return nil, false
	}
	p = &Approval{ID: id}
	var request []byte
	tx.LockFound("SELECT account_id FROM approvals WHERE id = $1", id)
	found = tx.Row(`SELECT account_id, key_id, request, status, factor, reported, created, answered, redeemed, due
		FROM approvals WHERE id = $1 AND expires > $2`, id, tx.Now()).Scan(&p.AccountID, &p.KeyID, &request,
		(*string)(&p.Status), (*string)(&p.Factor), &p.Reported, &p.Created, &p.Answered, &p.Redeemed, &p.Due)
	if !found {
		return nil, false
	}
	tx.Fail(s.Keys.OpenJSON("approval "+id, request, &p.ApprovalRequest))
	if p.Open() && !tx.Now().Before(p.Due) { // upkeep has yet to write that down
		p.Status = ApprovalExpired
	}
	return p, true
}

// ApprovalEntry is an approval as its person's export has it.
type ApprovalEntry struct {
	App     string         `json:"app"`
	Text    string         `json:"text"`
	Status  ApprovalStatus `json:"status"`
	Created time.Time      `json:"created"`
}

// ApprovalsOf lists an account's latest approvals, newest first.
func (s *Store) ApprovalsOf(tx db.ReadTx, accountID string) []ApprovalEntry {
	const query = "SELECT id FROM approvals WHERE account_id = $1 ORDER BY created DESC LIMIT $2"
	all := []ApprovalEntry{}
	for _, id := range db.Column[string](tx, query, accountID, LongestList) {
		if p, found := s.LoadApproval(tx, id); found {
			all = append(all, ApprovalEntry{App: p.App, Text: p.Text, Status: p.Status, Created: p.Created})
		}
	}
	return all
}

// Save stores what has become of an approval, and logs it.
func (p *Approval) Save(tx *db.WriteTx, from Origin, kind events.Kind) {
	tx.Exec(`UPDATE approvals SET status = $2, factor = $3, reported = $4, answered = $5, redeemed = $6, due = $7
		WHERE id = $1`, p.ID, p.Status, p.Factor, p.Reported, p.Answered, p.Redeemed, p.Due)
	p.record(tx, from, kind)
}

func (p *Approval) record(tx *db.WriteTx, from Origin, kind events.Kind) {
	e := from.event(kind, p.AccountID, "")
	e.Approval = events.ApprovalState{ID: p.ID, Status: string(p.Status), Factor: string(p.Factor)}
	events.Record(tx, e)
}

// VoidApprovals ends the account's approvals that could still be answered or redeemed. Whatever
// casts doubt on who has been using the account calls it.
func VoidApprovals(tx *db.WriteTx, accountID string) {
	endApprovals(tx, ApprovalVoided, events.ApprovalVoided, "account_id = $1 AND due > $2", accountID, tx.Now())
}

// VoidApprovalsOfRevokedKeys is VoidApprovals for those that no key could redeem any more.
func VoidApprovalsOfRevokedKeys(tx *db.WriteTx) {
	const ofRevokedKey = "key_id NOT IN (SELECT id FROM api_keys) AND due > $1"
	endApprovals(tx, ApprovalVoided, events.ApprovalVoided, ofRevokedKey, tx.Now())
}

// expireApprovals writes down what time has ended, so that the event webhook tells of it.
func expireApprovals(tx *db.WriteTx) {
	const accounts = "SELECT account_id FROM approvals WHERE " + isOpen + " AND due <= $1 LIMIT $2"
	for _, id := range tx.LockAll(accounts, tx.TrustedNow(), sweepBatch) {
		endApprovals(tx, ApprovalExpired, events.ApprovalExpired, "account_id = $1 AND due <= $2", id, tx.TrustedNow())
	}
}

func endApprovals(tx *db.WriteTx, status ApprovalStatus, kind events.Kind, condition string, args ...any) {
	var ended []Approval
	for row := range tx.Rows("SELECT id, account_id, factor FROM approvals WHERE "+isOpen+" AND "+condition, args...) {
		p := Approval{Status: status}
		row.Scan(&p.ID, &p.AccountID, (*string)(&p.Factor))
		ended = append(ended, p)
	}
	for _, p := range ended {
		tx.Exec("UPDATE approvals SET status = $2 WHERE id = $1", p.ID, p.Status)
		p.record(tx, Origin{}, kind)
	}
}

// CountApprovalFailure counts a wrong code against the session that gave it, and ends the session
// at the limit. Signing in again starts a new count.
func (s *Store) CountApprovalFailure(tx *db.WriteTx, from Origin, accountID, sessionID string) {
	tx.Exec("UPDATE sessions SET approval_failures = approval_failures + 1 WHERE id = $1", sessionID)
	const atLimit = "SELECT 1 FROM sessions WHERE id = $1 AND approval_failures >= $2"
	if tx.Exists(atLimit, sessionID, s.Policy.ApprovalFailures) {
		EndSession(tx, accountID, sessionID)
		from.Record(tx, events.SignedOut, accountID, "too many failures")
	}
}
