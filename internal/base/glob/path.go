package glob

import "strings"

// MatchPath reports whether all of a clean, relative path matches pattern. In the pattern, * matches any text within
// one name, even a leading dot, and a name that is just ** matches any number of names. That number may be zero, so
// "a/**" matches "a" too. Every other byte stands for itself.
//
// It compares each name of the path with each name of the pattern at most once.
func MatchPath(pattern, relativePath string) bool {
	// With a slash after every name, an empty text means that no name is left.
	pattern, path := pattern+"/", relativePath+"/"
	var retryPattern, retryPath string
	for path != "" {
		part, patternRest, hasPart := strings.Cut(pattern, "/")
		name, pathRest, _ := strings.Cut(path, "/")
		switch {
		case part == "**":
			pattern = patternRest
			retryPattern, retryPath = pattern, path
		case hasPart && Match(part, "*", name):
			pattern, path = patternRest, pathRest
		case retryPath != "":
			// Only the latest ** has to take another name, as it can take whatever an earlier one could.
			_, retryPath, _ = strings.Cut(retryPath, "/")
			pattern, path = retryPattern, retryPath
		default:
			return false
		}
	}
	for strings.HasPrefix(pattern, "**/") {
		pattern = pattern[len("**/"):]
	}
	return pattern == ""
}
