package admin

import (
	"slices"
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
	emailGiven                       string // as in account.Credential
	written                          string // the username as the file has it, if that is another
	otherPhone, otherName            string // the number if read the other way, and the username if made up from that
	totp                             []byte
	warnings                         []string
	gives                            userfile.Given
	// fingerprint stands for the user as the file has them. It outlives the account, so
	// that importing the file again undoes neither a change nor a deletion.
	fingerprint                 string
	admin, disabled, needsSetUp bool
	onlyNamed                   bool // the file has one identifier and no password, so nothing to tell a namesake by
}

func (s *Service) arrivalOf(im *Import, user userfile.Record) (*arrival, error) {
	var phone limits.Phone
	var err error
	if user.Phone != "" {
		phone, err = s.readPhone(user.Phone, im.phones, im.options.Phones != "")
		if err != nil {
			return nil, err
		}
	}
	username, err := s.usernameFor(user, phone)
	if err != nil {
		return nil, err
	}
	a, err := s.draftAccount(NewUser{
		Username: username,
		Name:     user.Name,
		Email:    user.Email,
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
	var warnings []string
	if phone.ID != "" {
		a.Credentials = append(a.Credentials, account.ContactOf(phone.ID))
		warnings = s.phoneWarnings(phone)
	}
	app, _ := a.One(account.TOTP)
	address, _ := a.One(account.Email)
	given := slices.DeleteFunc([]string{user.Username, user.Email, user.Phone, hash}, isBlank)
	// Cloning lets go of the file's line, of which each field is a part.
	n := &arrival{
		line:         user.Line,
		id:           a.ID,
		username:     strings.Clone(a.Username),
		name:         strings.Clone(a.Name),
		passwordHash: strings.Clone(a.PasswordHash),
		email:        address.Value,
		emailGiven:   address.Given,
		warnings:     warnings,
		gives:        user.Gives,
		onlyNamed:    len(given) == 1,
		phone:        string(a.Phone()),
		groups:       strings.Clone(strings.Join(a.Groups, ",")),
		totp:         app.Secret,
		admin:        user.Admin,
		disabled:     user.Disabled,
		needsSetUp:   !user.Disabled && s.accounts.NeedsSetUp(a),
	}
	if user.Username != "" && user.Username != n.username {
		n.written = strings.Clone(user.Username)
	}
	other := s.otherReading(user.Phone, phone, im.phones)
	n.otherPhone = string(other.ID)
	if other.ID != "" && user.Username == "" && user.Email == "" {
		n.otherName = s.madeUpName(other)
	}
	// A number counts as written, so that a new respelling changes no stored fingerprint.
	n.fingerprint = s.accounts.Keys.Hash("imported", n.username, n.email, string(phone.AsWritten), n.passwordHash)
	return n, nil
}

// usernameFor names a user who has only contacts, alike on every import. Apps are told the
// username, and a number may pass to someone else, so a phone does not show in it.
func (s *Service) usernameFor(user userfile.Record, phone limits.Phone) (string, error) {
	if user.Username != "" {
		return user.Username, nil
	}
	if user.Email != "" {
		address, err := s.accounts.Limits.ParseEmail(user.Email)
		return string(address), err
	}
	return s.madeUpName(phone), nil
}

func (s *Service) madeUpName(phone limits.Phone) string {
	return "user-" + s.accounts.Keys.Hash("username", string(phone.AsWritten))[:12]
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
	if n.wasMisreadAs(a) {
		return true
	}
	if n.username != a.Username {
		return false
	}
	sameEmail := n.email == string(a.EmailID())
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

// wasMisreadAs reports whether an account was made from this row, with its number read the other way.
func (n *arrival) wasMisreadAs(a *account.Account) bool {
	if n.otherPhone == "" || n.phone == string(a.Phone()) {
		return false
	}
	return n.otherName == a.Username || n.username == a.Username && n.otherPhone == string(a.Phone())
}

// hasOtherContact reports whether the file has an address or a number that the account has not.
func (n *arrival) hasOtherContact(a *account.Account) bool {
	return n.email != "" && n.email != string(a.EmailID()) || n.phone != "" && n.phone != string(a.Phone())
}

// sameDetails reports whether an account is as the file has it, secrets aside.
func (n *arrival) sameDetails(a *account.Account) bool {
	sameContacts := n.email == string(a.EmailID()) && n.phone == string(a.Phone())
	sameGroups := n.groups == strings.Join(a.Groups, ",")
	sameStanding := n.admin == a.Admin && n.disabled == a.Disabled
	return n.name == a.Name && sameContacts && sameGroups && sameStanding
}

func (n *arrival) wasImported(tx db.ReadTx) bool {
	return tx.Exists("SELECT 1 FROM imported WHERE id = $1", n.fingerprint)
}

func (n *arrival) groupList() []string {
	return strings.FieldsFunc(n.groups, func(r rune) bool { return r == ',' })
}

func (n *arrival) account() *account.Account {
	a := &account.Account{
		ID:           n.id,
		Username:     n.username,
		Name:         n.name,
		Groups:       n.groupList(),
		Admin:        n.admin,
		Disabled:     n.disabled,
		PasswordHash: n.passwordHash,
	}
	if n.email != "" {
		address := account.Credential{Kind: account.Email, Value: n.email, Given: n.emailGiven}
		a.Credentials = append(a.Credentials, address)
	}
	if n.phone != "" {
		a.Credentials = append(a.Credentials, account.Credential{Kind: account.Phone, Value: n.phone})
	}
	if n.totp != nil {
		a.Credentials = append(a.Credentials, account.Credential{Kind: account.TOTP, Secret: n.totp})
	}
	return a
}
