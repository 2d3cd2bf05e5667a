// Package glob matches text against patterns whose only wildcards are stars. Unlike path.Match it has no escapes or
// character classes, and no pattern is malformed. In [Match] a star also matches a slash; in [MatchPath] it does not.
package glob

import "strings"

// Match reports whether all of name matches pattern. In the pattern, each occurrence of star matches any text, even
// none. star is usually "*". A caller whose patterns may hold a literal * passes something else.
func Match(pattern, star, name string) bool {
	first, pattern, hasStar := strings.Cut(pattern, star)
	if !hasStar {
		return name == first
	}
	name, ok := strings.CutPrefix(name, first)
	if !ok {
		return false
	}
	for {
		part, rest, hasStar := strings.Cut(pattern, star)
		if !hasStar {
			return strings.HasSuffix(name, part)
		}
		// Taking the earliest occurrence of a part leaves the most for the later ones, so nothing is ever retried.
		_, name, ok = strings.Cut(name, part)
		if !ok {
			return false
		}
		pattern = rest
	}
}
