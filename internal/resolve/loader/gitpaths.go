package loader

import (
	"os/user"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
)

// gitPaths returns each place for which some version of git takes a path in its config. A relative one starts at dir.
func (r *resolver) gitPaths(dir, value string) []string {
	// To newer versions this prefix says that the file may be missing. Older ones take it for part of the name.
	if path, isOptional := strings.CutPrefix(value, ":(optional)"); isOptional {
		return []string{hostfs.Absolute(dir, r.expandGitPath(path)), hostfs.Absolute(dir, value)}
	}
	return []string{hostfs.Absolute(dir, r.expandGitPath(value))}
}

// expandGitPath replaces ~, ~NAME and %(prefix) at the start of a path.
func (r *resolver) expandGitPath(value string) string {
	if path, ok := strings.CutPrefix(value, "%(prefix)/"); ok {
		return hostfs.Absolute("/usr", path) // That is where git is usually installed.
	}
	first, rest, _ := strings.Cut(value, "/")
	name, inHome := strings.CutPrefix(first, "~")
	if !inHome {
		return value
	}
	if name == "" {
		return hostfs.Join(r.HomeName, rest)
	}
	if account, err := user.Lookup(name); err == nil {
		return hostfs.Join(account.HomeDir, rest)
	}
	return value // git gives up on such a path.
}

// isAnchored reports whether a path in git's config means the same wherever git runs.
func (r *resolver) isAnchored(value string) bool {
	return filepath.IsAbs(r.expandGitPath(strings.TrimPrefix(value, ":(optional)")))
}
