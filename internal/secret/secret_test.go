package secret

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"holdfast/internal/db/dbtest"
)

func TestAHashDependsOnTheKeyAndOnWherePartsEnd(t *testing.T) {
	keys := NewKeys([]byte("one"))
	hash := keys.Hash("ab", "c")
	if len(hash) != 32 || hash != NewKeys([]byte("one")).Hash("ab", "c") {
		t.Errorf("%q is not a stable 32 digits", hash)
	}
	others := []string{
		keys.Hash("a", "bc"), keys.Hash("abc"), keys.Hash("ab", "c", ""), NewKeys([]byte("two")).Hash("ab", "c"),
	}
	for _, other := range others {
		if other == hash {
			t.Error("two inputs share a hash")
		}
	}
}

func TestASealedValueOpensOnlyUnchanged(t *testing.T) {
	keys, plain := NewKeys([]byte("one")), []byte("a secret")
	sealed := keys.Seal("label", plain)
	if got, err := keys.Open("label", sealed); err != nil || !bytes.Equal(got, plain) {
		t.Fatalf("got %q, %v", got, err)
	}
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, keys.Seal("label", plain)) {
		t.Error("sealing shows the value, or that two are the same")
	}
	if _, err := keys.Open("other", sealed); err == nil {
		t.Error("opened with another label")
	}
	if _, err := NewKeys([]byte("two")).Open("label", sealed); err == nil {
		t.Error("opened with another key")
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed[:i]} {
			if _, err := keys.Open("label", damaged); err == nil {
				t.Errorf("opened though damaged at byte %d", i)
			}
		}
	}
}

func TestADatabaseOpensOnlyWithItsOwnKey(t *testing.T) {
	store, path := dbtest.Open(t, dbtest.Options(t, time.Now)), filepath.Join(t.TempDir(), "secret.key")
	first, err := Unlock(t.Context(), store, "", path)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the key file: %v, %v", info, err)
	}
	key, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, given := range []string{"", string(key)} {
		if again, err := Unlock(t.Context(), store, given, path); err != nil || again.Hash("x") != first.Hash("x") {
			t.Errorf("unlocking again: %v", err)
		}
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	faults := map[string]string{
		"": "is missing", "tiny": "at least 32", strings.Repeat("z", 32): "does not belong",
	}
	for given, want := range faults {
		_, err := Unlock(t.Context(), store, given, path)
		if err == nil || !strings.Contains(err.Error(), want) || given != "" && strings.Contains(err.Error(), given) {
			t.Errorf("%q: got %v", given, err)
		}
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("a new key was made for an old database")
	}
}
