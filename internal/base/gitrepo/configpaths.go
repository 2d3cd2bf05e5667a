package gitrepo

import (
	"cmp"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// MaxConfigSize is the size in bytes of the largest config file that cordon reads.
const MaxConfigSize = 1 << 20

// WalkConfig calls read for the config file at path, and then once for each file that the returned entries include.
// It ignores the conditions of includeIf, which may hold later. The first error of read ends the walk.
func WalkConfig(path, home string, read func(path string) ([]Entry, error)) error {
	const maxFiles = 100
	var seen []string
	queue := []string{path}
	for len(queue) > 0 && len(seen) < maxFiles {
		file := queue[0]
		queue = queue[1:]
		if slices.Contains(seen, file) {
			continue
		}
		seen = append(seen, file)
		entries, err := read(file)
		if err != nil {
			return err
		}
		dir, _ := filepath.Split(file) // filepath.Dir would clean the path, and "link/.." is not ".".
		for _, e := range entries {
			if e.isInclude() {
				queue = append(queue, ExpandPath(e.Value, dir, home)...)
			}
		}
	}
	return nil
}

func (e Entry) isInclude() bool {
	return (e.Section == "include" || e.Section == "includeif") && e.Name == "path" && e.Value != ""
}

// HooksPaths returns the directories that the core.hooksPath settings among entries name for a checkout.
func HooksPaths(entries []Entry, checkout, home string) []string {
	var paths []string
	for _, e := range entries {
		if e.Key() == "core.hookspath" && e.Value != "" {
			paths = append(paths, ExpandPath(e.Value, checkout, home)...)
		}
	}
	return paths
}

// SubmoduleGitDirs returns the paths at which the submodules that the config of gitDir lists may have their git
// directories. checkout is where the files of gitDir are checked out, or "" if that is unknown.
func SubmoduleGitDirs(entries []Entry, gitDir, checkout string) []string {
	var paths []string
	for _, e := range entries {
		if e.Section != "submodule" || e.Subsection == "" {
			continue
		}
		paths = append(paths, hostfs.Join(gitDir, "modules/"+e.Subsection))
		// With extensions.submodulePathConfig, this setting names the git directory. A relative path starts at the
		// checkout in which it was set, which may be the main one.
		if e.Name == "gitdir" && e.Value != "" {
			paths = append(paths,
				hostfs.Absolute(cmp.Or(checkout, gitDir), e.Value),
				hostfs.Absolute(filepath.Dir(gitDir), e.Value))
		}
	}
	return paths
}

// optionalPrefix tells newer versions of git that a file may be missing. Older ones take it for part of the name.
const optionalPrefix = ":(optional)"

// IsAbsolute reports whether a path in git's config means the same wherever git runs.
func IsAbsolute(value, home string) bool {
	return filepath.IsAbs(expandPrefix(strings.TrimPrefix(value, optionalPrefix), home))
}

// ExpandPath returns each absolute path that some version of git takes a setting's value for. The first is that of
// the newest versions. A relative value starts at dir.
func ExpandPath(value, dir, home string) []string {
	if path, isOptional := strings.CutPrefix(value, optionalPrefix); isOptional {
		return []string{hostfs.Absolute(dir, expandPrefix(path, home)), hostfs.Absolute(dir, value)}
	}
	return []string{hostfs.Absolute(dir, expandPrefix(value, home))}
}

// expandPrefix replaces ~, ~NAME and %(prefix) at the start of a path.
func expandPrefix(value, home string) string {
	if path, ok := strings.CutPrefix(value, "%(prefix)/"); ok {
		return hostfs.Absolute("/usr", path) // That is where git is usually installed.
	}
	first, rest, _ := strings.Cut(value, "/")
	name, isInHome := strings.CutPrefix(first, "~")
	if !isInHome {
		return value
	}
	if name == "" {
		return hostfs.Join(home, rest)
	}
	if account, err := user.Lookup(name); err == nil {
		return hostfs.Join(account.HomeDir, rest)
	}
	return value // git gives up on such a path.
}
