package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"cordon/internal/base/hostfs"
)

// Decide returns the rule that governs path: the rule for the path itself, or else that of the nearest directory
// above it. The walls, the guard and `cordon explain` all follow this one answer.
//
// path must be clean, absolute and free of symlinks. A relative path is hidden.
func (s *Spec) Decide(path string) Rule {
	for {
		i, found := slices.BinarySearchFunc(s.Rules, path, func(rule Rule, path string) int {
			return hostfs.ComparePaths(rule.Path, path)
		})
		if found {
			return s.Rules[i]
		}
		if path == "/" || !filepath.IsAbs(path) {
			return DefaultRule
		}
		path = parentOf(path)
	}
}

// parentOf is filepath.Dir for a path that is absolute and clean already. It runs for every watched system call,
// so it does not clean the path again.
func parentOf(path string) string {
	lastSlash := strings.LastIndexByte(path, '/')
	if lastSlash == 0 {
		return "/"
	}
	return path[:lastSlash]
}

// LeadsSomewhere reports whether the command's view has something at or beneath path. A hidden directory for which
// this holds still exists in the view, as the way to the working directory, to a symlink or to a visible path.
func (s *Spec) LeadsSomewhere(path string) bool {
	if hostfs.Within(s.Dir, path) {
		return true
	}
	for _, rule := range s.Rules {
		if rule.existsInView() && hostfs.Within(rule.Path, path) {
			return true
		}
	}
	return slices.ContainsFunc(s.Links, func(link hostfs.Link) bool { return hostfs.Within(link.Path, path) })
}

// existsInView reports whether the rule needs its path to exist for the command.
func (r Rule) existsInView() bool { return r.Access != Hidden || r.Closed }

// IsReserved reports whether path is one of cordon's own files, or lies in one of its directories.
func (s *Spec) IsReserved(path string) bool {
	return withinAny(path, s.Reserved)
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return hostfs.Within(path, dir) })
}

// HiddenByFlag reports whether --hide names exactly this path. No other flag can then make it visible.
func (s *Spec) HiddenByFlag(path string) bool {
	rule := s.Decide(path)
	return rule.Path == path && rule.Origin.IsFlagFor(GrantHide)
}

// OuterWritable returns the outermost writable directory above path, or "" if there is none. Landlock allows
// everything beneath such a directory, so a stricter rule for path needs a mount or the guard to enforce it.
func (s *Spec) OuterWritable(path string) string {
	for _, rule := range s.Rules {
		if rule.Access == Writable && rule.Path != path && hostfs.Within(path, rule.Path) {
			return rule.Path
		}
	}
	return ""
}

// Caches returns the paths of the rules whose access is Cached.
func (s *Spec) Caches() []string {
	var paths []string
	for _, rule := range s.Rules {
		if rule.Access == Cached {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// Respell returns path with its start spelled as the most specific matching rule spells it. [Spec.Decide] compares
// bytes, whereas a Mac's disk ignores case and how accents are composed, so .ENV there names the file .env.
func (s *Spec) Respell(path string) string {
	names := strings.Split(path, "/")
	best, bestDepth := "", 1 // The first name of an absolute path is the empty one before its leading slash.
	for _, rule := range slices.Concat(s.Rules, s.Absent) {
		depth := strings.Count(rule.Path, "/") + 1
		if depth <= bestDepth || depth > len(names) {
			continue
		}
		start := strings.Join(names[:depth], "/")
		if strings.EqualFold(norm.NFC.String(start), norm.NFC.String(rule.Path)) {
			best, bestDepth = rule.Path, depth
		}
	}
	return strings.Join(append([]string{best}, names[bestDepth:]...), "/")
}
