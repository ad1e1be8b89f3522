package userfile

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// WriteCSV writes users as CSV that Read takes back unchanged and a spreadsheet can safely open.
// It stops at the first error, from users or from w.
func WriteCSV(w io.Writer, users iter.Seq2[Record, error]) error {
	// Without a byte-order mark, Excel reads UTF-8 as a local code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	header := []string{
		"username", "name", "email", "phone", "password_hash", "totp_secret", "groups", "admin", "disabled",
	}
	if err := out.Write(header); err != nil {
		return err
	}
	for user, err := range users {
		if err != nil {
			return err
		}
		row := []string{
			Cell(user.Username), Cell(user.Name), Cell(user.Email), Cell(user.Phone),
			Cell(user.PasswordHash), Cell(user.TOTP), Cell(joinGroups(user.Groups)),
			strconv.FormatBool(user.Admin), strconv.FormatBool(user.Disabled),
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// joinGroups writes a plain list unless that would be read back as something else.
func joinGroups(groups []string) string {
	plain := strings.Join(groups, ", ")
	if back, err := parseGroups(plain); err == nil && slices.Equal(back, groups) {
		return plain
	}
	list, _ := json.Marshal(groups) // strings always marshal
	return string(list)
}
