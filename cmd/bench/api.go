//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strings"

	"holdfast/internal/secret"
)

// apiKey makes a key, and returns it as a header.
func (r *run) apiKey(may string) (header string, err error) {
	key, err := r.command(nil, "api-key", "add", "bench-"+secret.NewID(), "--may", may).Output()
	if err != nil {
		return "", fmt.Errorf("making a key: %w", err)
	}
	return "Authorization: Bearer " + strings.TrimSpace(string(key)) + "\r\n", nil
}

func (r *run) readUser() error {
	header, err := r.apiKey("read")
	if err != nil {
		return err
	}
	return r.serve(func(p *process) error {
		return r.steady(p, "API: reading a user", func(v *visit, n int) {
			v.extra = header
			v.get(http.StatusOK, "/api/v1/users/"+r.id(r.pick(n)))
		})
	})
}
