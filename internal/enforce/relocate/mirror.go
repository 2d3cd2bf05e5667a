package relocate

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A mirror works out the entries of the mirror directory: beneath it, the command finds what mounts would have shown.
type mirror struct {
	view *policy.View
	disk *hostfs.Resolver
	to   *policy.Relocation
	// added has the paths that have been dealt with.
	added map[string]bool
}

func (m *mirror) realPath(path string) string { return m.disk.Resolve(path).Path }

// relocate returns the path under which the command finds what it would find at path with mounts.
// If that lies in the mirror directory, it adds the entries that are needed there.
func (m *mirror) relocate(path string) string {
	target := m.realPath(path)
	rule := m.view.Decide(target)
	isTemporary := rule.Access == policy.Private && rule.Lifetime != policy.ForSession
	switch {
	case isTemporary && (target == rule.Path || !m.needsMirror(target)):
		return m.to.TemporaryName + strings.TrimPrefix(target, rule.Path)
	case target == "/" || !m.needsMirror(target):
		return path
	}
	m.add(target)
	return m.to.Mirror + target
}

// isCommandsOwn reports whether a rule gives the command a lasting file or directory that is not simply the host's.
func isCommandsOwn(rule policy.Rule) bool {
	switch rule.Access {
	case policy.Private:
		return rule.Lifetime == policy.ForSession
	case policy.Replaced:
		return !isHarmlessToRead(rule)
	default:
		return rule.Access == policy.Cached
	}
}

// needsMirror reports whether the host's own path will not do, because the command has its own files at or beneath it.
func (m *mirror) needsMirror(path string) bool {
	rule := m.view.Decide(path)
	if isCommandsOwn(rule) {
		return true
	}
	return rule.Access != policy.Writable && slices.ContainsFunc(m.view.Rules, func(inner policy.Rule) bool {
		// A replaced file outside the home, as in /etc, has a variable that names the file itself.
		hasOwnVariable := inner.Access == policy.Replaced && !hostfs.Within(path, m.view.Home)
		return isCommandsOwn(inner) && hostfs.Within(inner.Path, path) && !hasOwnVariable
	})
}

// add lists the entry for path, and those for all that lies beneath it. A hidden path gets none.
func (m *mirror) add(path string) {
	if m.added[path] {
		return
	}
	m.added[path] = true
	entry := policy.RelocatedEntry{Path: path}
	switch rule := m.view.Decide(path); {
	case m.isSymlink(path, rule):
		entry.Kind, entry.Text = fs.ModeSymlink, m.relocate(m.realPath(path))
	case rule.Access == policy.Replaced:
		entry.Text = m.rewritePaths(rule.Content)
	case rule.Access == policy.Cached && (rule.Downloads || !rule.Origin.IsBuiltin()):
		entry.Kind, entry.Text, entry.Replaceable = fs.ModeSymlink, path, true
	case rule.Access.ShowsHost() && !m.needsMirror(path):
		entry.Kind, entry.Text = fs.ModeSymlink, path
	case rule.Access != policy.Hidden || m.view.LeadsSomewhere(path):
		entry.Kind = fs.ModeDir
	default:
		return
	}
	m.to.Entries = append(m.to.Entries, entry)
	if entry.Kind == fs.ModeDir {
		for _, name := range m.namesIn(path) {
			m.add(hostfs.Join(path, name))
		}
	}
}

// isSymlink reports whether a view with mounts would show a symlink at path.
func (m *mirror) isSymlink(path string, rule policy.Rule) bool {
	if slices.ContainsFunc(m.view.Links, func(link hostfs.Link) bool { return link.Path == path }) {
		return true
	}
	return rule.Access.ShowsHost() && m.disk.Lstat(path).Is(unix.S_IFLNK)
}

// namesIn lists what a view with mounts would show in a directory when the command starts.
func (m *mirror) namesIn(dir string) (names []string) {
	addIfInside := func(path string) {
		if rest, ok := strings.CutPrefix(path, hostfs.Join(dir, "")); ok {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	for _, rule := range m.view.Rules {
		if rule.Access != policy.Hidden {
			addIfInside(rule.Path)
		}
	}
	for _, link := range m.view.Links {
		addIfInside(link.Path)
	}
	if m.view.Decide(dir).Access == policy.ReadOnly {
		entries, _ := os.ReadDir(dir) // What the user cannot list, the command does not get.
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

// rewritePaths adapts the paths in a replaced file of settings to the relocation.
func (m *mirror) rewritePaths(text string) string {
	// A file that cordon has written for a tool is one line of KEY=PATH.
	key, path, hasPath := strings.Cut(strings.TrimSuffix(text, "\n"), "=/")
	if hasPath && !strings.Contains(key+path, "\n") {
		return key + "=" + m.relocate("/"+path) + "\n"
	}
	// In git's config, ~ would now mean the private home, where the user's repositories are not.
	home := m.view.Home + "/"
	swaps := []string{"gitdir:~/", "gitdir:" + home, "gitdir/i:~/", "gitdir/i:" + home}
	// An included file that is replaced too must be named by its copy.
	for _, rule := range m.view.Rules {
		quoted := `= "` + rule.Path + `"`
		if rule.Access == policy.Replaced && strings.Contains(text, quoted) {
			m.add(rule.Path)
			swaps = append(swaps, quoted, `= "`+m.to.Mirror+rule.Path+`"`)
		}
	}
	return strings.NewReplacer(swaps...).Replace(text)
}
