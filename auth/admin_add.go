package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// ErrGroup says that a group's name cannot be used.
var ErrGroup = errors.New("an account has up to 100 groups, each named by up to 100 characters and no comma")

// NewUser is an account as an administrator describes it. Its contacts count as verified.
type NewUser struct {
	Username, Name, Email, Phone, TOTP string
	Password                           string
	Groups                             []string
	Admin, Disabled                    bool
	Reason                             string // why, for the event log
}

// newAccount checks and normalises a NewUser, but for its password.
func (s *Service) newAccount(u NewUser) (a *Account, credentials []Credential, err error) {
	name, err := s.limits.Parse(u.Username) // other systems' usernames are often email addresses
	if err != nil || name.IsPhone() {
		return nil, nil, limits.ErrUsername
	}
	a = &Account{ID: secret.NewID(), Username: string(name), Name: strings.TrimSpace(u.Name), Admin: u.Admin, Disabled: u.Disabled}
	if !isText(a.Name, 100) {
		return nil, nil, ErrName
	}
	if a.Groups, err = tidyGroups(u.Groups); err != nil {
		return nil, nil, err
	}
	for _, given := range []struct {
		text  string
		parse func(string) (limits.Identifier, error)
	}{{u.Email, s.limits.ParseEmail}, {u.Phone, s.limits.ParsePhone}} {
		if strings.TrimSpace(given.text) == "" {
			continue
		}
		contact, err := given.parse(given.text)
		if err != nil {
			return nil, nil, err
		}
		credentials = append(credentials, contactOf(contact))
	}
	if strings.TrimSpace(u.TOTP) != "" {
		key, err := parseTOTP(u.TOTP)
		if err != nil {
			return nil, nil, err
		}
		credentials = append(credentials, s.totpCredential(a.ID, key, 0))
	}
	return a, credentials, nil
}

func tidyGroups(given []string) (groups []string, err error) {
	for _, group := range given {
		if group = strings.TrimSpace(group); !isText(group, 100) || strings.Contains(group, ",") || len(given) > 100 {
			return nil, ErrGroup
		}
		if group != "" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// createAccount stores what newAccount made, unless another account is in the way.
func createAccount(tx *db.WriteTx, a *Account, credentials []Credential) error {
	if ownerOf(tx, limits.Identifier(a.Username)) != "" {
		return ErrNameTaken
	}
	for _, c := range credentials {
		if c.isContact() {
			if err := contactFree(tx, limits.Identifier(c.Value), a.ID); err != nil {
				return err
			}
		}
	}
	a.insert(tx)
	for _, c := range credentials {
		a.add(tx, c)
	}
	return nil
}

// AddUser creates an account. If it cannot sign in yet, AddUser returns an
// invitation link and, if asked, sends it too.
func (s *Service) AddUser(ctx context.Context, by Actor, u NewUser, sendInvitation bool) (invitation string, err error) {
	a, credentials, err := s.newAccount(u)
	if err != nil {
		return "", err
	}
	if u.Password != "" {
		draft := &Account{Username: a.Username, Name: a.Name, credentials: credentials}
		if a.passwordHash, err = s.hashNewPassword(ctx, limits.Vouched, u.Password, draft); err != nil {
			return "", err
		}
	}
	if u.Reason == "" && by.session == nil {
		u.Reason = "new account"
	}
	err = s.administer(ctx, by, u.Reason, func(tx *db.WriteTx, reason string) error {
		if err := createAccount(tx, a, credentials); err != nil {
			return err
		}
		if a.Admin {
			if err := s.mayPromote(tx, by); err != nil {
				return err
			}
			reason = "made an administrator: " + reason
		}
		events.Record(tx, events.Event{Kind: events.AccountCreated, AccountID: a.ID, Actor: by.name, Detail: reason})
		if s.needsSetUp(a) {
			invitation = s.invite(tx, &Client{}, a, s.contacts(a, func(Credential) bool { return sendInvitation }))
		}
		return nil
	})
	return invitation, err
}
