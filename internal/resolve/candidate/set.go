package candidate

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A Set collects the candidates for one Spec.
type Set struct {
	// All has the candidates in the order in which they were added. The loader may change or remove them.
	All []Candidate

	resolver *hostfs.Resolver
	// absent has the rules that protect a path which does not exist.
	absent []policy.Rule
	// keptInPlace has the paths that were passed to KeepInPlace.
	keptInPlace []string
	// links has a rule for each symlink among them.
	links []policy.Rule
}

// NewSet returns an empty set. resolver is the one from which the locations that are added will come.
func NewSet(resolver *hostfs.Resolver) *Set {
	const usualCount = 128
	return &Set{All: make([]Candidate, 0, usualCount), resolver: resolver}
}

// Add adds c as a candidate for the file at a location. It fills in c's path and its symlinks.
// A path that does not exist is taken for a directory.
func (s *Set) Add(at hostfs.Location, c Candidate) {
	c.Path, c.Links = at.Path, at.Links
	c.isMissing = at.Err != nil
	c.IsDir = c.isMissing || at.Is(unix.S_IFDIR)
	s.All = append(s.All, c)
}

// Hide adds c as a candidate that hides a location. It sets c's access and its condition.
func (s *Set) Hide(at hostfs.Location, c Candidate) {
	c.Access, c.Applies = policy.Hidden, Always
	s.narrow(at, c)
}

// HideIfShown is [Set.Hide] for a location that needs no rule where the command does not see the host's files.
func (s *Set) HideIfShown(at hostfs.Location, c Candidate) {
	c.Access, c.Applies = policy.Hidden, IfShown
	s.narrow(at, c)
}

// Protect adds c as a candidate that makes a location read-only if it would be writable. It sets c's access and its
// condition. If the path does not exist, the command will not be allowed to create it.
func (s *Set) Protect(at hostfs.Location, c Candidate) {
	c.Access, c.Applies = policy.ReadOnly, IfWritable
	if at.IsMissing() {
		c.Path = at.Path
		s.absent = append(s.absent, c.Rule)
	}
	s.narrow(at, c)
}

// narrow adds a candidate that takes access away, if its path exists.
func (s *Set) narrow(at hostfs.Location, c Candidate) {
	s.keepLinks(at, policy.Rule{Holds: c.Holds, Governs: c.Governs, Origin: c.Origin})
	if at.IsMissing() {
		return
	}
	if at.Err != nil {
		// A command can make a directory unsearchable with chmod in one run, and searchable again during the next.
		// So if a path cannot be examined, the rule goes on the whole directory, and no policy can overrule it.
		at = s.resolver.Resolve(at.Reached)
		c.Rank, c.Holds, c.Governs = RankReserved, false, ""
		if c.Applies == Always {
			c.Applies = IfShown
		}
	}
	at.Links = nil // Only a grant needs its symlinks recreated for the command.
	s.Add(at, c)
}

// KeepInPlace stops the command from renaming or removing path, or a directory above it.
func (s *Set) KeepInPlace(path string) { s.keptInPlace = append(s.keptInPlace, path) }

// KeepLinksInPlace stops the command from replacing the symlinks that lead to a location, which would make the next
// run apply its rule to another file.
func (s *Set) KeepLinksInPlace(at hostfs.Location) {
	s.keepLinks(at, policy.Rule{Origin: policy.Origin{Source: "a symlink that cordon follows"}})
}

func (s *Set) keepLinks(at hostfs.Location, rule policy.Rule) {
	for _, link := range at.Links {
		s.KeepInPlace(link.Path)
		rule.Path, rule.Access = link.Path, policy.ReadOnly
		s.links = append(s.links, rule)
	}
}

// Any reports whether some candidate satisfies matches.
func (s *Set) Any(matches func(*Candidate) bool) bool {
	for i := range s.All {
		if matches(&s.All[i]) {
			return true
		}
	}
	return false
}

// Remove removes the candidates that satisfy matches.
func (s *Set) Remove(matches func(Candidate) bool) { s.All = slices.DeleteFunc(s.All, matches) }

// MayBeWritable reports whether some candidate makes path, or a directory above it, writable.
func (s *Set) MayBeWritable(path string) bool {
	return s.Any(func(c *Candidate) bool { return c.Access == policy.Writable && hostfs.Within(path, c.Path) })
}

// MayBeShown reports whether some candidate shows the host's files at path, or in a directory above it.
func (s *Set) MayBeShown(path string) bool {
	return s.Any(func(c *Candidate) bool { return c.Access.ShowsHost() && hostfs.Within(path, c.Path) })
}
