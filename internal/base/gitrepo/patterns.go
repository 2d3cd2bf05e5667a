package gitrepo

import (
	"path"
	"strings"
)

// ExcludeLine returns a line for an excludes file, without its end, that matches the file or directory at a path from
// the top of the checkout. ok is false if the path is not clean, or is not beneath the checkout.
//
// A pattern cannot hold a newline, so the line also matches names that have another byte in its place.
func ExcludeLine(relativePath string) (line string, ok bool) {
	anchored := "/" + relativePath
	if relativePath == "" || path.Clean(anchored) != anchored || strings.Contains(anchored, "\x00") {
		return "", false
	}
	// After the slash, neither ! nor # has a meaning.
	line = literalPattern(anchored)
	// git drops spaces and a carriage return from the end of a line.
	if last := len(line) - 1; line[last] == ' ' || line[last] == '\r' {
		line = line[:last] + "[" + line[last:] + "]"
	}
	return line, true
}

// literalPattern returns a pattern of git's that matches text. A newline becomes a wildcard for one byte.
func literalPattern(text string) string {
	var pattern strings.Builder
	for _, c := range []byte(text) {
		switch c {
		case '*', '?', '[', '\\':
			pattern.WriteByte('\\')
		case '\n':
			c = '?'
		}
		pattern.WriteByte(c)
	}
	return pattern.String()
}
