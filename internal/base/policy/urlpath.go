package policy

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// These are the characters that RFC 3986 allows unescaped in a path. An unreserved character means the same whether
// it is escaped or not. A delimiter does not: %2F is part of a name, whereas / ends one.
const (
	unreservedCharacters = labelCharacters + ".~"
	delimiterCharacters  = "/!$&'()*+,;=:@"
)

// NormalPath returns the canonical spelling of a URL's escaped path, which is the one that a credential's patterns
// are compared with. It reports false if the path is malformed, or if some server could take a part of it for "..",
// and so serve something outside the directory that a pattern allows.
func NormalPath(escaped string) (string, bool) {
	if !strings.HasPrefix(escaped, "/") {
		return "", false
	}
	uncleaned, ok := normalizeEscapes(escaped)
	if !ok {
		return "", false
	}
	normal := path.Clean(uncleaned)
	// path.Clean drops a trailing slash, but to a server /a/ and /a are different resources.
	_, lastName := path.Split(uncleaned)
	namesDirectory := lastName == "" || lastName == "." || lastName == ".."
	if namesDirectory && normal != "/" {
		normal += "/"
	}
	return normal, !mayClimb(normal)
}

// normalizeEscapes unescapes the characters that need no escape, and escapes in upper case all that need one.
// It reports false if a % is not followed by two hexadecimal digits.
func normalizeEscapes(text string) (string, bool) {
	var out strings.Builder
	for text != "" {
		c, rest, wasEscaped := cutCharacter(text)
		if c == '%' && !wasEscaped {
			return "", false
		}
		isUnreserved := strings.IndexByte(unreservedCharacters, c) >= 0
		isDelimiter := !wasEscaped && strings.IndexByte(delimiterCharacters, c) >= 0
		if isUnreserved || isDelimiter {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
		text = rest
	}
	return out.String(), true
}

// cutCharacter splits the first byte off text, which is not empty. It decodes that byte if it is a valid %XX escape.
func cutCharacter(text string) (c byte, rest string, wasEscaped bool) {
	if text[0] == '%' && len(text) >= 3 {
		if decoded, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(decoded), text[3:], true
		}
	}
	return text[0], text[1:], false
}

// mayClimb reports whether the most careless server could find ".." in a path. Such a server unescapes the path
// repeatedly. A path that still changes after a few rounds is taken to be an attack.
func mayClimb(text string) bool {
	const mostRounds = 4
	for range mostRounds {
		if hasDotDot(text) {
			return true
		}
		unescaped := Unescape(text)
		if unescaped == text {
			return false
		}
		text = unescaped
	}
	return true
}

// hasDotDot reports whether a name in the path is "..". As some servers do, it takes a backslash for a slash, and
// ends a name at a space, a control character, a semicolon, a ? or a #.
func hasDotDot(text string) bool {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		rest, ok := strings.CutPrefix(name, "..")
		if !ok {
			continue
		}
		if rest == "" || rest[0] <= ' ' || strings.IndexByte(";?#", rest[0]) >= 0 {
			return true
		}
	}
	return false
}

// Unescape decodes the %XX escapes in a part of a URL. Unlike url.PathUnescape, it keeps a malformed escape as it is
// and goes on.
func Unescape(text string) string {
	var out strings.Builder
	for text != "" {
		c, rest, _ := cutCharacter(text)
		out.WriteByte(c)
		text = rest
	}
	return out.String()
}
