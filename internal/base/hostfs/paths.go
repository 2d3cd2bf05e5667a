package hostfs

import (
	"path/filepath"
	"strings"
)

// Join joins a directory and a name. Unlike filepath.Join it does not clean the result, because "link/.." is not
// the same as "." if link is a symlink.
func Join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// Absolute returns path if it is absolute, and otherwise joins it to dir. Like [Join], it does not clean the result.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return Join(dir, path)
}

// Upward returns the absolute path dir and all the directories above it, ending with "/".
func Upward(dir string) []string {
	dirs := []string{dir}
	for dir != "/" {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// Shorten abbreviates the home directory at the start of path to ~, for a message.
func Shorten(path, home string) string {
	if home != "/" && Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

// Within reports whether path is dir or lies beneath it. It compares only the text. Nothing is within "".
func Within(path, dir string) bool {
	rest, hasPrefix := strings.CutPrefix(path, dir)
	if !hasPrefix || dir == "" {
		return false
	}
	return rest == "" || rest[0] == '/' || dir == "/"
}

// ComparePaths orders paths so that a directory comes directly before its contents. It is strings.Compare, except that
// a slash sorts before every other byte: /a/b comes before /a.txt.
func ComparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
			continue
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}
