package rig

import (
	"testing"

	"github.com/go-webauthn/webauthn/protocol/webauthncose"
)

func TestEveryPasskeyHasAWellFormedKey(t *testing.T) {
	for range 1000 {
		_, err := webauthncose.ParsePublicKey(newCredential().Key.AttestationData())
		must(t, err)
	}
}
