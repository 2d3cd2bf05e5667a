package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/policies"
)

const ReducedFile = "data/reduced"

// A mover works from the rules of the full tier.
type mover struct {
	*View
	*hostfs.Resolver
	to     *Relocation
	placed map[string]bool
}

// move fills to, and changes the environment and the working directory to match.
func move(s *View, to *Relocation, tier Tier, options []policies.Entry) error {
	known := policies.Read(ReducedFile)
	m := &mover{s, hostfs.NewResolver(0), to, map[string]bool{}}
	for i := range s.Env {
		v := &s.Env[i]
		isList := strings.Contains(v.Value, ":") && (strings.HasSuffix(v.Name, "PATH") || strings.HasSuffix(v.Name, "DIRS"))
		if filepath.IsAbs(v.Value) && !isList && v.Name != "PWD" {
			v.Value = m.place(v.Value)
		}
	}
	origin := TierOrigin(tier)
	home := m.place(s.Home)
	s.SetVariable(Variable{"HOME", home, origin})
	if value, _ := s.Getenv("TMPDIR"); s.Decide(m.Resolve(hostfs.Absolute("/", value)).Path).Access != Writable {
		s.SetVariable(Variable{"TMPDIR", to.TemporaryName, origin})
	}
	if s.Decide(s.Dir).Access == Private {
		s.Dir = m.place(s.Dir)
		s.SetVariable(Variable{"PWD", s.Dir, origin})
	}
	for _, e := range known["moved.files"] {
		if name, path, _ := strings.Cut(e.Value, " "); m.place(path) != path {
			s.SetVariable(Variable{name, m.place(path), BuiltinOrigin(e)})
		}
	}
	for _, e := range slices.Backward(slices.Concat(known["moved.options"], options)) {
		name, option, _ := strings.Cut(e.Value, " ")
		given, _ := s.Getenv(name)
		// What the user has given comes last, and so stands.
		s.SetVariable(Variable{name, strings.TrimSpace(os.Expand(option, m.quotedValue) + " " + given), BuiltinOrigin(e)})
	}
	return nil
}

func (m *mover) quotedValue(name string) string {
	value, _ := m.Getenv(name)
	if strings.ContainsAny(value, " \t\n'\"") {
		return `"` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
	}
	return value
}

// place returns the name under which the command finds what it would find at path in the full tier.
func (m *mover) place(path string) string {
	end := m.Resolve(path).Path
	rule := m.Decide(end)
	switch {
	case rule.Access == Private && rule.Lifetime != ForSession && (end == rule.Path || !m.moves(end)):
		return m.to.TemporaryName + strings.TrimPrefix(end, rule.Path)
	case end == "/" || !m.moves(end):
		return path
	}
	m.mirror(end)
	return m.to.Mirror + end
}

// isOwn reports whether a rule gives the command something of its own that lasts.
func isOwn(rule Rule) bool {
	return rule.Access == Private && rule.Lifetime == ForSession || rule.Access == Cached || rule.Access == Replaced && !rule.isHostsOwn()
}

// isHostsOwn reports whether the host's file can serve for a Replaced one.
func (r Rule) isHostsOwn() bool { return (r.Routine || r.Public) && r.Path != BundlePath }

// moves reports whether the host's path will not do for a variable.
func (m *mover) moves(path string) bool {
	rule := m.Decide(path)
	// In /etc, say, the file itself has a variable.
	return isOwn(rule) || rule.Access != Writable && slices.ContainsFunc(m.Rules, func(r Rule) bool {
		return isOwn(r) && hostfs.Within(r.Path, path) && (r.Access != Replaced || hostfs.Within(path, m.Home))
	})
}

// mirror has Mirror hold path, and all beneath it.
func (m *mover) mirror(path string) {
	if m.placed[path] {
		return
	}
	m.placed[path] = true
	add := func(kind fs.FileMode, text string, yields bool) {
		m.to.Entries = append(m.to.Entries, RelocatedEntry{path, kind, text, yields})
	}
	rule := m.Decide(path)
	isLink := slices.ContainsFunc(m.Links, func(l hostfs.Link) bool { return l.Path == path }) || rule.Access.ShowsHost() && m.Lstat(path).Is(unix.S_IFLNK)
	switch {
	case isLink:
		add(fs.ModeSymlink, m.place(m.Resolve(path).Path), false)
	case rule.Access == Replaced:
		add(0, m.retarget(rule.Content), false)
	case rule.Access == Cached && (rule.Downloads || !rule.Origin.IsBuiltin()):
		add(fs.ModeSymlink, path, true)
	case rule.Access.ShowsHost() && !m.moves(path):
		add(fs.ModeSymlink, path, false)
	case rule.Access != Hidden || m.LeadsSomewhere(path):
		add(fs.ModeDir, "", false)
		for _, name := range m.namesIn(path, rule) {
			m.mirror(hostfs.Join(path, name))
		}
	}
}

// namesIn lists what the full tier would show in a folder from the start.
func (m *mover) namesIn(dir string, rule Rule) (names []string) {
	note := func(path string) {
		if rest, ok := strings.CutPrefix(path, hostfs.Join(dir, "")); ok {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	for _, r := range m.Rules {
		if r.Access != Hidden {
			note(r.Path)
		}
	}
	for _, link := range m.Links {
		note(link.Path)
	}
	if rule.Access == ReadOnly {
		entries, _ := os.ReadDir(dir) // what cannot be listed is missing
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

// retarget adapts a tool's settings. In git's, ~ no longer leads to the user's repositories, nor a full path to another copy.
func (m *mover) retarget(text string) string {
	if key, path, ok := strings.Cut(strings.TrimSuffix(text, "\n"), "=/"); ok && !strings.Contains(key+path, "\n") {
		return key + "=" + m.place("/"+path) + "\n"
	}
	swaps := []string{"gitdir:~/", "gitdir:" + m.Home + "/", "gitdir/i:~/", "gitdir/i:" + m.Home + "/"}
	for _, rule := range m.Rules {
		if quoted := `= "` + rule.Path + `"`; rule.Access == Replaced && strings.Contains(text, quoted) {
			m.mirror(rule.Path)
			swaps = append(swaps, quoted, `= "`+m.to.Mirror+rule.Path+`"`)
		}
	}
	return strings.NewReplacer(swaps...).Replace(text)
}
