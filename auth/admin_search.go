package auth

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"holdfast/internal/db"
)

// SearchError says what is wrong with a search, in words for whoever typed it.
type SearchError string

func (e SearchError) Error() string { return string(e) }

// oneOf reads a filter that is empty or one of a few values.
func oneOf[T ~string](name, typed string, values []T) (T, error) {
	value := T(strings.ToLower(strings.TrimSpace(typed)))
	if value != "" && !slices.Contains(values, value) {
		return "", SearchError(fmt.Sprintf("the %s must be one of %s", name, Choices(values)))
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

// parseSource reads an address or a network.
func parseSource(typed string) (netip.Prefix, bool) {
	typed = strings.TrimSpace(typed)
	if address, err := netip.ParseAddr(typed); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), true
	}
	network, err := netip.ParsePrefix(typed)
	return network, err == nil && network.Addr().Is6()
}

// searchedAccount is the id of the account that a filter names, or "" for an empty filter.
func (s *Service) searchedAccount(tx db.ReadTx, typed string) (string, error) {
	if strings.TrimSpace(typed) == "" {
		return "", nil
	}
	if identifier, err := s.limits.Parse(typed); err == nil {
		if id := ownerOf(tx, identifier); id != "" {
			return id, nil
		}
	}
	return "", SearchError("no account has that username, email address or phone number")
}

// usernames returns a look-up that asks once for each account.
func usernames(tx db.ReadTx) func(id string) string {
	known := map[string]string{"": ""}
	return func(id string) string {
		name, found := known[id]
		if !found {
			tx.Row("SELECT username FROM accounts WHERE id = $1", id).Scan(&name)
			known[id] = name
		}
		return name
	}
}
