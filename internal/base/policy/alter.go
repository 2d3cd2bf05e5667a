package policy

import (
	"slices"

	"cordon/internal/base/hostfs"
)

// CanAlter reports whether a command could decide what the host reads at an absolute path, either by writing the file
// or by replacing a symlink on the way to it.
func (s *Spec) CanAlter(path string) bool {
	found := hostfs.NewResolver(0).Resolve(path)
	if s.Decide(found.Path).Access == Writable {
		return true
	}
	return slices.ContainsFunc(found.Links, func(link hostfs.Link) bool {
		return s.Decide(link.Path).Access == Writable && !slices.Contains(s.Pins, link.Path)
	})
}
