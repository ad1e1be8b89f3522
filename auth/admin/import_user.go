package admin

import (
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/problem"
	"holdfast/internal/userfile"
	"holdfast/limits"
)

// arrival is an account to be. It is much smaller than an Account, as a file's worth is in memory.
type arrival struct {
	line                             int
	id, username, name, passwordHash string
	email, phone, groups             string
	totp                             []byte
	// fingerprint stands for the user as the file has them. It outlives the account, so
	// that importing the file again undoes neither a change nor a deletion.
	fingerprint                 string
	admin, disabled, needsSetUp bool
}

func (s *Service) arrivalOf(user userfile.Record) (*arrival, error) {
	username, err := s.usernameFor(user)
	if err != nil {
		return nil, err
	}
	a, err := s.draftAccount(NewUser{
		Username: username,
		Name:     user.Name,
		Email:    user.Email,
		Phone:    user.Phone,
		TOTP:     user.TOTP,
		Groups:   user.Groups,
	})
	if err != nil {
		return nil, err
	}
	hash, err := password.Import(user.PasswordHash)
	if err != nil {
		return nil, err
	}
	a.PasswordHash = hash
	app, _ := a.One(account.TOTP)
	// Cloning lets go of the file's line, of which each field is a part.
	n := &arrival{
		line:         user.Line,
		id:           a.ID,
		username:     strings.Clone(a.Username),
		name:         strings.Clone(a.Name),
		passwordHash: strings.Clone(a.PasswordHash),
		email:        a.Email(),
		phone:        string(a.Phone()),
		groups:       strings.Clone(strings.Join(a.Groups, ",")),
		totp:         app.Secret,
		admin:        user.Admin,
		disabled:     user.Disabled,
		needsSetUp:   !user.Disabled && s.accounts.NeedsSetUp(a),
	}
	n.fingerprint = s.accounts.Keys.Hash("imported", n.username, n.email, n.phone, n.passwordHash)
	return n, nil
}

// usernameFor names a user who has only contacts, alike on every import. Apps are told the
// username, and a number may pass to someone else, so a phone does not show in it.
func (s *Service) usernameFor(user userfile.Record) (string, error) {
	if user.Username != "" {
		return user.Username, nil
	}
	if user.Email != "" {
		address, err := s.accounts.Limits.ParseEmail(user.Email)
		return string(address), err
	}
	phone, err := s.accounts.Limits.ParsePhone(user.Phone)
	return "user-" + s.accounts.Keys.Hash("username", string(phone))[:12], err
}

// claim is an identifier that only one account can have. Its value may be empty.
type claim struct {
	value, what string
	taken       *problem.Error
}

func (n *arrival) claims() [3]claim {
	return [3]claim{
		{n.username, "username", account.ErrNameTaken},
		{n.email, "email address", account.ErrEmailTaken},
		{n.phone, "phone number", account.ErrPhoneTaken},
	}
}

// conflict says which of the user's identifiers an account already has, if any.
func (n *arrival) conflict(owners map[string]string) error {
	for _, c := range n.claims() {
		if owners[c.value] != "" {
			return c.taken
		}
	}
	return nil
}

// isAccount reports whether an account is this same person's, and not just a namesake's.
func (n *arrival) isAccount(a *account.Account) bool {
	if n.username != a.Username {
		return false
	}
	sameEmail := n.email == a.Email()
	samePhone := n.phone == string(a.Phone())
	sameHash := n.passwordHash == a.PasswordHash
	if sameEmail && samePhone && sameHash {
		return true // even if there are none
	}
	sharesEmail := sameEmail && n.email != ""
	sharesPhone := samePhone && n.phone != ""
	sharesHash := sameHash && n.passwordHash != ""
	return sharesEmail || sharesPhone || sharesHash
}

// sameDetails reports whether an account is as the file has it, secrets aside.
func (n *arrival) sameDetails(a *account.Account) bool {
	sameContacts := n.email == a.Email() && n.phone == string(a.Phone())
	sameGroups := n.groups == strings.Join(a.Groups, ",")
	sameStanding := n.admin == a.Admin && n.disabled == a.Disabled
	return n.name == a.Name && sameContacts && sameGroups && sameStanding
}

func (n *arrival) store(tx *db.WriteTx, accounts *account.Store) {
	a := &account.Account{
		ID:           n.id,
		Username:     n.username,
		Name:         n.name,
		Groups:       strings.Split(n.groups, ","),
		Admin:        n.admin,
		Disabled:     n.disabled,
		PasswordHash: n.passwordHash,
	}
	a.PutOffWords(tx)
	accounts.Insert(tx, a)
	for _, contact := range []string{n.email, n.phone} {
		if contact != "" {
			a.Add(tx, account.ContactOf(limits.Identifier(contact)))
		}
	}
	if n.totp != nil {
		a.Add(tx, account.Credential{Kind: account.TOTP, Secret: n.totp})
	}
	tx.Exec("INSERT INTO imported (id) VALUES ($1)", n.fingerprint)
}
