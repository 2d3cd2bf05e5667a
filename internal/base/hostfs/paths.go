package hostfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

// Join joins without cleaning, since "link/.." is not ".".
func Join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// Absolute returns path as seen from dir. It does not clean, since "link/.." is not ".".
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return Join(dir, path)
}

// Upward lists dir and the folders above it, nearest first.
func Upward(dir string) []string {
	dirs := []string{dir}
	for dir != "/" {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// Cause is an error's text without the operation and the path.
func Cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// Shorten writes a path under home with ~.
func Shorten(path, home string) string {
	if home != "/" && Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

// Within reports whether path is dir or lies beneath it. Nothing is within "".
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// ComparePaths sorts a folder directly before everything in it.
func ComparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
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
