package api

import (
	"context"
	"math"
	"net/http"
	"time"

	"holdfast/auth"
	"holdfast/auth/apikey"
	"holdfast/internal/fair"
	"holdfast/web/site"
)

func (a *api) addVerifications() {
	add(a, operation{
		ID: "send-verification", Method: http.MethodPost, Path: "/verifications",
		Summary:     "Text a code to a phone number",
		Description: "The same request again is a resend, which repeats the code while it has time left.",
		Needs:       apikey.Verifications, Cost: site.StoresSends, Status: http.StatusCreated, Idempotent: true,
	}, a.sendVerification)
	add(a, operation{
		ID: "get-verification", Method: http.MethodGet, Path: "/verifications/{id}",
		Summary: "See how a verification and its text stand",
		Needs:   apikey.Verifications, Cost: fair.Reads,
	}, a.getVerification)
	add(a, operation{
		ID: "check-verification", Method: http.MethodPost, Path: "/verifications/{id}/check",
		Summary:     "Check the code that a person typed",
		Description: "Only 200 means that it was right, and that comes once. Otherwise it is 400, or 429 if too early.",
		Needs:       apikey.Verifications, Cost: site.StoresSends,
	}, a.checkVerification)
	add(a, operation{
		ID: "revoke-device-tokens", Method: http.MethodPost, Path: "/verifications/revoke-tokens",
		Summary: "Revoke a number's device tokens",
		Needs:   apikey.Verifications, Cost: site.Stores,
	}, a.revokeDeviceTokens)
}

// NewVerification asks for a code.
type NewVerification struct {
	Phone       string `json:"phone" example:"+12025550119"`
	Address     string `json:"address" example:"203.0.113.7" doc:"The IP address of the person, not of the backend."`
	Text        string `json:"text,omitempty" doc:"What the code is for: one line with no link."`
	DeviceToken string `json:"device_token,omitempty" doc:"The last one that this device was given for the number."`
	Language    string `json:"language,omitempty" pattern:"^[A-Za-z0-9-]{0,35}$" example:"hi" doc:"Of the text."`
}

// Verification is a code that was texted to a number.
type Verification struct {
	ID          string    `json:"id"`
	Phone       string    `json:"phone" doc:"In E.164 form."`
	Status      string    `json:"status" enum:"pending,verified,expired"`
	KnownDevice bool      `json:"known_device" doc:"Whether a live device token came with it."`
	Delivery    string    `json:"delivery" enum:"queued,sent,late,failed" doc:"What became of the newest text."`
	ExpiresAt   time.Time `json:"expires_at" doc:"When the code stops working."`
	ExpiresIn   int       `json:"expires_in" doc:"The seconds until then."`
	ResendAt    time.Time `json:"resend_at" doc:"When another text may be asked for."`
	ResendIn    int       `json:"resend_in" doc:"The seconds until then."`
}

func (a *api) verificationOf(v auth.Verification) Verification {
	secondsUntil := func(t time.Time) int { return max(0, int(math.Ceil(t.Sub(a.site.Clock()).Seconds()))) }
	return Verification{
		ID:          v.ID,
		Phone:       string(v.Phone),
		Status:      string(v.Status),
		KnownDevice: v.KnownDevice,
		Delivery:    v.Delivery,
		ExpiresAt:   v.Expires.UTC(),
		ExpiresIn:   secondsUntil(v.Expires),
		ResendAt:    v.ResendAt.UTC(),
		ResendIn:    secondsUntil(v.ResendAt),
	}
}

type sendVerificationInput struct{ Body NewVerification }

func (a *api) sendVerification(ctx context.Context, by apikey.Caller, in *sendVerificationInput) (Verification, error) {
	v, err := a.auth.SendVerification(ctx, by, auth.VerificationRequest(in.Body))
	return a.verificationOf(v), err
}

// VerificationPath names a verification.
type VerificationPath struct {
	ID string `path:"id"`
}

func (a *api) getVerification(ctx context.Context, by apikey.Caller, in *VerificationPath) (Verification, error) {
	v, err := a.auth.Verification(ctx, by, in.ID)
	return a.verificationOf(v), err
}

// TypedCode is a person's answer to a verification.
type TypedCode struct {
	Code    string `json:"code" example:"123456" doc:"As it was typed. It has 6 digits, or 10 after much guessing."`
	Address string `json:"address" example:"203.0.113.7" doc:"The IP address of the person, not of the backend."`
}

type checkVerificationInput struct {
	VerificationPath
	Body TypedCode
}

// VerifiedNumber is what a right code gives.
type VerifiedNumber struct {
	ID          string    `json:"id"`
	Status      string    `json:"status" enum:"verified"`
	Phone       string    `json:"phone" doc:"The number that is now proved, in E.164 form."`
	DeviceToken string    `json:"device_token" doc:"Keep it on the device, in place of any earlier one."`
	KnownSince  time.Time `json:"device_known_since" doc:"When this device first proved the number."`
}

func (a *api) checkVerification(
	ctx context.Context, by apikey.Caller, in *checkVerificationInput,
) (VerifiedNumber, error) {
	number, err := a.auth.CheckVerification(ctx, by, in.ID, in.Body.Code, in.Body.Address)
	return VerifiedNumber{
		ID:          in.ID,
		Status:      string(auth.Verified),
		Phone:       string(number.Phone),
		DeviceToken: number.DeviceToken,
		KnownSince:  number.KnownSince.UTC(),
	}, err
}

// TokensToRevoke names a number's devices, or one of them.
type TokensToRevoke struct {
	Phone       string `json:"phone" example:"+12025550119"`
	DeviceToken string `json:"device_token,omitempty" doc:"If given, only its device is revoked."`
}

type revokeTokensInput struct{ Body TokensToRevoke }

// RevokedTokens counts what was revoked.
type RevokedTokens struct {
	Revoked int64 `json:"revoked"`
}

func (a *api) revokeDeviceTokens(ctx context.Context, by apikey.Caller, in *revokeTokensInput) (RevokedTokens, error) {
	revoked, err := a.auth.RevokeDeviceTokens(ctx, by, in.Body.Phone, in.Body.DeviceToken)
	return RevokedTokens{Revoked: revoked}, err
}
