package policy

import (
	"slices"
	"strings"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/policies"
)

// Protection returns the rule that keeps a command from changing the host's file at path, whether or not there is one.
// The rule's Path is path or a directory above it. It reports false for a path that is plainly writable, and for one
// that is hidden or private. It leaves the hooks and the config of a repository that has no rules to
// gitrepo.ObeyedEntry.
//
// Beside Rules, Absent and ProtectedLinks, it knows what no list can have: settings in any folder of a project, and
// the files of hooks that are installed during the run.
func (s *Spec) Protection(path string) (Rule, bool) {
	rule := s.Decide(path)
	if rule.Access != Writable && rule.Access != ReadOnly && rule.Masking == nil {
		return Rule{}, false
	}
	isProtected := rule.Access != Writable
	if isProtected && !rule.Holds {
		return rule, true
	}
	for _, rules := range [][]Rule{s.Absent, s.ProtectedLinks} {
		for i := range rules {
			other := &rules[i]
			if !hostfs.Within(path, other.Path) {
				continue
			}
			if !other.Holds {
				return *other, true
			}
			if !isProtected || len(other.Path) < len(rule.Path) {
				rule, isProtected = *other, true
			}
		}
	}
	if isProtected {
		return rule, true
	}
	named, isNamed := s.protectionByName(path)
	if !isNamed && s.HookUsing != nil {
		named, isNamed = s.HookUsing(path)
	}
	// A grant of the path itself, or of something in it, says that the user wants it to be written.
	if !isNamed || hostfs.Within(rule.Path, named.Path) {
		return Rule{}, false
	}
	named.Access, named.Holds = ReadOnly, s.HoldsChanges
	return named, true
}

// protectionByName returns the outermost protection by name that covers path.
func (s *Spec) protectionByName(path string) (Rule, bool) {
	for _, rule := range s.ProtectedNames {
		if !strings.HasPrefix(rule.Path, "/") {
			continue
		}
		if glob.MatchPath(rule.Path[1:], path[1:]) {
			rule.Path = path
			return rule, true
		}
	}
	for _, dir := range s.foldersAbove(path) {
		rest := path[len(dir)+1:]
		for name, origin := range s.namesInFolders {
			if hostfs.Within(rest, name) {
				rule := Rule{Path: dir + "/" + name, Origin: origin()}
				if !s.containsProject(dir) {
					rule.Governs = dir
				}
				return rule, true
			}
		}
	}
	return Rule{}, false
}

// ProtectedBeneath returns the rules that go by name and lie beneath path, which is a directory such as apps/web/.claude.
// Whatever is put at path, be it a symlink or another directory, decides what the host finds at theirs.
func (s *Spec) ProtectedBeneath(path string) []Rule {
	var rules []Rule
	for _, dir := range s.foldersAbove(path) {
		rest := path[len(dir)+1:]
		for name := range s.namesInFolders {
			if name == rest || !hostfs.Within(name, rest) {
				continue
			}
			if rule, isProtected := s.Protection(dir + "/" + name); isProtected {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// ProtectsNamesIn reports whether the protections by name apply to the entries of dir.
func (s *Spec) ProtectsNamesIn(dir string) bool { return slices.Contains(s.foldersAbove(dir+"/"), dir) }

// ProtectedInFolders returns the relative paths that are protected in each such directory.
func (s *Spec) ProtectedInFolders() []string {
	var names []string
	for name := range s.namesInFolders {
		names = append(names, name)
	}
	return names
}

// MoveMayProtect reports whether renaming a directory can bring something in it under a protection by name, other than
// those of [Spec.ProtectedBeneath]. Each new path has then to be put to [Spec.Protection].
func (s *Spec) MoveMayProtect(from, to string) bool {
	isPattern := func(rule Rule) bool { return strings.HasPrefix(rule.Path, "/") }
	if slices.ContainsFunc(s.ProtectedNames, isPattern) {
		return true
	}
	// A directory such as dist has its own entries protected, but not those of the directories in it.
	coversAll := len(s.Pruned) == 0 && s.ProtectsNamesIn(from+"/any")
	return s.ProtectsNamesIn(to) && !coversAll
}

// namesInFolders yields the relative paths that are protected in every folder of a project. Few callers need the origin.
func (s *Spec) namesInFolders(yield func(name string, origin func() Origin) bool) {
	for i := range policies.Base.FS.Protect {
		e := &policies.Base.FS.Protect[i]
		if !yield(e.Value, func() Origin { return BuiltinOrigin(*e) }) {
			return
		}
	}
	for i := range s.ProtectedNames {
		rule := &s.ProtectedNames[i]
		if !strings.HasPrefix(rule.Path, "/") && !yield(rule.Path, func() Origin { return rule.Origin }) {
			return
		}
	}
}

// foldersAbove returns the directories above path whose entries the survey of a project lists, the outermost first.
func (s *Spec) foldersAbove(path string) []string {
	var dirs []string
	survey := &policies.Base.Survey
	listsSubfolders := false
	for end := 1; end < len(path); end++ {
		if path[end] != '/' {
			continue
		}
		dir := path[:end]
		name := dir[strings.LastIndexByte(dir, '/')+1:]
		switch {
		case slices.Contains(s.Projects, dir):
			listsSubfolders = true
		case listsSubfolders && !survey.Skip.Matches(name) && !s.isPruned(dir):
			listsSubfolders = !survey.Shallow.Matches(name)
		default:
			listsSubfolders = false
			continue
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func (s *Spec) isPruned(dir string) bool {
	return slices.ContainsFunc(s.Pruned, func(pattern string) bool { return glob.MatchPath(pattern[1:], dir[1:]) })
}

func (s *Spec) containsProject(dir string) bool {
	return slices.ContainsFunc(s.Projects, func(project string) bool { return hostfs.Within(project, dir) })
}
