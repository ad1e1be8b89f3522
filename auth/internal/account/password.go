package account

import (
	"context"
	"strings"
	"time"

	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/limits"
)

// longestHashWait ends a wait while the server can still say that it is busy.
const longestHashWait = 20 * time.Second

func priorityOf(lane limits.Lane) password.Priority {
	switch lane {
	case limits.Known:
		return password.Known
	case limits.Vouched:
		return password.Vouched
	}
	return password.Stranger
}

// HashingIsFull reports whether TurnToHash would refuse a lane now.
func (s *Store) HashingIsFull(ctx context.Context, lane limits.Lane) bool {
	return s.Hashing.Full(ctx, priorityOf(lane))
}

// TurnToHash waits for a turn at hashing. The caller releases it.
func (s *Store) TurnToHash(ctx context.Context, lane limits.Lane) (*password.Slot, error) {
	ctx, cancel := context.WithTimeout(ctx, longestHashWait)
	defer cancel()
	return s.Hashing.Acquire(ctx, priorityOf(lane))
}

// HashNewPassword refuses a password that is weak for this account, and hashes any other.
func (s *Store) HashNewPassword(ctx context.Context, lane limits.Lane, plain string, a *Account) (string, error) {
	host := s.BaseURL.Hostname()
	guessable := append(strings.Split(host, "."), host, s.Name, a.Username, a.Name, a.Email(), string(a.Phone()))
	if err := password.Check(plain, guessable...); err != nil {
		return "", err
	}
	slot, err := s.TurnToHash(ctx, lane)
	if err != nil {
		return "", err
	}
	defer slot.Release()
	return slot.Hash(plain), nil
}

// UsesPassword reports whether an account has a password, or is to be asked for one. In code
// mode that is staff: whoever may use the console, or was given a password.
func (s *Store) UsesPassword(a *Account) bool {
	return s.Mode == PasswordMode || a.Staff() || a.HasPassword() || a.passwordVoid
}

// IsPresentPassword reports whether a new password is the one that the account has. It is only
// for somebody who may set the password, and whose wrong guess therefore replaces it.
func (s *Store) IsPresentPassword(ctx context.Context, plain string, a *Account) (bool, error) {
	if !a.HasPassword() {
		return false, nil
	}
	slot, err := s.TurnToHash(ctx, limits.Vouched)
	if err != nil {
		return false, err
	}
	defer slot.Release()
	matches, _ := slot.Verify(a.PasswordHash, plain)
	return matches, nil
}

// Spared names the one session and the one device that outlive a new password. Either may be "".
type Spared struct{ Session, Device string }

// SetPassword ends everything that the old password may have earned. The caller saves the account.
func (s *Store) SetPassword(tx *db.WriteTx, a *Account, hash string, spared Spared) {
	a.passwordVoid = hash == "" && (a.HasPassword() || a.passwordVoid)
	a.PasswordHash = hash
	EndSessions(tx, a.ID, spared.Session)
	endGrants(tx, a.ID, "")
	EndAppPasswords(tx, a.ID)
	RevokeDevices(tx, a.ID, spared.Device)
	EndFlows(tx, a.ID)
	EndLinks(tx, a.ID, ResetLink, ConfirmLink, InviteLink, RecoverLink)
	s.Limits.NewPassword(tx, a.ID, a.Phone())
}
