package api

import (
	"context"
	"net/http"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/internal/db"
	"holdfast/internal/fair"
)

// addRecords adds what a key can only read: disputes, events and figures.
func (a *api) addRecords() {
	add(a, operation{
		ID: "list-disputes", Method: http.MethodGet, Path: "/disputes", Summary: "List open or settled disputes",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.listDisputes)
	add(a, operation{
		ID: "get-dispute", Method: http.MethodGet, Path: "/disputes/{id}", Summary: "Read a dispute",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.getDispute)
	add(a, operation{
		ID: "list-events", Method: http.MethodGet, Path: "/events", Summary: "Search the event log, newest first",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.listEvents)
	add(a, operation{
		ID: "get-status", Method: http.MethodGet, Path: "/status", Summary: "Read the console's figures",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.getStatus)
}

type disputeSearch struct {
	Paging
	Settled bool `query:"settled" doc:"List the settled ones, instead of the open ones."`
}

func (a *api) listDisputes(ctx context.Context, by apikey.Caller, in *disputeSearch) (page[admin.Dispute], error) {
	return numberedPage(in.Paging, func(c db.Cursor) (db.Page[admin.Dispute], error) {
		return a.admin.Disputes(ctx, admin.Key(by), in.Settled, c)
	})
}

type disputeDetails struct {
	admin.Dispute
	Values []admin.Disputed `json:"values,omitempty" doc:"The contacts and factors that are in dispute."`
}

func (a *api) getDispute(ctx context.Context, by apikey.Caller, in *NumberPath) (disputeDetails, error) {
	details, err := a.admin.Dispute(ctx, admin.Key(by), in.ID)
	return disputeDetails{Dispute: details.Dispute, Values: details.Values}, err
}

type eventSearch struct {
	Paging
	User    string `query:"user" doc:"A user's id, username or contact."`
	Kind    string `query:"kind" example:"signed_in"`
	Address string `query:"address" doc:"An IP address."`
	By      string `query:"by" doc:"Who acted: a username, 'command', 'key' for any key, or 'key (NAME)'."`
	From    string `query:"from" doc:"A day in UTC, or an RFC 3339 time."`
	To      string `query:"to" doc:"A day, which is included, or a time, which is not."`
}

func (a *api) listEvents(ctx context.Context, by apikey.Caller, in *eventSearch) (page[admin.Event], error) {
	q := admin.EventSearch{Account: in.User, Kind: in.Kind, Address: in.Address, By: in.By, From: in.From, To: in.To}
	return numberedPage(in.Paging, func(c db.Cursor) (db.Page[admin.Event], error) {
		return a.admin.Events(ctx, admin.Key(by), q, c)
	})
}

type statusInput struct {
	Period string `query:"period" enum:"24h,7d,30d" default:"24h"`
}

func (a *api) getStatus(ctx context.Context, by apikey.Caller, in *statusInput) (admin.Status, error) {
	return a.admin.Status(ctx, admin.Key(by), in.Period)
}
