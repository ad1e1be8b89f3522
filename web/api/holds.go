package api

import (
	"context"
	"net/http"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/internal/db"
	"holdfast/internal/fair"
	"holdfast/web/site"
)

func (a *api) addHolds() {
	add(a, operation{
		ID: "list-holds", Method: http.MethodGet, Path: "/holds", Summary: "List live or past holds",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.listHolds)
	add(a, operation{
		ID: "get-hold", Method: http.MethodGet, Path: "/holds/{id}", Summary: "Read a hold, and what led to it",
		Needs: apikey.Read, Cost: fair.Reads, Searches: true,
	}, a.getHold)
	add(a, operation{
		ID: "release-hold", Method: http.MethodPost, Path: "/holds/{id}/release", Summary: "End a hold early",
		Description: "Whoever caused the hold may try again too.",
		Needs:       apikey.Support, Cost: site.Stores, Idempotent: true,
	}, a.releaseHold)
}

// NumberPath names a hold or a dispute.
type NumberPath struct {
	ID int64 `path:"id"`
}

type holdSearch struct {
	Paging
	For    string `query:"q" doc:"A user's id, username or contact, a phone number, or an IP address."`
	Reason string `query:"reason" example:"wrong_codes"`
	Lane   string `query:"lane" example:"password"`
	Period string `query:"period" enum:"24h,7d,30d" doc:"Only the holds that began in it."`
	Past   bool   `query:"past" doc:"List those that have ended, instead of the live ones."`
}

func (a *api) listHolds(ctx context.Context, by apikey.Caller, in *holdSearch) (page[admin.Hold], error) {
	q := admin.HoldSearch{For: in.For, Reason: in.Reason, Lane: in.Lane, Period: in.Period, Past: in.Past}
	return numberedPage(in.Paging, func(c db.Cursor) (db.Page[admin.Hold], error) {
		return a.admin.Holds(ctx, admin.Key(by), q, c)
	})
}

func (a *api) getHold(ctx context.Context, by apikey.Caller, in *NumberPath) (admin.HoldStory, error) {
	return a.admin.Hold(ctx, admin.Key(by), in.ID)
}

type releaseInput struct {
	NumberPath
	Body reason
}

func (a *api) releaseHold(ctx context.Context, by apikey.Caller, in *releaseInput) (done, error) {
	return done{}, a.admin.ReleaseHold(ctx, admin.Key(by), in.ID, in.Body.Reason)
}
