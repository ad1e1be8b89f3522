// Package api is the JSON API, for an operator's own backend. Each operation is declared once,
// and from that come its row in the route table, the checks on its input and its OpenAPI description.
package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/auth/apikey"
	"holdfast/web/site"
)

// Prefix starts the path of every operation.
const Prefix = "/api/v1"

// Options are what the operations work on.
type Options struct {
	Keys  *apikey.Store
	Admin *admin.Service
}

type api struct {
	site  *site.Site
	auth  *auth.Service
	keys  *apikey.Store
	admin *admin.Service

	huma   huma.API
	latest echo.HandlerFunc // what huma made of the operation that it was last given
	routes []site.Route
}

// Routes returns the API's rows of the route table.
func Routes(s *site.Site, o Options) []site.Route {
	a := &api{site: s, auth: s.Auth, keys: o.Keys, admin: o.Admin}
	a.startHuma()
	a.addUsers()
	a.addUserActions()
	a.addHolds()
	a.addRecords()
	a.addVerifications()
	a.addApprovals()
	a.addDescription()
	s.AnswerErrorsUnder("/api/", a.fail)
	return a.routes
}

// startHuma gives huma a router that serves nothing: its handlers are taken for the route table.
func (a *api) startHuma() {
	adaptHuma()
	router := echo.New()
	router.OnAddRouteHandler = func(_ string, _ echo.Route, handler echo.HandlerFunc, _ []echo.MiddlewareFunc) {
		a.latest = handler
	}
	a.huma = humaecho.NewV4(router, huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info:    &huma.Info{Title: "Holdfast API", Version: "1"},
			Servers: []*huma.Server{{URL: a.auth.BaseURL.String() + Prefix}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{securityScheme: {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats:                      huma.DefaultFormats,
		DefaultFormat:                echo.MIMEApplicationJSON,
		RejectUnknownQueryParameters: true,
	})
}

// adaptHuma sets what huma has only package variables for.
var adaptHuma = sync.OnceFunc(func() {
	huma.NewError = inputProblem
	huma.ValidateStrictCasing = true
	huma.DefaultArrayNullable = false
})

const securityScheme = "key"

// schemaName is a type's name in the description, where no two may share one.
func schemaName(t reflect.Type, hint string) string {
	if t == reflect.TypeFor[admin.DeliveryProblem]() {
		return "DeliveryProblem"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// addDescription serves the OpenAPI description. It holds no secret, so it needs no key.
func (a *api) addDescription() {
	description := sync.OnceValues(func() ([]byte, error) { return json.Marshal(a.huma.OpenAPI()) })
	a.routes = append(a.routes, site.Bare(site.Reading, Prefix+"/openapi.json", func(c echo.Context) error {
		text, err := description()
		if err != nil {
			return a.fail(c, err)
		}
		setHeaders(c)
		return c.JSONBlob(http.StatusOK, text)
	}))
}

var (
	noStore = []string{"no-store"}
	noSniff = []string{"nosniff"}
)

func setHeaders(c echo.Context) {
	header := c.Response().Header()
	header["Cache-Control"] = noStore
	header["X-Content-Type-Options"] = noSniff
}
