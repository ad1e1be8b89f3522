package site

import (
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"holdfast/internal/fair"
)

func TestARouteThatDoesNotSayWhatItCostsAndWhoPaysDoesNotStart(t *testing.T) {
	page := func(*Request) error { return nil }
	bare := func(echo.Context) error { return nil }
	for want, route := range map[string]Route{
		"needs a cost":      {Methods: Reading, Path: "/new", Page: page},
		"needs a payer":     Post("/new", fair.Sends, "", page),
		"/other needs a p":  Post("/other", fair.Stores, "anybody", page),
		"needs no cookie":   {Methods: Reading, Path: "/new", Cost: fair.Stores, Payer: BySession, Bare: bare},
		"needs its methods": {Path: "/new", Cost: fair.Reads, Page: page},
	} {
		router, err := new(Site).Serve([]Route{Get("/fine", page), route}, nil)
		if router != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
