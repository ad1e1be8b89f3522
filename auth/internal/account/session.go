package account

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Session is a complete sign-in, with what a request needs to know of its account.
// Sessions are shared between requests, so callers only read them.
type Session struct {
	ID            string
	AccountID     string
	DeviceID      string
	Methods       []string // "password" and a limits.Factor
	Authenticated time.Time
	Expires       time.Time
	CSRF          string // what this session's forms must carry
	TokenHash     string `json:"-"`
	Remember      bool   // "stay signed in"
	OlderFactor   bool   // it was opened with a factor from before the latest cooling-off
	OneFactor     bool   // a typed number and one code opened it
	// BrowserCoolingUntil ends the cooling-off of a new browser that a text alone signed in.
	BrowserCoolingUntil time.Time
	BrowserKnownSince   time.Time

	Username, Name, Email, Language string
	Groups                          []string
	Admin, Support, UsesPassword    bool
	CoolingUntil                    time.Time // the later of the account's and the browser's own

	seen   atomic.Int64 // Unix milliseconds
	stored atomic.Int64 // the last value of seen that was, or is about to be, written
}

// Used reports whether the sign-in used a factor.
func (s *Session) Used(factor limits.Factor) bool { return slices.Contains(s.Methods, string(factor)) }

// LacksSecondFactor reports whether someone who may use the console has shown only one factor. They
// must add and replace nothing, or its thief could give themselves the second.
func (s *Session) LacksSecondFactor() bool { return s.Staff() && s.OneFactor }

// Staff reports whether the account may use the console, in either role.
func (s *Session) Staff() bool { return s.Admin || s.Support }

// BrowserCooling reports whether the browser is in a cooling-off of its own.
func (s *Session) BrowserCooling(now time.Time) bool { return now.Before(s.BrowserCoolingUntil) }

// TrustedMethods are those that count towards an app's factors. A factor that was added in the running
// cooling-off does not, or whoever got in with a weak one could simply add a strong one.
func (s *Session) TrustedMethods(now time.Time) []string {
	if !s.OlderFactor && now.Before(s.CoolingUntil) {
		return nil
	}
	return s.Methods
}

// Session returns the live session that a token opens, or ErrNoSession. A cached
// one costs no query and no write.
func (s *Store) Session(ctx context.Context, token string) (*Session, error) {
	if token == "" {
		return nil, ErrNoSession
	}
	return s.CachedSession(ctx, token, func(tx db.ReadTx) (*Session, bool) { return s.sessionOfToken(tx, token) })
}

func (s *Store) sessionOfToken(tx db.ReadTx, token string) (*Session, bool) {
	session, _, found := s.LoadSession(tx, TokenID(token))
	return session, found && secret.Equal(session.TokenHash, s.tokenHash(token))
}

// SessionFinder loads the session that some token opens.
type SessionFinder func(db.ReadTx) (*Session, bool)

// CachedSession returns the session that find loads, keeping it under key until
// its account is signalled. Using it counts as activity.
func (s *Store) CachedSession(ctx context.Context, key string, find SessionFinder) (*Session, error) {
	now := s.DB.Now()
	session, cached := s.sessions.Get(key)
	// One that looks idle is loaded again, since another instance may have seen it more lately.
	if !cached || !s.isLive(session, now) {
		var err error
		session, err = s.cacheSession(ctx, key, find)
		if err != nil {
			return nil, err
		}
	}
	s.noteUse(&s.activity, session, now)
	return session, nil
}

func (s *Store) cacheSession(ctx context.Context, key string, find SessionFinder) (*Session, error) {
	var session *Session
	var found bool
	stamp := s.DB.Stamp()
	err := s.DB.Read(ctx, func(tx db.ReadTx) error {
		session, found = find(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, ErrNoSession
	}
	// Cloning lets go of the request's whole Cookie header, of which the key is a part.
	s.sessions.Put(strings.Clone(key), session.AccountID, stamp, session)
	return session, nil
}

func (s *Store) isLive(session *Session, now time.Time) bool {
	idle := now.Sub(time.UnixMilli(session.seen.Load()))
	idleTooLong := !session.Remember && idle >= s.Policy.SessionIdle
	return now.Before(session.Expires) && !idleTooLong
}

// LoadSession loads a live session and its account.
func (s *Store) LoadSession(tx db.ReadTx, id string) (*Session, *Account, bool) {
	session := &Session{ID: strings.Clone(id)}
	var methods string
	var factorIn int64
	var seen time.Time
	tx.LockFound("SELECT account_id FROM sessions WHERE id = $1", id)
	found := tx.Row(`SELECT account_id, device_id, token_hash, methods, factor_in, remember, authenticated, seen,
		expires, cooling_until, one_factor, known_since FROM sessions WHERE id = $1`, id).Scan(
		&session.AccountID, &session.DeviceID, &session.TokenHash, &methods, &factorIn,
		&session.Remember, &session.Authenticated, &seen, &session.Expires,
		&session.BrowserCoolingUntil, &session.OneFactor, &session.BrowserKnownSince)
	if !found {
		return nil, nil, false
	}
	seen = s.activity.latest(id, seen)
	session.seen.Store(seen.UnixMilli())
	session.stored.Store(seen.UnixMilli())

	a, found := Load(tx, session.AccountID)
	shutOut := !found || a.Disabled || a.Frozen()
	if shutOut || !s.isLive(session, tx.Now()) {
		return nil, nil, false
	}
	a.actingBrowser = session.DeviceID
	session.Methods = strings.Split(methods, ",")
	session.CSRF = s.Keys.Hash("csrf", id)
	session.OlderFactor = factorIn < a.coolingFrom
	session.Username = a.Username
	session.Name = a.Name
	session.Email = a.Email()
	session.Language = a.Language
	session.Groups = a.Groups
	session.Admin = a.Admin
	session.Support = a.Support
	session.UsesPassword = s.UsesPassword(a)
	session.CoolingUntil = a.CoolingUntilFor(session.BrowserCoolingUntil)
	return session, a, true
}

// SignIn is a complete sign-in that is to become a session.
type SignIn struct {
	AccountID string
	DeviceID  string
	Methods   string     // with commas between
	Factor    Credential // the last one shown
	Remember  bool
	OldToken  string // that of the browser's session so far, if any
	OneFactor bool
	// CoolingUntil and KnownSince are the browser's own.
	CoolingUntil, KnownSince time.Time
}

// StartSession returns a new token, and whether it is to outlive the browser window. Signing
// in again as the same person keeps the session's id, so the apps that hang on it stay signed in.
func (s *Store) StartSession(tx *db.WriteTx, from Origin, in SignIn) (token string, remember bool) {
	id := secret.NewID()
	remember = in.Remember
	old := s.dropOldSession(tx, in.OldToken)
	if old != nil && old.AccountID == in.AccountID {
		id = old.ID
		remember = remember || old.Remember
	}
	if old != nil && old.AccountID != in.AccountID {
		endAppSessions(tx, "account_id = $1 AND session_id = $2", old.AccountID, old.ID)
	}
	life := s.Policy.SessionLife
	if remember {
		life = s.Policy.StayLife
	}
	token, hash := s.newToken(id)
	tx.Exec(`INSERT INTO sessions (id, account_id, token_hash, device_id, methods, factor_in, remember,
		browser, address, authenticated, seen, expires, cooling_until, one_factor, known_since)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11, $12, $13, $14)`,
		id, in.AccountID, hash, in.DeviceID, in.Methods, in.Factor.AddedIn, remember,
		from.BrowserName(), from.Address(), tx.Now(), tx.Now().Add(life), in.CoolingUntil, in.OneFactor,
		in.KnownSince)
	trimSometimes(tx, "sessions", in.AccountID, id)
	return token, remember
}

// dropOldSession deletes the session that a token opens and returns it, or nil if there is none.
func (s *Store) dropOldSession(tx *db.WriteTx, token string) *Session {
	if token == "" {
		return nil
	}
	old, found := s.sessionOfToken(tx, token)
	if !found {
		return nil
	}
	dropSession(tx, old.AccountID, old.ID)
	return old
}

// SessionEntry is a session as a list shows it.
type SessionEntry struct {
	ID         string    `json:"id"`
	Browser    string    `json:"browser"`
	Address    string    `json:"address"`
	Started    time.Time `json:"signed_in"`
	Seen       time.Time `json:"last_used"`
	KnownSince time.Time `json:"browser_known_since"`
}

// SessionsOf lists an account's sessions, the most recently used first.
func (s *Store) SessionsOf(tx db.ReadTx, accountID string) (all []SessionEntry) {
	const query = `SELECT id, browser, address, authenticated, seen, known_since, remember FROM sessions
		WHERE account_id = $1 AND expires > $2 ORDER BY seen DESC LIMIT $3`
	// Use is written down late, and no session that still works may be missing from the list.
	longestIdle := s.Policy.SessionIdle + s.noteUseEvery()
	for row := range tx.Rows(query, accountID, tx.Now(), LongestList) {
		var e SessionEntry
		var remember bool
		row.Scan(&e.ID, &e.Browser, &e.Address, &e.Started, &e.Seen, &e.KnownSince, &remember)
		e.Seen = s.activity.latest(e.ID, e.Seen)
		if remember || tx.Now().Sub(e.Seen) < longestIdle {
			all = append(all, e)
		}
	}
	return all
}
