package admin

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// oneOf reads a filter that is empty or one of a few values.
func oneOf[T ~string](name, typed string, values []T) (T, error) {
	value := T(strings.ToLower(strings.TrimSpace(typed)))
	if value != "" && !slices.Contains(values, value) {
		return "", badSearch(fmt.Sprintf("the %s must be one of %s", name, Choices(values)))
	}
	return value, nil
}

// Choices lists a filter's values for whoever is to type one.
func Choices[T ~string](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return strings.Join(words, ", ")
}

// parseSource reads an address or an IPv6 network.
func parseSource(typed string) (netip.Prefix, bool) {
	typed = strings.TrimSpace(typed)
	if address, err := netip.ParseAddr(typed); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(typed)
	return network, err == nil && network.Addr().Is6()
}

func isID(tx db.ReadTx, typed string) bool { return usernameOf(tx, typed) != "" }

// ownerOf is the id of the account with an id, username, email address or phone number, or "".
// An id comes first, so that nobody can pass for another by taking their id as a username.
func (s *Service) ownerOf(tx db.ReadTx, typed string) string {
	if id := strings.TrimSpace(typed); isID(tx, id) {
		return id
	}
	identifier, err := s.accounts.Limits.Parse(typed)
	if err != nil {
		return ""
	}
	return account.OwnerOf(tx, identifier)
}

// searchedAccount is the id of the account that a filter names, or "" for an empty filter.
func (s *Service) searchedAccount(tx db.ReadTx, typed string) (string, error) {
	if isBlank(typed) {
		return "", nil
	}
	id := s.ownerOf(tx, typed)
	if id == "" {
		return "", badSearch("no account has that username, email address or phone number")
	}
	return id, nil
}

// usernameOf returns an account's username, or "" if there is no such account.
func usernameOf(tx db.ReadTx, id string) (name string) {
	if id != "" {
		tx.Row("SELECT username FROM accounts WHERE id = $1", id).Scan(&name)
	}
	return name
}

// usernames returns a usernameOf that asks once for each account.
func usernames(tx db.ReadTx) func(id string) string {
	known := map[string]string{}
	return func(id string) string {
		name, found := known[id]
		if !found {
			name = usernameOf(tx, id)
			known[id] = name
		}
		return name
	}
}
