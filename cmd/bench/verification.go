//go:build linux

package main

import (
	"encoding/json"
	"net/http"
)

// postJSON sends fields to the API, and returns the id that it gives.
func (v *visit) postJSON(want int, path string, fields map[string]string) (id string) {
	if v.err != nil {
		return ""
	}
	v.json, v.err = json.Marshal(fields)
	r := v.send(want, http.MethodPost, "/api/v1"+path, nil)
	v.json = nil
	var given struct{ ID string }
	if v.err == nil {
		v.err = json.Unmarshal(r.body, &given)
	}
	return given.ID
}

// verification is asking for a code, its delivery and the check, each time for a stranger.
func (r *run) verification() error {
	header, err := r.apiKey("verifications")
	if err != nil {
		return err
	}
	return r.serve(func(p *process) error {
		_, err := r.signIns(p, "API: whole verification", 500, func(v *visit, n int) {
			v.extra = header
			number := phone(n * 61_803_399 % 100_000_000) // few to each range of numbers
			asked := map[string]string{"phone": number, "address": v.address}
			id := v.postJSON(http.StatusCreated, "/verifications", asked)
			typed := map[string]string{"code": r.awaitCode(v, number), "address": v.address}
			v.postJSON(http.StatusOK, "/verifications/"+id+"/check", typed)
		})
		return err
	}, noSendWaits, "LIMITS_KEY_REQUESTS=100000000")
}
