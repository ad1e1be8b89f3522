package sso

import "holdfast/auth/internal/account"

// DemandSignIn returns a note that a new sign-in was demanded now, for one request.
// It travels with the browser, so that a stranger's request stores nothing.
func (s *Service) DemandSignIn(request string) string {
	now := s.accounts.DB.Now()
	return s.sealTicket(ticket{Kind: demandTicket, Grant: s.demandID(request), At: now.UnixMilli()})
}

// SignedInOnDemand reports whether a session answers a note from DemandSignIn.
func (s *Service) SignedInOnDemand(session *account.Session, request, note string) bool {
	t := s.openTicket(note)
	forThisRequest := t.Kind == demandTicket && t.Grant == s.demandID(request)
	signedInSince := session.Authenticated.UnixMilli() >= t.At
	fresh := s.accounts.DB.Now().Sub(session.Authenticated) < s.accounts.Policy.FreshSignIn
	return forThisRequest && signedInSince && fresh
}

func (s *Service) demandID(request string) string { return s.accounts.Keys.Hash("demand", request) }
