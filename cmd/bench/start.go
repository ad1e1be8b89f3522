//go:build linux

package main

import (
	"errors"
	"net/http"
	"os"
	"regexp"
	"time"
)

func (r *run) startUp() error {
	var starts figures
	var idle float64
	for i := range 9 {
		err := r.serve(func(p *process) error {
			starts.latencies = append(starts.latencies, p.startUp)
			if i == 0 {
				time.Sleep(3 * time.Second) // for the first rounds of upkeep
				idle = p.memory("VmRSS")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	median := starts.percentile(50)
	r.note("Start to first reply takes %.0f ms (median of 9). Idle memory is %.0f MiB.", ms(median), idle)
	if r.size == large {
		r.note("The database takes %.0f MiB.", r.diskMiB())
	}
	return nil
}

var styleSheet = regexp.MustCompile(`"(/static/[^"]+/)app\.css"`)

// firstLoad adds up the page and every file that it can ask for.
func (r *run) firstLoad(p *process) error {
	_, err := forEach(p, 1, func(v *visit, _ int) {
		v.extra = "Accept-Encoding: gzip\r\n"
		page := v.get(http.StatusOK, "/login").body
		total := len(page)
		folder := styleSheet.FindSubmatch(page)
		if v.err == nil && folder == nil {
			v.err = errors.New("the sign-in page names no style sheet")
		}
		files, err := os.ReadDir("static/files")
		v.err = errors.Join(v.err, err)
		if v.err != nil {
			return
		}
		for _, file := range files {
			total += len(v.get(http.StatusOK, string(folder[1])+file.Name()).body)
		}
		r.note("The first load of the sign-in page is %.1f KB.", float64(total)/1000)
	})
	return err
}
