package draft

import (
	"iter"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// Find resolves an absolute path, or every match of the [config.Wildcard]s in it. A path without a wildcard is returned
// even if it is missing. A directory that cannot be listed is returned with its error, in place of its matches.
func (d *Draft) Find(pattern string) []hostfs.Location {
	wildcard := strings.Index(pattern, config.Wildcard)
	if wildcard < 0 {
		return []hostfs.Location{d.Resolve(pattern)}
	}
	dirName, nameStart := filepath.Split(pattern[:wildcard])
	nameEnd, rest, _ := strings.Cut(pattern[wildcard:], "/")

	dir := d.Resolve(dirName)
	var names []string
	if dir.Err == nil {
		dir.Reached = dir.Path
		names, dir.Err = d.Listings.Matching(dir.Path, []string{nameStart + nameEnd})
	}
	if dir.IsMissing() {
		return nil
	}
	if dir.Err != nil {
		return []hostfs.Location{dir}
	}

	var found []hostfs.Location
	for _, name := range names {
		for _, match := range d.Find(dirName + name + "/" + rest) {
			if !match.IsMissing() {
				found = append(found, match)
			}
		}
	}
	return found
}

// FindIn is [Draft.Find] for a relative pattern of the built-in files, in which * is the wildcard.
func (d *Draft) FindIn(dir, pattern string) []hostfs.Location {
	return d.Find(hostfs.Join(dir, strings.ReplaceAll(pattern, "*", config.Wildcard)))
}

// FindBuiltin yields what the absolute paths in a list of the built-in files lead to, each with its entry.
// It leaves out a path whose variable is not set.
func (d *Draft) FindBuiltin(paths policies.List) iter.Seq2[hostfs.Location, policies.Entry] {
	return func(yield func(hostfs.Location, policies.Entry) bool) {
		for _, e := range paths {
			path := d.expandBuiltin(e.Value)
			if !filepath.IsAbs(path) {
				continue
			}
			// Most paths have no wildcard, and need no slice.
			if !strings.Contains(path, config.Wildcard) {
				if !yield(d.Resolve(path), e) {
					return
				}
				continue
			}
			for _, at := range d.Find(path) {
				if !yield(at, e) {
					return
				}
			}
		}
	}
}

// expandBuiltin returns "" if a variable in text is not set.
func (d *Draft) expandBuiltin(text string) string {
	name, rest := config.CutVariable(text)
	if name != "" && d.Env[name] == "" {
		return "" // This is the usual case, and Expand would spend time on wording an error.
	}
	path, err := d.Expand(text, config.FileSyntax)
	if err != nil {
		return ""
	}
	if strings.HasSuffix(name, "PATH") {
		// A variable such as GOPATH is a list, and tools write to its first directory.
		return filepath.SplitList(d.Env[name])[0] + rest
	}
	return path
}

// FirstBuiltin expands the first value in a list whose variables are all set. It returns "" if there is none.
func (d *Draft) FirstBuiltin(values policies.List) (string, policy.Origin) {
	for _, e := range values {
		if text, err := d.Expand(e.Value, config.FileSyntax); err == nil {
			return text, policy.BuiltinOrigin(e)
		}
	}
	return "", policy.Origin{}
}

// ExpandHome replaces the ~/ at the start of a path in another tool's settings.
func (d *Draft) ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return hostfs.Join(d.HomeName, rest)
	}
	return path
}

// PWDLinks returns the symlinks through which the caller's shell has reached the working directory.
func (d *Draft) PWDLinks() []hostfs.Link {
	pwd := d.Env["PWD"]
	if !filepath.IsAbs(pwd) {
		return nil
	}
	at := d.Resolve(pwd)
	if at.Path != d.Dir {
		return nil
	}
	return at.Links
}
