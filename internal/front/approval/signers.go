package approval

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"cordon/internal/base/hostfs"
)

// Signers are the text of an allowed_signers file, as ssh-keygen(1) describes that.
type Signers string

// ReadSigners returns none if there is no file.
func (s Store) ReadSigners() (Signers, error) {
	text, err := hostfs.Read(s.SignersFile, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cannot read %s: %w", s.SignersFile, err)
	}
	return Signers(strings.TrimPrefix(text, "\ufeff")), nil
}

// SignerLine returns the line that lets a key approve, and do nothing else.
func SignerLine(name string, key ssh.PublicKey) string {
	return name + ` namespaces="` + namespace + `" ` + string(ssh.MarshalAuthorizedKey(key))
}

// NameOf returns the first name of a key that may approve at this time, or "".
func (s Signers) NameOf(key ssh.PublicKey, now time.Time) string {
	for line := range strings.Lines(string(s)) {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+" ", " \t")
		if strings.HasPrefix(line, `"`) {
			end = strings.IndexByte(line[1:]+`"`, '"') + 2
		}
		if line == "" || line[0] == '#' || end >= len(line) {
			continue
		}
		listed, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line[end:]))
		if err == nil && bytes.Equal(listed.Marshal(), key.Marshal()) && !slices.ContainsFunc(options, func(option string) bool { return !permits(option, now) }) {
			name, _, _ := strings.Cut(strings.Trim(line[:end], `"`), ",")
			return name
		}
	}
	return ""
}

// permits is false for an option that it does not know, such as cert-authority.
func permits(option string, now time.Time) bool {
	name, value, _ := strings.Cut(option, "=")
	switch value = strings.Trim(value, `"`); strings.ToLower(name) {
	case "namespaces":
		fits := false
		for pattern := range strings.SplitSeq(value, ",") {
			pattern, isNegated := strings.CutPrefix(pattern, "!")
			if matches, _ := path.Match(pattern, namespace); matches && isNegated { // a bad one matches nothing
				return false
			} else if matches {
				fits = true
			}
		}
		return fits
	case "valid-after":
		after, err := parseTime(value)
		return err == nil && !now.Before(after)
	case "valid-before":
		before, err := parseTime(value)
		return err == nil && !now.After(before)
	}
	return false
}

func parseTime(text string) (time.Time, error) {
	const layout = "20060102150405"
	zone := time.Local
	if digits, isUTC := strings.CutSuffix(text, "Z"); isUTC {
		text, zone = digits, time.UTC
	}
	return time.ParseInLocation(layout[:min(max(len(text), len("20060102")), len(layout))], text, zone)
}
