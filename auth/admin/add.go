package admin

import (
	"context"
	"slices"
	"strings"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/auth/internal/authenticator"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const (
	mostGroups   = 100
	longestGroup = 100
)

// NewUser is an account as an administrator describes it. Its contacts count as verified.
type NewUser struct {
	Username, Name, Email, Phone, TOTP string
	Password                           string
	Groups                             []string
	Admin, Support, Disabled           bool
	ReuseUsername                      bool   // even if a deleted account had it
	Reason                             string // why, for the event log
}

// AddedUser is a new account.
type AddedUser struct {
	User
	Invitation string `json:"invitation_url,omitempty"` // empty if the account can sign in already
	Welcomed   bool   `json:"-"`                        // it is sent word of how to sign in
}

// AddUser creates an account. If it cannot sign in yet, AddUser returns an
// invitation link and, if asked, sends it too. If its number is all that it needs, what is sent says so.
func (s *Service) AddUser(ctx context.Context, by Actor, u NewUser, sendInvitation bool) (AddedUser, error) {
	if err := by.need(Users); err != nil {
		return AddedUser{}, err
	}
	a, err := s.draftAccount(u)
	if err != nil {
		return AddedUser{}, err
	}
	if err := by.checkActsOn(a); err != nil {
		return AddedUser{}, err
	}
	if u.Password != "" {
		hash, err := s.accounts.HashNewPassword(ctx, limits.Vouched, u.Password, a)
		if err != nil {
			return AddedUser{}, err
		}
		a.PasswordHash = hash
	}
	if u.Reason == "" && by.May(Override) {
		u.Reason = "new account"
	}
	a.AddedByKey = by.isKey()
	a.InvitedByKey = by.isKey() && s.accounts.NeedsSetUp(a)
	return apikey.Once(ctx, by.caller, func(remember apikey.Remember[AddedUser]) (added AddedUser, err error) {
		err = s.write(ctx, by, Users, u.Reason, func(tx *db.WriteTx, from account.Origin) error {
			a := new(*a) // so that the draft is still a draft if the write runs again
			if err := s.create(tx, by, from, a, u.ReuseUsername); err != nil {
				return err
			}
			added = AddedUser{User: s.user(tx, a), Invitation: s.firstInvitation(tx, from, a, sendInvitation)}
			added.Welcomed = sendInvitation && added.Invitation == "" && !a.Disabled && !s.accounts.UsesPassword(a)
			if added.Welcomed {
				s.accounts.Welcome(tx, from, a)
			}
			remember(tx, a.ID, added)
			return nil
		})
		return added, err
	})
}

// create stores a draft, if the actor may have its username and role.
func (s *Service) create(tx *db.WriteTx, by Actor, from account.Origin, a *account.Account, reuseName bool) error {
	if err := checkFree(tx, a); err != nil {
		return err
	}
	detail := from.Reason()
	if s.accounts.IsFormerUsername(tx, a.Username) {
		if !reuseName {
			return account.ErrFormerUsername
		}
		if err := by.need(Administrators); err != nil {
			return err
		}
		detail = "given a deleted account's username: " + detail
	}
	if by.isKey() && (account.IsReservedUsername(a.Username) || s.accounts.LooksTaken(tx, a.Username)) {
		return ErrMisleadingName
	}
	if a.Staff() {
		if err := s.checkPromotes(tx, by); err != nil {
			return err
		}
		detail = roleOf(a).given() + ": " + detail
	}
	s.accounts.InsertWhole(tx, a)
	from.Record(tx, events.AccountCreated, a.ID, detail)
	return nil
}

// firstInvitation returns "" for an account that needs none.
func (s *Service) firstInvitation(tx *db.WriteTx, from account.Origin, a *account.Account, send bool) string {
	if !s.accounts.NeedsSetUp(a) {
		return ""
	}
	var to []account.Credential
	if send {
		to = s.accounts.Contacts(a, account.Credential.Live)
	}
	return s.accounts.Invite(tx, from, a, to)
}

// draftAccount checks and normalises a NewUser, but for its password. It stores nothing.
func (s *Service) draftAccount(u NewUser) (*account.Account, error) {
	username, err := s.accounts.Limits.Parse(u.Username) // other systems' usernames are often email addresses
	if err != nil || username.IsPhone() {
		return nil, limits.ErrUsername
	}
	name, err := account.ParseName(u.Name)
	if err != nil {
		return nil, err
	}
	groups, err := parseGroups(u.Groups)
	if err != nil {
		return nil, err
	}
	if u.Admin && u.Support {
		return nil, ErrTwoRoles
	}
	id := secret.NewID()
	credentials, err := s.parseCredentials(u, id)
	if err != nil {
		return nil, err
	}
	return &account.Account{
		ID:          id,
		Username:    string(username),
		Name:        name,
		Groups:      groups,
		Admin:       u.Admin,
		Support:     u.Support,
		Disabled:    u.Disabled,
		Credentials: credentials,
	}, nil
}

func (s *Service) parseCredentials(u NewUser, accountID string) (all []account.Credential, err error) {
	if !isBlank(u.Email) {
		address, err := s.accounts.Limits.ParseMailbox(u.Email)
		if err != nil {
			return nil, err
		}
		all = append(all, account.EmailOf(address))
	}
	if !isBlank(u.Phone) {
		number, err := s.accounts.Limits.ParseVouchedPhone(u.Phone)
		if err != nil {
			return nil, err
		}
		all = append(all, account.ContactOf(number.ID))
	}
	if !isBlank(u.TOTP) {
		key, err := authenticator.Parse(u.TOTP)
		if err != nil {
			return nil, err
		}
		all = append(all, account.Credential{Kind: account.TOTP, Secret: key.Seal(s.accounts.Keys, accountID)})
	}
	return all, nil
}

func isBlank(typed string) bool { return strings.TrimSpace(typed) == "" }

// parseGroups returns the groups in order, without blanks or repeats.
func parseGroups(given []string) (groups []string, err error) {
	if len(given) > mostGroups {
		return nil, ErrGroup
	}
	for _, typed := range given {
		group := strings.TrimSpace(typed)
		if !account.IsLine(group, longestGroup) || strings.Contains(group, ",") {
			return nil, ErrGroup
		}
		if group != "" {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// checkFree refuses a draft whose username or contacts another account has.
func checkFree(tx db.ReadTx, draft *account.Account) error {
	if account.OwnerOf(tx, limits.Identifier(draft.Username)) != "" {
		return account.ErrNameTaken
	}
	for _, c := range draft.Where(account.Credential.IsContact) {
		if err := account.CheckContactFree(tx, limits.Identifier(c.Value), draft.ID); err != nil {
			return err
		}
	}
	return nil
}
