package site

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"holdfast/internal/fair"
)

// Route is a row of the route table, which is the only way to serve anything. A request
// that hashes, stores or sends without its row saying so fails, and so does one that
// nobody has paid for.
type Route struct {
	Methods []string
	Path    string
	Cost    fair.Cost
	Payer   Payer // needed unless the route only reads

	// One of these answers the request. A bare handler does without cookies, forms and pages.
	Page Handler
	Bare echo.HandlerFunc
}

// Payer says whose share a request is charged to.
type Payer string

// The payers.
const (
	// ByBrowser is the account that knows the browser or has vouched for it, and else its source.
	ByBrowser Payer = "browser"
	// BySession is the account that is signed in.
	BySession Payer = "session"
	// ByToken is the account that a link, code or token in the request belongs to. Only the
	// operation can tell which, so it charges the request itself, and can only read until then.
	ByToken Payer = "token"
	// ByKey is the API key that the request carries.
	ByKey Payer = "key"
	// Waived passes every share, and only waits its turn. It is for what an owner does to
	// take an account back, and each such operation bounds what it stores and sends.
	Waived Payer = "waived"
)

// The usual costs. A wrong secret can start a hold, and a sign-in can cancel a recovery,
// and the owner is told of both, so most forms that store can also send.
const (
	Stores            = fair.Stores
	StoresSends       = fair.Stores | fair.Sends
	HashesStoresSends = fair.Hashes | fair.Stores | fair.Sends
)

// Reading are the methods that may change nothing.
var Reading = []string{http.MethodGet, http.MethodHead}

// Get is a page that only reads.
func Get(path string, h Handler) Route {
	return Route{Methods: Reading, Path: path, Cost: fair.Reads, Page: h}
}

// Post is a form.
func Post(path string, cost fair.Cost, payer Payer, h Handler) Route {
	return Route{Methods: []string{http.MethodPost}, Path: path, Cost: cost, Payer: payer, Page: h}
}

// Ask is a form that only reads.
func Ask(path string, h Handler) Route { return Post(path, fair.Reads, "", h) }

// Bare is a route that only reads, and is no page.
func Bare(methods []string, path string, h echo.HandlerFunc) Route {
	return Route{Methods: methods, Path: path, Cost: fair.Reads, Bare: h}
}

// Check refuses a row that does not say what it can cost and who pays.
func (route Route) Check() error {
	var lack string
	switch {
	case len(route.Methods) == 0 || (route.Page == nil) == (route.Bare == nil):
		lack = "its methods and one handler"
	case route.Cost == 0:
		lack = "a cost"
	case route.Cost == fair.Reads:
		return nil
	case route.Payer == ByToken:
		return nil
	case route.Payer == ByKey && route.Bare != nil:
		return nil
	case route.Bare != nil:
		lack = "a payer that needs no cookie"
	case route.Payer == ByBrowser, route.Payer == BySession, route.Payer == Waived:
		return nil
	default:
		lack = "a payer"
	}
	return fmt.Errorf("the route %s needs %s", route.Path, lack)
}

// Router serves a route table.
type Router struct {
	http.Handler
	routes []Route
}

// Routes returns the table.
func (r *Router) Routes() []Route { return r.routes }

// Serve returns the handler of a route table, unless a row is incomplete. count, unless nil,
// is told of every reply.
func (s *Site) Serve(routes []Route, count func(route string, status int)) (*Router, error) {
	router := NewRouter(s.Log)
	router.HTTPErrorHandler = s.routerError
	if count != nil {
		router.Use(counting(count))
	}
	var faults error
	for _, route := range routes {
		faults = errors.Join(faults, route.Check())
		router.Match(route.Methods, route.Path, s.ticketed(route))
	}
	if faults != nil {
		return nil, faults
	}
	return &Router{Handler: withoutTrailingSlash(router), routes: routes}, nil
}

func counting(count func(route string, status int)) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Before(func() { count(c.Path(), c.Response().Status) })
			return next(c)
		}
	}
}

// ticketed holds a route's requests to what its row says.
func (s *Site) ticketed(route Route) echo.HandlerFunc {
	handler := route.Bare
	if route.Page != nil {
		handler = s.page(route)
	}
	return func(c echo.Context) error {
		ctx, ticket := fair.Issue(c.Request().Context(), route.Cost)
		defer ticket.Close()
		c.SetRequest(c.Request().WithContext(ctx))
		return handler(c)
	}
}

// page wraps a route's handler in everything that a page needs, in order.
func (s *Site) page(route Route) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := s.newRequest(c)
		if err := r.readForm(); err != nil {
			return r.fail(err)
		}
		s.replies.arrived(r.had)
		if route.Cost == fair.Reads || r.Field(onceField) == "" {
			return r.serve(route)
		}
		return r.serveOnce(func() error { return r.serve(route) })
	}
}

func (r *Request) serve(route Route) error {
	if err := r.pay(route.Payer); err != nil {
		return r.fail(err)
	}
	if err := route.Page(r); err != nil {
		return r.fail(err)
	}
	return nil
}

func (r *Request) pay(payer Payer) error {
	switch payer {
	case ByBrowser:
		return r.site.Auth.ChargeBrowser(r.Ctx(), r.Browser)
	case BySession:
		signedIn, err := r.HasSession()
		if !signedIn { // nobody pays, so the handler can only read
			return err
		}
		return r.site.Auth.ChargeSession(r.Ctx(), r.Session)
	case Waived:
		return r.site.Auth.Waive(r.Ctx(), r.Browser)
	}
	return nil
}
