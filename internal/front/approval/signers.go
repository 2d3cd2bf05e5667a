package approval

import (
	"fmt"
	"path"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"cordon/internal/base/store"
)

// Signers is the text of an allowed_signers file, whose format ssh-keygen(1) describes.
// Each line has the signer's names, optional options, and a public key.
type Signers string

// ReadSigners reads the user's allowed_signers. If there is no such file, no key may approve.
func (s Store) ReadSigners() (Signers, error) {
	text, err := store.Read(s.SignersFile, maxFileSize)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", s.SignersFile, err)
	}
	const byteOrderMark = "\ufeff"
	return Signers(strings.TrimPrefix(text, byteOrderMark)), nil
}

// SignerLine returns the line for allowed_signers that lets a key approve, and sign nothing else.
func SignerLine(name string, key ssh.PublicKey) string {
	return name + ` namespaces="` + namespace + `" ` + string(ssh.MarshalAuthorizedKey(key))
}

// NameOf returns the first name under which a key may approve at the time now, or "" if it may not.
func (s Signers) NameOf(key ssh.PublicKey, now time.Time) string {
	for line := range strings.Lines(string(s)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		names, rest := cutNames(line)
		listed, _, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
		if err == nil && isSameKey(listed, key) && optionsAllow(options, now) {
			first, _, _ := strings.Cut(names, ",")
			return first
		}
	}
	return ""
}

// cutNames splits a line after its first field, which may be in double quotes.
func cutNames(line string) (names, rest string) {
	if quoted, isQuoted := strings.CutPrefix(line, `"`); isQuoted {
		names, rest, _ = strings.Cut(quoted, `"`)
		return names, rest
	}
	end := strings.IndexAny(line, " \t")
	if end < 0 {
		return line, ""
	}
	return strings.Trim(line[:end], `"`), line[end:]
}

func optionsAllow(options []string, now time.Time) bool {
	for _, option := range options {
		if !optionAllows(option, now) {
			return false
		}
	}
	return true
}

// optionAllows reports whether an option lets its key approve now.
// It is false for an option that cordon does not know, such as cert-authority.
func optionAllows(option string, now time.Time) bool {
	name, value, _ := strings.Cut(option, "=")
	value = strings.Trim(value, `"`)
	switch strings.ToLower(name) {
	case "namespaces":
		return includesNamespace(value)
	case "valid-after":
		after, err := parseTime(value)
		return err == nil && !now.Before(after)
	case "valid-before":
		before, err := parseTime(value)
		return err == nil && !now.After(before)
	}
	return false
}

// includesNamespace reports whether cordon's namespace matches one of a list of patterns, and none that starts with !.
func includesNamespace(patterns string) bool {
	isIncluded := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, isNegated := strings.CutPrefix(pattern, "!")
		if matches, _ := path.Match(pattern, namespace); !matches { // A malformed pattern matches nothing.
			continue
		}
		if isNegated {
			return false
		}
		isIncluded = true
	}
	return isIncluded
}

// parseTime reads YYYYMMDD[HHMM[SS]], which is local time unless it ends with Z.
func parseTime(text string) (time.Time, error) {
	const dateLayout, fullLayout = "20060102", "20060102150405"
	zone := time.Local
	text, isUTC := strings.CutSuffix(text, "Z")
	if isUTC {
		zone = time.UTC
	}
	length := min(max(len(text), len(dateLayout)), len(fullLayout))
	return time.ParseInLocation(fullLayout[:length], text, zone)
}
