package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"holdfast/auth/apikey"
	"holdfast/internal/fair"
	"holdfast/internal/problem"
	"holdfast/web/site"
)

// maxBody is above the largest real request, which is a user with a hundred groups.
const maxBody = 32 << 10

// operation declares one thing that a key can ask for.
type operation struct {
	ID          string // such as "get-user"
	Method      string
	Path        string // under Prefix, such as "/users/{id}"
	Summary     string
	Description string
	Needs       apikey.Permission
	Cost        fair.Cost
	Status      int  // of a success; 200 unless set
	Idempotent  bool // it takes an Idempotency-Key, and its work is wrapped in apikey.Once
	Searches    bool // it may read many rows, so a key's such requests take turns
}

// handler carries out an operation. In has huma's tags for the path, the query and the Body.
type handler[In, Out any] func(ctx context.Context, by apikey.Caller, in *In) (Out, error)

// reply is how huma is handed a body.
type reply[Out any] struct{ Body Out }

// call is what is known of a request before its input is read.
type call struct {
	echo.Context
	by apikey.Caller
}

type callKey struct{}

// add makes an operation a part of the description, and a row of the route table.
func add[In, Out any](a *api, op operation, handle handler[In, Out]) {
	huma.Register(a.huma, a.describe(op), func(ctx context.Context, in *In) (*reply[Out], error) {
		c := ctx.Value(callKey{}).(call)
		out, err := carryOut(ctx, c, op, handle, in)
		if err != nil {
			return nil, a.problemOf(c, err)
		}
		return &reply[Out]{Body: out}, nil
	})
	a.routes = append(a.routes, site.Route{
		Methods: []string{op.Method},
		Path:    Prefix + pathParameter.ReplaceAllString(op.Path, ":$1"),
		Cost:    op.Cost,
		Payer:   site.ByKey,
		Bare:    a.guarded(op, a.latest),
	})
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// guarded lets a request reach its operation, and have its body read, only once a key has paid for it.
func (a *api) guarded(op operation, next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		by, err := a.admit(c, op)
		if err != nil {
			return a.fail(c, err)
		}
		setHeaders(c)
		ctx := context.WithValue(c.Request().Context(), callKey{}, call{Context: c, by: by})
		c.SetRequest(c.Request().WithContext(ctx))
		return next(c)
	}
}

func (a *api) admit(c echo.Context, op operation) (apikey.Caller, error) {
	ctx := c.Request().Context()
	by, err := a.keys.Authenticate(ctx, bearerToken(c.Request()), a.site.Source(c))
	if err != nil {
		return by, err
	}
	if err := by.Need(op.Needs); err != nil {
		return by, fmt.Errorf("%w: it needs %s", err, op.Needs)
	}
	if op.Cost == fair.Reads {
		return by, nil
	}
	return by, by.Pay(ctx)
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func carryOut[In, Out any](
	ctx context.Context, c call, op operation, handle handler[In, Out], in *In,
) (out Out, err error) {
	by := c.by
	if op.Idempotent {
		by, err = repeatable(c, op, in)
		if err != nil {
			return out, err
		}
	}
	if !op.Searches {
		return handle(ctx, by, in)
	}
	waitErr := by.InTurn(ctx, func() { out, err = handle(ctx, by, in) })
	return out, cmp.Or(waitErr, err)
}

const (
	idempotencyHeader     = "Idempotency-Key"
	longestIdempotencyKey = 255
)

var errIdempotencyKey = problem.New(http.StatusBadRequest, "bad_idempotency_key",
	"send one Idempotency-Key, of 1 to 255 characters")

// repeatable compares requests as they were understood, so spacing and the order of fields do not matter.
func repeatable(c call, op operation, in any) (apikey.Caller, error) {
	keys := c.Request().Header.Values(idempotencyHeader)
	if len(keys) == 0 {
		return c.by, nil
	}
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > longestIdempotencyKey {
		return c.by, errIdempotencyKey
	}
	request, err := json.Marshal(in)
	return c.by.Repeatable(keys[0], op.ID+" "+string(request)), err
}

func (a *api) describe(op operation) huma.Operation {
	failure := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Problem](), true, "")
	subject, _, _ := strings.Cut(strings.TrimPrefix(op.Path, "/"), "/")
	described := huma.Operation{
		OperationID:   op.ID,
		Method:        op.Method,
		Path:          op.Path,
		Summary:       op.Summary,
		Description:   strings.TrimSpace("Needs the permission `" + string(op.Needs) + "`. " + op.Description),
		Tags:          []string{subject},
		DefaultStatus: op.Status,
		MaxBodyBytes:  maxBody,
		Security:      []map[string][]string{{securityScheme: {string(op.Needs)}}},
		Responses: map[string]*huma.Response{"default": {
			Description: "A problem. With 429 and 503, Retry-After gives the seconds to wait.",
			Content:     map[string]*huma.MediaType{problemType: {Schema: failure}},
		}},
	}
	if op.Idempotent {
		described.Parameters = []*huma.Param{{
			Name: idempotencyHeader, In: "header",
			Description: "Makes the request safe to send again: a repeat gets the first result.",
			Schema:      &huma.Schema{Type: huma.TypeString, MinLength: new(1), MaxLength: new(longestIdempotencyKey)},
		}}
	}
	return described
}
