package auth

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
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

	Username, Name, Email, Language string
	Groups                          []string
	Admin                           bool
	CoolingUntil                    time.Time

	tokenHash   string
	remember    bool
	olderFactor bool // opened with a factor from before the latest cooling-off
	seen        atomic.Int64
	stored      atomic.Int64 // the last value of seen that was, or is about to be, written
}

// Strong reports whether the sign-in used an authenticator app or a passkey.
func (s *Session) Strong() bool {
	return slices.Contains(s.Methods, string(limits.TOTP)) || slices.Contains(s.Methods, string(limits.Passkey))
}

// Session returns the live session that a token opens, or ErrNoSession. A cached
// one costs no query and no write.
func (s *Service) Session(ctx context.Context, token string) (*Session, error) {
	if token == "" {
		return nil, ErrNoSession
	}
	return s.cachedSession(ctx, token, func(tx db.ReadTx) (*Session, bool) {
		session, _, found := s.session(tx, tokenID(token))
		return session, found && secret.Equal(session.tokenHash, s.tokenHash(token))
	})
}

// cachedSession returns the session that load finds, keeping it under key until
// its account is signalled. Using it counts as activity.
func (s *Service) cachedSession(ctx context.Context, key string, load func(db.ReadTx) (*Session, bool)) (*Session, error) {
	now := s.db.Now()
	session, ok := s.sessions.Get(key)
	if !ok || !s.sessionLive(session, now) { // another instance may have seen it more lately
		stamp := s.db.Stamp()
		err := s.db.Read(ctx, func(tx db.ReadTx) error {
			if session, ok = load(tx); !ok {
				return ErrNoSession
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		s.sessions.Put(session.pack(key), session.AccountID, stamp, session)
	}
	session.seen.Store(now.UnixMilli())
	if now.UnixMilli()-session.stored.Load() >= s.policy.SessionIdle.Milliseconds()/activityGrains {
		session.stored.Store(now.UnixMilli())
		s.activity.note(session.ID, now)
	}
	return session, nil
}

// pack moves a session's texts, and its cache key, into one piece of memory. With
// many sessions cached, the collector's time goes by how many pieces there are.
func (s *Session) pack(key string) string {
	lists := slices.Concat(s.Groups, s.Methods)
	s.Groups, s.Methods = lists[:len(s.Groups):len(s.Groups)], lists[len(s.Groups):]
	texts := []*string{&key, &s.Username, &s.Name, &s.Email, &s.Language, &s.ID, &s.AccountID, &s.DeviceID, &s.CSRF, &s.tokenHash}
	for i := range lists {
		texts = append(texts, &lists[i])
	}
	var joined []byte
	for _, text := range texts {
		joined = append(joined, *text...)
	}
	rest := string(joined)
	for _, text := range texts {
		*text, rest = rest[:len(*text)], rest[len(*text):]
	}
	return key
}

func (s *Service) sessionLive(session *Session, now time.Time) bool {
	idle := now.Sub(time.UnixMilli(session.seen.Load()))
	return now.Before(session.Expires) && (session.remember || idle < s.policy.SessionIdle)
}

// session loads a live session and its account.
func (s *Service) session(tx db.ReadTx, id string) (*Session, *Account, bool) {
	session := &Session{ID: strings.Clone(id)}
	var methods string
	var factorIn int64
	var seen time.Time
	if !tx.Row(`SELECT account_id, device_id, token_hash, methods, factor_in, remember, authenticated, seen, expires
		FROM sessions WHERE id = $1`, id).Scan(&session.AccountID, &session.DeviceID, &session.tokenHash,
		&methods, &factorIn, &session.remember, &session.Authenticated, &seen, &session.Expires) {
		return nil, nil, false
	}
	seen = s.activity.latest(id, seen)
	session.seen.Store(seen.UnixMilli())
	session.stored.Store(seen.UnixMilli())
	a, found := s.account(tx, session.AccountID)
	if !found || a.Disabled || a.Frozen() || !s.sessionLive(session, tx.Now()) {
		return nil, nil, false
	}
	session.Methods, session.CSRF = strings.Split(methods, ","), s.keys.Hash("csrf", id)
	session.Username, session.Name, session.Email, session.Language = a.Username, a.Name, a.Email(), a.Language
	session.Groups, session.Admin, session.CoolingUntil = a.Groups, a.Admin, a.CoolingUntil
	session.olderFactor = factorIn < a.coolingFrom
	return session, a, true
}

// startSession gives the browser a new token. Signing in again as the same person
// keeps the session's id, so the apps that hang on it stay signed in.
func (s *Service) startSession(tx *db.WriteTx, c *Client, accountID, deviceID, methods string, factorIn int64, remember bool) {
	id := secret.NewID()
	if c.Session != "" {
		if old, _, found := s.session(tx, tokenID(c.Session)); found && secret.Equal(old.tokenHash, s.tokenHash(c.Session)) {
			if dropSession(tx, old.AccountID, old.ID); old.AccountID == accountID {
				id, remember = old.ID, remember || old.remember
			}
		}
	}
	life := s.policy.SessionLife
	if remember {
		life = s.policy.StayLife
	}
	token, hash := s.newToken(id)
	tx.Exec(`INSERT INTO sessions (id, account_id, token_hash, device_id, methods, factor_in, remember, browser, address, authenticated, seen, expires)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11)`,
		id, accountID, hash, deviceID, methods, factorIn, remember, c.browser(), c.address(), tx.Now(), tx.Now().Add(life))
	tx.AfterCommit(func() { c.Session, c.Remember = token, remember })
}

// endSession is a sign-out, which apps' offline grants do not survive.
func endSession(tx *db.WriteTx, accountID, id string) {
	endBrowserGrants(tx, accountID, id)
	dropSession(tx, accountID, id)
}

func dropSession(tx *db.WriteTx, accountID, id string) {
	tx.Exec("DELETE FROM sessions WHERE account_id = $1 AND id = $2", accountID, id)
	tx.Signal(accountID)
}

// endSessions ends all of an account's sessions but one, which may be "".
func endSessions(tx *db.WriteTx, accountID, except string) {
	endGrants(tx, accountID, except)
	tx.Exec("DELETE FROM sessions WHERE account_id = $1 AND id <> $2", accountID, except)
	tx.Signal(accountID)
}

// SignOut ends the browser's session. The browser stays known.
func (s *Service) SignOut(ctx context.Context, c *Client, session *Session) error {
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		endSession(tx, session.AccountID, session.ID)
		c.record(tx, events.SignedOut, session.AccountID, "")
		if c.Flow != "" {
			s.deleteFlow(tx, s.flowID(c.Flow))
		}
		tx.AfterCommit(func() { c.Session, c.Flow = "", "" })
		return nil
	})
}

// EndSession ends one of a person's sessions, or all others if id is empty.
func (s *Service) EndSession(ctx context.Context, c *Client, session *Session, id string) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		if id == "" {
			endSessions(tx, a.ID, session.ID)
		} else {
			endSession(tx, a.ID, tokenID(id))
		}
		endLinks(tx, a.ID, ConfirmLink) // an ended session may have asked for it
		c.record(tx, events.SignedOut, a.ID, "elsewhere")
		return nil
	})
}

// SessionEntry is a session as a list shows it.
type SessionEntry struct {
	ID      string    `json:"id"`
	Browser string    `json:"browser"`
	Address string    `json:"address"`
	Started time.Time `json:"signed_in"`
	Seen    time.Time `json:"last_used"`
}

func (s *Service) sessionsOf(tx db.ReadTx, accountID string) (all []SessionEntry) {
	for row := range tx.Rows(`SELECT id, browser, address, authenticated, seen, remember FROM sessions
		WHERE account_id = $1 AND expires > $2 ORDER BY seen DESC LIMIT $3`, accountID, tx.Now(), longestList) {
		var e SessionEntry
		var remember bool
		row.Scan(&e.ID, &e.Browser, &e.Address, &e.Started, &e.Seen, &remember)
		// One grain more, so that no session that still works is missing from the list.
		if e.Seen = s.activity.latest(e.ID, e.Seen); remember || tx.Now().Sub(e.Seen) < s.policy.SessionIdle+s.policy.SessionIdle/activityGrains {
			all = append(all, e)
		}
	}
	return all
}

// activityGrains is how many times, in the idle limit, a busy session's use is
// written down. A crash can shorten its idle time by one grain.
const activityGrains = 24

// activity is the use of sessions that has not been written yet.
type activity struct {
	mu   sync.Mutex
	seen map[string]time.Time
}

func (a *activity) note(id string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.seen = map[string]time.Time{}
	}
	a.seen[id] = at
}

func (a *activity) latest(id string, stored time.Time) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := a.seen[id]; at.After(stored) {
		return at
	}
	return stored
}

func (s *Service) writeActivity(ctx context.Context) error {
	s.activity.mu.Lock()
	waiting := maps.Clone(s.activity.seen)
	s.activity.mu.Unlock()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(waiting)), 200) {
		err := s.db.Write(ctx, func(tx *db.WriteTx) error {
			for _, id := range ids {
				tx.Exec("UPDATE sessions SET seen = $2 WHERE id = $1 AND seen < $2", id, waiting[id])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	maps.DeleteFunc(s.activity.seen, func(id string, at time.Time) bool { return at.Equal(waiting[id]) })
	return nil
}
