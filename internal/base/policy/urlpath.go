package policy

import (
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"cordon/internal/base/shell"
)

// NormalPath returns the one spelling of a URL's path, escapes and all. It
// reports false for one that some server would take to lead out of a folder.
func NormalPath(escaped string) (string, bool) {
	if !strings.HasPrefix(escaped, "/") {
		return "", false
	}
	var out strings.Builder
	for i := 0; i < len(escaped); i++ {
		c, plain := escaped[i], "-./~!$&'()*+,;=:@"
		if c == '%' {
			n, err := strconv.ParseUint(escaped[i+1:min(i+3, len(escaped))], 16, 8)
			if i += 2; err != nil || i >= len(escaped) {
				return "", false
			}
			c, plain = byte(n), "-.~" // to the others an escape gives another meaning
		}
		if shell.IsNameRune(rune(c)) || strings.IndexByte(plain, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	normal := path.Clean(out.String())
	if last := out.String()[strings.LastIndexByte(out.String(), '/')+1:]; normal != "/" && (last == "" || last == "." || last == "..") {
		normal += "/"
	}
	return normal, !mayClimb(normal)
}

// mayClimb reads a path as the most careless server would: unescaping it again
// and again, with a backslash for a slash, and ending a name at a semicolon or a space.
func mayClimb(text string) bool {
	const mostRounds = 4
	for range mostRounds {
		for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
			if rest, ok := strings.CutPrefix(name, ".."); ok && (rest == "" || rest[0] <= ' ' || strings.IndexByte(";?#", rest[0]) >= 0) {
				return true
			}
		}
		next := Unescape(text)
		if next == text {
			return false
		}
		text = next
	}
	return true
}

// Unescape undoes the escapes of a URL, and leaves a broken one as it is.
func Unescape(text string) string {
	var out strings.Builder
	for text != "" {
		piece, size := text[:1], 1
		if decoded, err := url.PathUnescape(text[:min(len(text), 3)]); err == nil && text[0] == '%' {
			piece, size = decoded, 3
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}
