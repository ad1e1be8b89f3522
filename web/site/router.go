package site

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/internal/problem"
	"holdfast/templates"
)

// errPanicked says that a handler panicked, and that this has been logged.
var errPanicked = errors.New("a handler panicked")

// NewRouter makes a router that logs a panic in any of its routes, and answers it with
// an error. Every handler that the program serves is behind one.
func NewRouter(log *slog.Logger) *echo.Echo {
	router := echo.New()
	router.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			defer recoverPanic(log, c)
			return next(c)
		}
	})
	return router
}

// withoutTrailingSlash serves /login/ as /login. It redirects nobody, so forms and proxies are served too.
func withoutTrailingSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.Path; len(path) > 1 && strings.HasSuffix(path, "/") {
			r = r.Clone(r.Context())
			r.URL.Path = strings.TrimSuffix(path, "/")
			r.URL.RawPath = strings.TrimSuffix(r.URL.RawPath, "/")
		}
		next.ServeHTTP(w, r)
	})
}

func recoverPanic(log *slog.Logger, c echo.Context) {
	cause := recover()
	if cause == nil {
		return
	}
	// The route, not the path, which may hold a link's token.
	log.Error("request panicked", "route", c.Path(), "panic", cause, "stack", string(debug.Stack()))
	if c.Response().Committed {
		panic(http.ErrAbortHandler) // breaks the connection, so that half a reply never passes for the whole
	}
	clear(c.Response().Header()) // they may say who is signed in, or where to go
	c.Error(errPanicked)
}

// notPages is the part of the site whose errors are not pages.
type notPages struct {
	prefix string
	fail   func(echo.Context, error) error
}

// AnswerErrorsUnder has fail answer a panic or a missing route, for the paths that start with prefix.
func (s *Site) AnswerErrorsUnder(prefix string, fail func(echo.Context, error) error) {
	s.notPages = notPages{prefix: prefix, fail: fail}
}

// routerError answers what did not reach a page's handler, or did not come back from it.
// Only a closed connection can make that fail.
func (s *Site) routerError(err error, c echo.Context) {
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		err = &problem.Error{Code: "no_route", Status: routing.Code, Message: "no route has that method and path"}
	}
	if s.notPages.fail != nil && strings.HasPrefix(c.Request().URL.Path, s.notPages.prefix) {
		_ = s.notPages.fail(c, err)
		return
	}
	r := s.newRequest(c)
	if errors.Is(err, errPanicked) {
		_ = r.Show(http.StatusInternalServerError, templates.OutcomePage(templates.Broken, time.Time{}))
		return
	}
	_ = r.fail(err)
}
