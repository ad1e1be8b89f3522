package tests

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// backend calls the API with one key. It is safe for parallel calls.
type backend struct {
	t   testing.TB
	URL string // of the server
	Key string
}

// object is a JSON object.
type object = map[string]any

// Backend makes a key with some permissions, which have commas between.
func (s *server) Backend(name, may string) *backend {
	s.t.Helper()
	return &backend{t: s.t, URL: s.URL, Key: strings.TrimSpace(s.Run("api-key", "add", name, "--may", may))}
}

// At is the same backend calling another instance.
func (b *backend) At(url string) *backend { return &backend{t: b.t, URL: url, Key: b.Key} }

func (b *backend) Get(path string) *apiReply {
	b.t.Helper()
	return b.Call(http.MethodGet, path, nil)
}

func (b *backend) Post(path string, body any, headers ...string) *apiReply {
	b.t.Helper()
	return b.Call(http.MethodPost, path, body, headers...)
}

// Call sends a body as JSON, or as it is if it is a string. Headers are names and values in turn.
// If no reply comes, the status is 0.
func (b *backend) Call(method, path string, body any, headers ...string) *apiReply {
	b.t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, _ := json.Marshal(body)
		text = string(encoded)
	}
	reply := &apiReply{t: b.t, asked: method + " " + path}
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.URL+"/api/v1"+path, strings.NewReader(text))
	if err != nil {
		reply.Body = err.Error()
		return reply
	}
	request.Close = true // the server may be restarted before the next call
	request.Header.Set("Authorization", "Bearer "+b.Key)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		reply.Body = err.Error()
		return reply
	}
	defer response.Body.Close()
	raw, _ := io.ReadAll(response.Body)
	reply.Status, reply.Header, reply.Body = response.StatusCode, response.Header, string(raw)
	_ = json.Unmarshal(raw, &reply.JSON) // it stays nil unless the body is an object
	return reply
}

type apiReply struct {
	t      testing.TB
	asked  string
	Status int
	Header http.Header
	Body   string
	JSON   object
}

func (r *apiReply) Want(status int) *apiReply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s got %d, want %d: %s", r.asked, r.Status, status, r.Body)
	}
	return r
}

// WantProblem also checks the form of the problem, and that a wait is told.
func (r *apiReply) WantProblem(status int, code string) *apiReply {
	r.t.Helper()
	r.Want(status)
	isProblem := r.Header.Get("Content-Type") == "application/problem+json" && r.JSON["status"] == float64(status)
	if !isProblem || r.Text("code") != code {
		r.t.Fatalf("%s got %s %s, want the problem %s", r.asked, r.Header.Get("Content-Type"), r.Body, code)
	}
	if status == http.StatusTooManyRequests && r.Header.Get("Retry-After") == "" {
		r.t.Fatalf("%s got no Retry-After", r.asked)
	}
	return r
}

// Text is a field of the reply, or "" if it has no such text.
func (r *apiReply) Text(field string) string {
	text, _ := r.JSON[field].(string)
	return text
}

// UserID is the id of the account with a username, which is also its sub.
func (s *server) UserID(name string) string {
	s.t.Helper()
	var user struct{ ID string }
	if err := json.Unmarshal([]byte(s.Run("user", "show", name, "--json")), &user); err != nil {
		s.t.Fatal(err)
	}
	return user.ID
}
