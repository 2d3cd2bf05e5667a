package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// IsUsersPlace reports whether a path lies beside a checkout, or in the home but not where tools keep
// their state. Whoever writes there means the host's folder, so a private one takes no such write.
func (s *Spec) IsUsersPlace(path string) bool {
	if s.IsBesideCheckout(path) {
		return true
	}
	inner, inHome := strings.CutPrefix(path, s.Home+"/")
	if !inHome || strings.HasPrefix(inner, ".") {
		return false
	}
	return !slices.ContainsFunc(s.ToolState, func(state string) bool { return hostfs.Within(path, state) })
}

func (s *Spec) IsBesideCheckout(path string) bool {
	return slices.ContainsFunc(s.CheckoutParents, func(parent string) bool { return hostfs.Within(path, parent) })
}

// LeadsToToolState reports whether a folder must be made before a tool can keep its state.
func (s *Spec) LeadsToToolState(dir string) bool {
	return slices.ContainsFunc(s.ToolState, func(state string) bool { return hostfs.Within(state, dir) })
}

// PrivateFolder returns the rule of the private folder that a path lies in, if it does. One that lies in
// another of the same lifetime, as $TMPDIR may in /tmp, is a plain part of the outer one.
func (s *Spec) PrivateFolder(path string) (rule Rule, isPrivate bool) {
	rule = s.innermostPresent(path)
	for rule.Access == Private && rule.Path != "/" {
		outer := s.innermostPresent(filepath.Dir(rule.Path))
		if outer.Access != Private || outer.Lifetime != rule.Lifetime {
			break
		}
		rule = outer
	}
	return rule, rule.Access == Private
}

// innermostPresent skips the rules that hide a path. What is hidden in a
// private folder is merely absent from it, so the command can make its own.
func (s *Spec) innermostPresent(path string) Rule {
	rule := s.Decide(path)
	for rule.Access == Hidden && !rule.Closed && rule.Path != "/" {
		rule = s.Decide(filepath.Dir(rule.Path))
	}
	return rule
}

// IsOffHost reports whether a file that the command writes at path stays out of the host's own folders.
func (s *Spec) IsOffHost(path string) bool {
	_, isPrivate := s.PrivateFolder(path)
	return isPrivate || s.Decide(path).Access == Cached || s.IsSharedMemory(path)
}

// IsSharedMemory reports whether path lies in the command's own /dev/shm, which the reduced tier's supervisor stands in for.
func (s *Spec) IsSharedMemory(path string) bool { return s.Decide(path).Lifetime == ForRun }
