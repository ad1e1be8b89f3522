package auth

import (
	"errors"
	"testing"
)

func TestAFactorSignsInOnlyForAPurposeThatIsNamed(t *testing.T) {
	for _, purpose := range []Purpose{Adding, Recovering, "", "approval"} {
		// Nothing is given to work with, so the refusal must come before anything is done.
		err := new(Service).passed(nil, &Browser{}, &Flow{Purpose: purpose, AccountID: "owner"}, "factor")
		if !errors.Is(err, ErrNotOffered) {
			t.Errorf("a right factor in a flow for %q gave %v", purpose, err)
		}
	}
}
