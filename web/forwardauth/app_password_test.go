package forwardauth

import (
	"net/http"
	"strings"
	"testing"

	"holdfast/auth/sso"
)

// The standard library's reading of Basic is the reference.
func FuzzAppPasswordIn(f *testing.F) {
	seeds := []string{"", "Basic", "Basic !", "basic YTpoZmFwX3g=", "Basic aGZhcF94", "Bearer  hfap_x", "Bearer x"}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, authorization string) {
		request := http.Request{Header: http.Header{"Authorization": {authorization}}}
		got := appPasswordIn(request.Header)
		if got != "" && !strings.HasPrefix(got, sso.AppPasswordPrefix) {
			t.Errorf("%q gave %q, which is the app's own", authorization, got)
		}
		_, want, basic := request.BasicAuth()
		ours := basic && strings.HasPrefix(want, sso.AppPasswordPrefix) && len(authorization) <= longestAuthorization
		if ours && got != want {
			t.Errorf("%q gave %q, want %q", authorization, got, want)
		}
	})
}
