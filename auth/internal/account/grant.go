package account

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
)

// A grant is one sign-in to one OpenID Connect app. Package sso makes and uses them.

// OfflineScope lets a grant outlast the session that made it, short of a sign-out.
const OfflineScope = "offline_access"

// AppEntry is an app that holds tokens or keeps a session for an account, as a list shows it.
type AppEntry struct {
	ClientID string    `json:"client_id"`
	Scopes   []string  `json:"scopes"`
	Browsers []string  `json:"browsers"`
	Used     time.Time `json:"last_used"`
}

// AppsOf lists the apps that an account is signed in to, the most recently used first.
func (s *Store) AppsOf(tx db.ReadTx, accountID string) (all []AppEntry) {
	const query = `SELECT client_id, session_id, scopes, browser, used FROM grants
		WHERE account_id = $1 AND turn > 0 AND expires > $2 ORDER BY used DESC, client_id`
	sessions := s.SessionsOf(tx, accountID)
	kept := keptSessions(tx, accountID)
	for row := range tx.Rows(query, accountID, tx.Now()) {
		var clientID, sessionID, scopeList, browser string
		var used time.Time
		row.Scan(&clientID, &sessionID, &scopeList, &browser, &used)
		scopes := strings.Fields(scopeList)
		offline := slices.Contains(scopes, OfflineScope)
		isKept := slices.ContainsFunc(kept, func(k keptSession) bool {
			return k.clientID == clientID && k.sessionID == sessionID
		})
		if !offline && !isKept && hasEnded(sessionID, sessions) {
			continue
		}
		i := slices.IndexFunc(all, func(e AppEntry) bool { return e.ClientID == clientID })
		if i < 0 {
			i = len(all)
			all = append(all, AppEntry{ClientID: clientID, Used: used})
		}
		all[i].Scopes = union(all[i].Scopes, scopes...)
		all[i].Browsers = union(all[i].Browsers, browser)
	}
	for _, k := range kept { // their grants may be gone
		listed := slices.ContainsFunc(all, func(e AppEntry) bool { return e.ClientID == k.clientID })
		if !listed {
			entry := AppEntry{ClientID: k.clientID, Scopes: []string{}, Browsers: []string{}, Used: k.started}
			all = append(all, entry)
		}
	}
	slices.SortStableFunc(all, func(a, b AppEntry) int { return b.Used.Compare(a.Used) })
	return all
}

// keptSession is one that an app has not been told to end.
type keptSession struct {
	clientID, sessionID string
	started             time.Time
}

func keptSessions(tx db.ReadTx, accountID string) (all []keptSession) {
	const query = "SELECT client_id, session_id, started FROM app_sessions WHERE account_id = $1 ORDER BY started DESC"
	for row := range tx.Rows(query, accountID) {
		var k keptSession
		row.Scan(&k.clientID, &k.sessionID, &k.started)
		all = append(all, k)
	}
	return all
}

// hasEnded reports whether a session is surely not among the live ones. A full list
// may have been cut short, and no live grant may go missing.
func hasEnded(sessionID string, live []SessionEntry) bool {
	listed := slices.ContainsFunc(live, func(e SessionEntry) bool { return e.ID == sessionID })
	return !listed && len(live) < LongestList
}

func union(set []string, more ...string) []string {
	all := slices.Concat(set, more)
	slices.Sort(all)
	return slices.Compact(all)
}
