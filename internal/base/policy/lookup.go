package policy

import (
	"slices"

	"cordon/internal/base/hostfs"
)

// The functions in this file take any path, and read the host's symlinks to find where it leads.

// Explain looks path up as the command would, following only the symlinks that the command can see.
// It returns the path at which the lookup ends, and the rule that governs it.
func (s *View) Explain(path string) (string, Rule) { return s.ExplainIn(path, nil) }

// ExplainIn is like [View.Explain], but also follows the symlinks in the command's private directories.
// onHost returns where the host stores a path that the command sees. It may be nil.
func (s *View) ExplainIn(path string, onHost func(string) string) (string, Rule) {
	resolver := hostfs.NewRedirectingResolver(onHost)
	found := resolver.Resolve(hostfs.Absolute(s.Dir, path))

	// With mounts, a lookup fails at the first directory or symlink that is missing from the view.
	// Without them all of the host's paths exist, and Landlock judges only the one at which the lookup ends.
	isOutOfView := func(path string) bool { return s.HasMounts && !s.Decide(path).Access.ShowsHost() }

	for _, dir := range found.Exited {
		if isOutOfView(dir) && !s.LeadsSomewhere(dir) {
			return dir, s.Decide(dir)
		}
	}
	for _, link := range found.Links {
		if slices.Contains(DeviceLinks, link) {
			return link.Path, Rule{Path: link.Path, Access: Device, Origin: defaultOrigin}
		}
		isCommandsOwn := slices.Contains(s.Links, link) || resolver.IsRedirected(link.Path)
		if isOutOfView(link.Path) && !isCommandsOwn {
			return link.Path, s.Decide(link.Path)
		}
	}
	return found.Path, s.Decide(found.Path)
}

// CanAlter reports whether a command could decide what the host reads at an absolute path, either by writing the file
// or by replacing a symlink on the way to it.
func (s *Spec) CanAlter(path string) bool {
	found := hostfs.NewResolver(0).Resolve(path)
	if s.Decide(found.Path).Access == Writable {
		return true
	}
	return slices.ContainsFunc(found.Links, func(link hostfs.Link) bool {
		return s.Decide(link.Path).Access == Writable && !slices.Contains(s.Unmovable, link.Path)
	})
}
