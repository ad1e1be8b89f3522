package admin

import (
	"context"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// User is an account as administrators see it, without secrets.
type User struct {
	ID            string    `json:"id"`
	Username      string    `json:"username"`
	Name          string    `json:"name,omitempty"`
	Email         string    `json:"email,omitempty"`
	Phone         string    `json:"phone,omitempty"`
	Groups        []string  `json:"groups"`
	Admin         bool      `json:"administrator"`
	Support       bool      `json:"support_staff"`
	Disabled      bool      `json:"disabled"`
	DisabledByKey bool      `json:"disabled_by_key,omitempty"`
	Frozen        bool      `json:"frozen"`
	NeedsSetUp    bool      `json:"needs_set_up"`
	NoFactor      bool      `json:"no_working_factor"` // so that only a recovery lets anyone in
	Created       time.Time `json:"created"`
	UsesPassword  bool      `json:"-"`
	CanObject     bool      `json:"-"`                          // to a recovery
	CoolingUntil  time.Time `json:"cooling_off_until,omitzero"` // zero unless one is running
	NewestBrowser time.Time `json:"newest_browser_known_since,omitzero"`
	RecoveryReady time.Time `json:"recovery_ready,omitzero"`
	LiftingReady  time.Time `json:"freeze_lifts_at,omitzero"` // zero unless a lifting is waiting
	DeleteAt      time.Time `json:"delete_at,omitzero"`
}

// Staff reports whether the user may use the console, in either role.
func (u User) Staff() bool { return u.Admin || u.Support }

// States names, in a word or two each, whatever is out of the ordinary about a user.
func (u User) States() (states []string) {
	all := []struct {
		name string
		is   bool
	}{
		{"administrator", u.Admin},
		{"support", u.Support},
		{"disabled", u.Disabled},
		{"frozen", u.Frozen},
		{"freeze being lifted", !u.LiftingReady.IsZero()},
		{"not set up", u.NeedsSetUp},
		{"no working factor", u.NoFactor},
		{"cooling off", !u.CoolingUntil.IsZero()},
		{"recovering", !u.RecoveryReady.IsZero()},
		{"being deleted", !u.DeleteAt.IsZero()},
	}
	for _, state := range all {
		if state.is {
			states = append(states, state.name)
		}
	}
	return states
}

func (s *Service) user(tx db.ReadTx, a *account.Account) User {
	recovery, _ := account.RecoveryOf(tx, a.ID)
	u := User{
		ID:            a.ID,
		Username:      a.Username,
		Name:          a.Name,
		Email:         a.Email(),
		Phone:         string(a.Phone()),
		Groups:        append([]string{}, a.Groups...), // never null in JSON
		Admin:         a.Admin,
		Support:       a.Support,
		DisabledByKey: a.DisabledByKey,
		UsesPassword:  s.accounts.UsesPassword(a),
		Disabled:      a.Disabled,
		Frozen:        a.Frozen(),
		NeedsSetUp:    s.accounts.NeedsSetUp(a),
		CanObject:     s.canObject(a),
		Created:       a.Created,
		NewestBrowser: a.NewestBrowser,
		RecoveryReady: recovery.Ready,
		DeleteAt:      a.DeleteAt,
	}
	u.NoFactor = !u.NeedsSetUp && len(s.accounts.FactorsOf(a)) == 0
	if a.Frozen() {
		u.LiftingReady = account.LiftingOf(tx, a.ID).Ready
	}
	if a.Cooling(tx.Now()) {
		u.CoolingUntil = a.CoolingUntil
	}
	return u
}

// User describes the account with an id.
func (s *Service) User(ctx context.Context, by Actor, id string) (u User, err error) {
	if err := by.need(Read); err != nil {
		return u, err
	}
	if !account.IsLine(id, longestID) {
		return u, ErrNoAccount
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		a, found := account.Load(tx, id)
		if !found {
			return ErrNoAccount
		}
		u = s.user(tx, a)
		return nil
	})
	return u, err
}

// Credential is a contact or factor that an account has, or that an undo could bring back.
// It holds no secret.
type Credential struct {
	ID       string        `json:"id"`
	Kind     account.Kind  `json:"kind"`
	Label    string        `json:"label,omitempty"` // the address, the number or a passkey's name
	State    account.State `json:"state,omitempty"`
	Added    time.Time     `json:"added"`
	Removed  bool          `json:"removed"`
	TakenOff bool          `json:"taken_off,omitempty"` // by an undo, so that none brings it back
}

// credentialsOf lists each contact and factor once, although a change of state makes a new row.
func credentialsOf(a *account.Account) []Credential {
	all := []Credential{}
	for i, c := range a.Credentials {
		hasLiveRow := slices.ContainsFunc(a.Live(c.Kind), c.SameAs)
		hasEarlierRow := slices.ContainsFunc(a.Credentials[:i], c.SameAs)
		if !c.Live() && (hasLiveRow || hasEarlierRow) {
			continue
		}
		shown := Credential{
			ID:       c.ID,
			Kind:     c.Kind,
			Label:    c.Name(),
			State:    c.Standing(),
			Added:    c.Created,
			Removed:  !c.Live(),
			TakenOff: c.TakenOff(),
		}
		all = append(all, shown)
	}
	return all
}

// Profile is everything that the console shows of one account.
type Profile struct {
	User
	Credentials  []Credential           `json:"contacts_and_factors"`
	Changes      []account.Change       `json:"undoable_changes,omitempty"`
	Sessions     []account.SessionEntry `json:"sessions,omitempty"`
	AppPasswords []account.AppPassword  `json:"app_passwords,omitempty"`
	Holds        []Hold                 `json:"live_holds"`
	Disputes     []Dispute              `json:"open_disputes"`
	Events       []Event                `json:"timeline"`
}

const timelineLength = 20

// Profile describes the account with an id.
func (s *Service) Profile(ctx context.Context, by Actor, id string) (p Profile, err error) {
	if err := by.need(Read); err != nil {
		return p, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) (err error) {
		p, err = s.profile(tx, id)
		return err
	})
	return p, err
}

func (s *Service) profile(tx db.ReadTx, id string) (Profile, error) {
	if !account.IsLine(id, longestID) {
		return Profile{}, ErrNoAccount
	}
	a, found := account.Load(tx, id)
	if !found {
		return Profile{}, ErrNoAccount
	}
	wholeList := db.Cursor{Most: account.LongestList}
	met := limits.HoldFilter{AccountID: id, Used: usedAddresses(tx, id)}
	return Profile{
		User:         s.user(tx, a),
		Credentials:  credentialsOf(a),
		Changes:      s.accounts.Undoable(tx, a),
		Sessions:     s.accounts.SessionsOf(tx, id),
		AppPasswords: s.accounts.AppPasswordsOf(tx, id),
		Holds:        namedHolds(tx, limits.LiveHolds(tx, met, wholeList)).Items,
		Disputes:     findDisputes(tx, db.Where{}.And("account_id = ? AND settled = 0", id), wholeList).Items,
		Events:       findEvents(tx, events.Filter{AccountID: id}, db.Cursor{Most: timelineLength}).Items,
	}, nil
}
