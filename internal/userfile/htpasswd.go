package userfile

import (
	"errors"
	"strings"
)

func readHtpasswd(src *source) error {
	return src.eachLine(func(number int, line string) error {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			src.endEntry()
			return nil
		}
		name, rest, _ := strings.Cut(line, ":")
		hash, _, _ := strings.Cut(rest, ":") // a third field is a comment
		user := Record{Username: strings.TrimSpace(name), PasswordHash: strings.TrimSpace(hash)}
		if user.PasswordHash == "" {
			return src.emit(number, Record{}, errors.New("an htpasswd line must be name:hash"))
		}
		return src.emit(number, user, nil)
	})
}
