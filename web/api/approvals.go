package api

import (
	"context"
	"net/http"
	"time"

	"holdfast/auth"
	"holdfast/auth/apikey"
	"holdfast/internal/fair"
	"holdfast/limits"
	"holdfast/web/site"
)

func (a *api) addApprovals() {
	add(a, operation{
		ID: "ask-approval", Method: http.MethodPost, Path: "/approvals", Summary: "Ask a user to approve something",
		Description: "It sends no message. Send the user's browser to the `url` in the reply.",
		Needs:       apikey.Approvals, Cost: site.Stores, Status: http.StatusCreated, Idempotent: true,
	}, a.askApproval)
	add(a, operation{
		ID: "get-approval", Method: http.MethodGet, Path: "/approvals/{id}", Summary: "Read an approval",
		Description: "Only the key that asked for it can.",
		Needs:       apikey.Approvals, Cost: fair.Reads,
	}, a.getApproval)
	add(a, operation{
		ID: "redeem-approval", Method: http.MethodPost, Path: "/approvals/{id}/redeem", Summary: "Use an approval",
		Description: "Carry out what was approved only if this succeeds.",
		Needs:       apikey.Approvals, Cost: site.Stores, Idempotent: true,
	}, a.redeemApproval)
}

// Approval is how an approval stands.
type Approval struct {
	ID         string    `json:"id"`
	URL        string    `json:"url" doc:"The page where the user answers."`
	Status     string    `json:"status" enum:"pending,approved,redeemed,declined,expired,voided"`
	User       string    `json:"user"`
	Text       string    `json:"text"`
	Reference  string    `json:"reference,omitempty"`
	Factor     string    `json:"factor,omitempty" enum:"passkey,totp,sms" doc:"What the user approved with."`
	Reported   bool      `json:"reported" doc:"The user said that it was not them."`
	CreatedAt  time.Time `json:"created_at"`
	AnsweredAt time.Time `json:"answered_at,omitzero"`
	RedeemedAt time.Time `json:"redeemed_at,omitzero"`
	ExpiresAt  time.Time `json:"expires_at,omitzero" doc:"While it is pending or approved: when it expires."`
}

func (a *api) approval(p *auth.Approval, err error) (Approval, error) {
	if err != nil {
		return Approval{}, err
	}
	out := Approval{
		ID:         p.ID,
		URL:        a.auth.BaseURL.JoinPath(auth.ApprovalPath, p.ID).String(),
		Status:     string(p.Status),
		User:       p.AccountID,
		Text:       p.Text,
		Reference:  p.Reference,
		Factor:     string(p.Factor),
		Reported:   p.Reported,
		CreatedAt:  p.Created,
		AnsweredAt: p.Answered,
		RedeemedAt: p.Redeemed,
	}
	if p.Open() {
		out.ExpiresAt = p.Due
	}
	return out, nil
}

// NewApproval is what an app asks.
type NewApproval struct {
	User      string          `json:"user" doc:"The user's id, which is the sub of their ID tokens."`
	Text      string          `json:"text" doc:"What to approve: one line of up to 120 characters, with no link."`
	Reference string          `json:"reference,omitempty" doc:"Your own name for it, which the user is not shown."`
	ReturnURL string          `json:"return_url,omitempty" doc:"Where the user goes next, with approval=ID added."`
	Factors   []limits.Factor `json:"factors,omitempty" enum:"passkey,totp,sms" doc:"Unless given, any of them."`
}

func (a *api) askApproval(ctx context.Context, by apikey.Caller, in *struct{ Body NewApproval }) (Approval, error) {
	return a.approval(a.auth.AskApproval(ctx, by, auth.ApprovalForm{
		AccountID: in.Body.User,
		Text:      in.Body.Text,
		Reference: in.Body.Reference,
		ReturnURL: in.Body.ReturnURL,
		Factors:   in.Body.Factors,
	}))
}

// ApprovalPath names an approval.
type ApprovalPath struct {
	ID string `path:"id"`
}

func (a *api) getApproval(ctx context.Context, by apikey.Caller, in *ApprovalPath) (Approval, error) {
	return a.approval(a.auth.Approval(ctx, by, in.ID))
}

// Redemption says what the app is about to do.
type Redemption struct {
	Text string `json:"text" doc:"Word it afresh from what you are about to do. It must be what was approved."`
}

type redeemInput struct {
	ApprovalPath
	Body Redemption
}

func (a *api) redeemApproval(ctx context.Context, by apikey.Caller, in *redeemInput) (Approval, error) {
	return a.approval(a.auth.RedeemApproval(ctx, by, in.ID, in.Body.Text))
}
