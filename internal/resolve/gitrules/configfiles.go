package gitrules

import (
	"errors"
	"io/fs"
	"os/user"
	"path/filepath"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A configFile is one file of git's config.
type configFile struct {
	hostfs.Location
	// entries is nil for a file that is missing, or that git could not read either.
	entries []gitrepo.Entry
}

// parseConfig returns the entries before the first syntax error, at which git stops too.
func parseConfig(text string) []gitrepo.Entry {
	entries, _ := gitrepo.ParseConfig(text)
	return entries
}

// readConfig reads a config file and all that it includes, whatever the conditions of the includes are.
func (r *Rules) readConfig(first string) ([]configFile, error) {
	const maxFiles = 100
	var files []configFile
	visited := map[string]bool{}
	for queue := []string{first}; len(queue) > 0 && len(visited) < maxFiles; queue = queue[1:] {
		path := queue[0]
		if visited[path] {
			continue
		}
		visited[path] = true

		entries, err := r.readConfigFile(r.Resolve(path))
		if errors.Is(err, hostfs.ErrNotRegular) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, configFile{r.Resolve(path), entries})
		queue = append(queue, r.includedBy(path, entries)...)
	}
	return files, nil
}

// readConfigFile fails with [hostfs.ErrNotRegular] for a path such as /dev/null.
func (r *Rules) readConfigFile(at hostfs.Location) ([]gitrepo.Entry, error) {
	if at.IsMissing() {
		return nil, nil
	}
	text, err := hostfs.Read(at.Path, config.MaxFileSize)
	switch {
	case err == nil:
		return parseConfig(text), nil
	case errors.Is(err, hostfs.ErrNotRegular):
		return nil, err
	case errors.Is(err, fs.ErrPermission) && !r.IsExposed(at.Path):
		// Where commands write, one may have used chmod so that what the file names goes unprotected.
		return nil, nil
	}
	return nil, policy.Mistake(policy.Origin{}, "cannot read git's config "+r.Short(at.Path)+": "+hostfs.Cause(err),
		"make it readable, and smaller than 1 MiB")
}

// includedBy returns the paths in the include and includeIf sections of the file at path.
func (r *Rules) includedBy(path string, entries []gitrepo.Entry) []string {
	dir, _ := filepath.Split(path)
	var included []string
	for _, e := range entries {
		isInclude := e.Section == "include" || e.Section == "includeif"
		if isInclude && e.Name == "path" && e.Value != "" {
			included = append(included, r.possiblePaths(dir, e.Value)...)
		}
	}
	return included
}

// optionalPrefix tells newer versions of git that a file may be missing. Older ones take it for part of the name.
const optionalPrefix = ":(optional)"

// possiblePaths returns each path that some version of git takes a value in its config for, that of the newest version
// first. A relative one starts at dir.
func (r *Rules) possiblePaths(dir, value string) []string {
	if path, isOptional := strings.CutPrefix(value, optionalPrefix); isOptional {
		return []string{hostfs.Absolute(dir, r.expandPath(path)), hostfs.Absolute(dir, value)}
	}
	return []string{hostfs.Absolute(dir, r.expandPath(value))}
}

// expandPath replaces ~, ~NAME and %(prefix) at the start of a path, as git does.
func (r *Rules) expandPath(value string) string {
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

// isAbsolute reports whether a path in git's config means the same wherever git runs.
func (r *Rules) isAbsolute(value string) bool {
	return filepath.IsAbs(r.expandPath(strings.TrimPrefix(value, optionalPrefix)))
}
