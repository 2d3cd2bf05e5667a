package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// PrivateDir returns the rule of the private directory in which path lies, and reports whether there is one.
// A private directory inside another of the same lifetime, as $TMPDIR may be in /tmp, counts as part of the outer one.
func (s *Spec) PrivateDir(path string) (rule Rule, isPrivate bool) {
	rule = s.innermostInView(path)
	for rule.Access == Private && rule.Path != "/" {
		outer := s.innermostInView(filepath.Dir(rule.Path))
		if outer.Access != Private || outer.Lifetime != rule.Lifetime {
			break
		}
		rule = outer
	}
	return rule, rule.Access == Private
}

// innermostInView is like [Spec.Decide], but skips the rules that hide a path. A hidden path in a private directory
// is simply missing there, so the command can create a file of its own with that name.
func (s *Spec) innermostInView(path string) Rule {
	rule := s.Decide(path)
	for !rule.existsInView() && rule.Path != "/" {
		rule = s.Decide(filepath.Dir(rule.Path))
	}
	return rule
}

// ModeOf returns the permission bits for a private directory: those of a home directory, or else those of /tmp.
func (s *Spec) ModeOf(private Rule) uint32 {
	if hostfs.Within(private.Path, s.Home) {
		return 0o700
	}
	return 0o1777
}

// IsOffHost reports whether a file that the command writes at path goes to a private directory or to a cache's
// overlay, so that the user will not find it at that path on the host.
func (s *Spec) IsOffHost(path string) bool {
	_, isPrivate := s.PrivateDir(path)
	return isPrivate || s.Decide(path).Access == Cached || s.IsSharedMemory(path)
}

// IsSharedMemory reports whether path lies in the command's own /dev/shm. It goes by the rule's lifetime and not its
// access, because a tier without mounts hides the host's /dev/shm and has the supervisor redirect the calls on it.
func (s *Spec) IsSharedMemory(path string) bool { return s.Decide(path).Lifetime == ForRun }

// IsUserArea reports whether path lies where a person keeps files: beside a checkout, or in the home directory but
// outside the directories for tools' state. A program that writes there means the host's directory. Such a write is
// refused even if the directory is private, because the file would seem to be saved and then be lost.
func (s *Spec) IsUserArea(path string) bool {
	if s.IsBesideCheckout(path) {
		return true
	}
	inner, inHome := strings.CutPrefix(path, s.Home+"/")
	if !inHome || strings.HasPrefix(inner, ".") {
		return false
	}
	return !withinAny(path, s.ToolState)
}

// IsBesideCheckout reports whether path lies in a directory that holds the workspace or one of its worktrees.
func (s *Spec) IsBesideCheckout(path string) bool { return withinAny(path, s.CheckoutParents) }

// LeadsToToolState reports whether dir is on the way to a directory for a tool's state, so that the tool has to be
// able to create it.
func (s *Spec) LeadsToToolState(dir string) bool {
	return slices.ContainsFunc(s.ToolState, func(state string) bool { return hostfs.Within(state, dir) })
}
