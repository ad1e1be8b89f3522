package auth

import (
	"context"
	"encoding/base32"
	"slices"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// A set is one credential, whose secret is the keyed hashes of its unspent codes.
// Spending edits that row, so no undo can bring a code back.
const (
	codesInSet     = 10
	codeCharacters = 24 // 120 bits
	codeHashSize   = 32
)

// Crockford's alphabet leaves out the letters that look like digits.
const codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

var (
	codeBase32 = base32.NewEncoding(codeAlphabet)
	lookAlikes = strings.NewReplacer("O", "0", "I", "1", "L", "1")
)

// CodesLeft is how many codes of a set are unspent.
func (c Credential) CodesLeft() int { return len(c.secret) / codeHashSize }

func tidyRecoveryCode(typed string) (string, bool) {
	if len(typed) < codeCharacters {
		return "", false
	}
	code := lookAlikes.Replace(strings.ToUpper(limits.Digits(typed)))
	return code, len(code) == codeCharacters && strings.Trim(code, codeAlphabet) == ""
}

// issueRecoveryCodes replaces the account's set, and returns the codes for showing once.
func (s *Service) issueRecoveryCodes(tx *db.WriteTx, a *Account) []string {
	set, shown := Credential{Kind: RecoveryCodes}, make([]string, codesInSet)
	for i := range shown {
		code := codeBase32.EncodeToString(secret.Bytes(15))
		set.secret = append(set.secret, s.keys.Hash("recovery code", a.ID, code)...)
		for group := range slices.Chunk([]byte(code), 4) {
			shown[i] += "-" + string(group)
		}
		shown[i] = shown[i][1:]
	}
	a.add(tx, set)
	return shown
}

// without returns the set less one code, and whether it had that code.
func (s *Service) without(set Credential, accountID, code string) (rest []byte, had bool) {
	hash, rest := s.keys.Hash("recovery code", accountID, code), []byte{}
	for stored := range slices.Chunk(set.secret, codeHashSize) {
		if secret.Equal(string(stored), hash) {
			had = true
		} else {
			rest = append(rest, stored...)
		}
	}
	return rest, had
}

func (s *Service) checkRecoveryCode(tx *db.WriteTx, try *limits.CodeTry, f *Flow, code, _ string) (setID string, err error) {
	err = try.Compare(tx, nil, false, func() bool {
		accountID, sets, accepted := s.candidates(tx, f, RecoveryCodes)
		for _, set := range sets {
			if rest, had := s.without(set, accountID, code); had && accepted {
				setID = set.ID
				tx.Exec("UPDATE credentials SET secret = $3 WHERE account_id = $1 AND id = $2", accountID, setID, rest)
			}
		}
		return setID != ""
	})
	return setID, err
}

// showRecoveryCodes keeps new codes on a page of their own until the person moves on.
func (s *Service) showRecoveryCodes(tx *db.WriteTx, c *Client, f *Flow, codes []string) {
	*f = Flow{Purpose: f.Purpose, Step: StepRecoveryCodes, AccountID: f.AccountID, Draft: Draft{RecoveryCodes: codes}}
	s.begin(tx, c, f)
}

// NewRecoveryCodes replaces a signed-in person's codes.
func (s *Service) NewRecoveryCodes(ctx context.Context, c *Client, session *Session) (*Flow, error) {
	f := &Flow{Purpose: Adding, AccountID: session.AccountID}
	return f, s.act(ctx, session, ReplaceRecoveryCodes, func(tx *db.WriteTx, a *Account) error {
		s.change(tx, c, a, RecoveryCodesChanged, func() { s.showRecoveryCodes(tx, c, f, s.issueRecoveryCodes(tx, a)) })
		return nil
	})
}
