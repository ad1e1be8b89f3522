package problem_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"holdfast/internal/problem"
)

func TestAnErrorAmountsToOneProblem(t *testing.T) {
	short := problem.Invalid(problem.Password, "short", "too short")
	taken := problem.Taken(problem.Username, "taken", "taken")
	outage := problem.New(http.StatusServiceUnavailable, "outage", "no database")
	for _, c := range []struct {
		name string
		err  error
		want *problem.Error
	}{
		{"declared", short, short},
		{"wrapped", fmt.Errorf("line 3: %w", taken), taken},
		{"the first of two", errors.Join(errors.New("plain"), taken, short), taken},
		{"an outage beside a mistake", errors.Join(short, fmt.Errorf("%w: %w", outage, context.Canceled)), outage},
		{"a wait that ran out", fmt.Errorf("hashing: %w", context.DeadlineExceeded), problem.ErrBusy},
		{"undeclared", errors.New("plain"), problem.ErrInternal},
	} {
		if got := problem.Of(c.err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got.Code, c.want.Code)
		}
	}
}
