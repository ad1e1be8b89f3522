package api

import (
	"encoding/base64"
	"net/http"
	"strconv"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

var errCursor = problem.New(http.StatusBadRequest, "bad_cursor", "the cursor must be the next of an earlier page")

// Paging asks for one page of a list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page. A short or empty page can have one too."`
}

// cursorOf spells a place in a list so that it needs no escaping in an address.
func cursorOf(place string) string { return base64.RawURLEncoding.EncodeToString([]byte(place)) }

func (p Paging) place() (string, error) {
	place, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return "", errCursor
	}
	return string(place), nil
}

// numberedPage is a page of a list whose rows have numbers.
func numberedPage[T any](p Paging, find func(db.Cursor) (db.Page[T], error)) (page[T], error) {
	c := db.Cursor{Most: p.Limit}
	place, err := p.place()
	if err != nil {
		return page[T]{}, err
	}
	if place != "" {
		c.Before, err = strconv.ParseInt(place, 10, 64)
		if err != nil || c.Before < 1 {
			return page[T]{}, errCursor
		}
	}
	found, err := find(c)
	result := page[T]{Items: found.Items}
	if found.Next != 0 {
		result.Next = cursorOf(strconv.FormatInt(found.Next, 10))
	}
	return result, err
}
