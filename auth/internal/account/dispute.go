package account

import (
	"encoding/json"
	"slices"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// A dispute keeps the values that it is about, since an undo erases them from the account.

// Role is the part that a value played in a dispute.
type Role string

// The roles.
const (
	ChangeUndone Role = "change_undone"
	WasTakenOff  Role = "taken_off"
	WasPutBack   Role = "put_back"
	AskedForUndo Role = "asked_for_undo"
	BeganTheWait Role = "began_the_wait" // of a recovery or a lifting
)

// Disputed is one value in a dispute. It holds no secret.
type Disputed struct {
	Role  Role   `json:"role"`
	Kind  string `json:"kind"` // of credential or of change, or "name"
	Value string `json:"value,omitempty"`
}

// Name is the address, the number or a passkey's name. Other kinds have none.
func (c Credential) Name() string {
	if c.IsContact() {
		return c.Shown()
	}
	return c.Label
}

// disputed lists each credential once, although a change of state makes a new row.
func disputed(role Role, credentials []Credential) (all []Disputed) {
	for i, c := range credentials {
		if !c.IsAmong(credentials[:i]) {
			all = append(all, Disputed{Role: role, Kind: string(c.Kind), Value: c.Name()})
		}
	}
	return all
}

// disputed is what carrying the plan out would do to an account, and who asked for it.
func (p Plan) disputed(a *Account) (all []Disputed) {
	for _, c := range p.Undone {
		undone := Disputed{Role: ChangeUndone, Kind: string(c.Kind)}
		if !slices.Contains(all, undone) {
			all = append(all, undone)
		}
	}
	all = append(all, disputed(WasTakenOff, p.Erased)...)
	if p.Renames {
		all = append(all, Disputed{WasTakenOff, "name", a.Name}, Disputed{WasPutBack, "name", p.Name})
	}
	isPutBack := func(c Credential) bool {
		today, _ := a.Credential(c.ID)
		return c.Live() && !today.Live()
	}
	return slices.Concat(all, disputed(WasPutBack, p.after.Where(isPutBack)), disputed(AskedForUndo, p.shown))
}

// openDispute asks administrators to look at an account that two people may be claiming.
func openDispute(tx *db.WriteTx, accountID string, kind events.Kind, values []Disputed) {
	written, err := json.Marshal(values)
	tx.Fail(err)
	tx.Exec("INSERT INTO disputes (account_id, kind, at, disputed) VALUES ($1, $2, $3, $4)",
		accountID, kind, tx.Now(), string(written))
}

// DisputedIn returns the values in a dispute.
func DisputedIn(tx db.ReadTx, id int64) (values []Disputed) {
	var written string
	if found := tx.Row("SELECT disputed FROM disputes WHERE id = $1", id).Scan(&written); found {
		tx.Fail(json.Unmarshal([]byte(written), &values))
	}
	return values
}
