package auth

import (
	"encoding/base32"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// A set is one credential, whose secret is the keyed hashes of its unspent codes.
// Spending edits that row, so no undo can bring a code back.
const (
	codesInSet     = 10
	codeBytes      = 15 // 120 bits
	codeCharacters = 24
)

// Crockford's alphabet leaves out the letters that look like digits.
const codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

var (
	codeBase32 = base32.NewEncoding(codeAlphabet)
	lookAlikes = strings.NewReplacer("O", "0", "I", "1", "L", "1")
)

func parseRecoveryCode(typed string) (string, bool) {
	if len(typed) < codeCharacters {
		return "", false
	}
	code := lookAlikes.Replace(strings.ToUpper(limits.Digits(typed)))
	return code, len(code) == codeCharacters && strings.Trim(code, codeAlphabet) == ""
}

func (s *Service) recoveryCodeHash(accountID, code string) string {
	return s.keys.Hash("recovery code", accountID, code)
}

// newRecoveryCodes makes a set, spelt for showing.
func newRecoveryCodes() (shown []string) {
	for range codesInSet {
		shown = append(shown, inGroupsOfFour(codeBase32.EncodeToString(secret.Bytes(codeBytes))))
	}
	return shown
}

// recoveryCodeSet is the credential that holds the codes.
func (s *Service) recoveryCodeSet(accountID string, shown []string) Credential {
	set := Credential{Kind: RecoveryCodes}
	for _, spelt := range shown {
		code, _ := parseRecoveryCode(spelt)
		set.Secret = append(set.Secret, s.recoveryCodeHash(accountID, code)...)
	}
	return set
}

func inGroupsOfFour(code string) string {
	var groups []string
	for group := range slices.Chunk([]byte(code), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, "-")
}

// without returns the secret of a set less one code, and whether it had that code.
func (s *Service) without(set Credential, accountID, code string) (rest []byte, had bool) {
	hash := s.recoveryCodeHash(accountID, code)
	rest = []byte{}
	for stored := range slices.Chunk(set.Secret, account.CodeHashSize) {
		if secret.Equal(string(stored), hash) {
			had = true
		} else {
			rest = append(rest, stored...)
		}
	}
	return rest, had
}

func (s *Service) checkRecoveryCode(tx *db.WriteTx, try *limits.CodeTry, f *Flow, form CodeForm) (string, error) {
	var used Credential
	err := try.Compare(tx, nil, false, func() bool {
		sets := s.candidates(tx, f, RecoveryCodes)
		for _, set := range sets.credentials {
			if rest, had := s.without(set, sets.accountID, form.Code); had {
				used = Credential{ID: set.ID, Secret: rest}
			}
		}
		return sets.real && used.ID != ""
	})
	if err != nil {
		return "", err
	}
	tx.Exec("UPDATE credentials SET secret = $3 WHERE account_id = $1 AND id = $2", f.AccountID, used.ID, used.Secret)
	return used.ID, nil
}
