package loader

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// A command can replace a granted path by a symlink, in order to get its target granted in the next run.

// checkSymlinks deals with the grants that lead through a symlink which a command may have planted. One that the user
// wrote is a mistake. One that cordon came up with is dropped.
func (r *resolver) checkSymlinks() error {
	kept := make([]candidate.Candidate, 0, len(r.Candidates.All))
	for i := range r.Candidates.All {
		c := &r.Candidates.All[i]
		planted := slices.IndexFunc(c.Links, func(link hostfs.Link) bool { return !r.mayFollow(link, c) })
		switch {
		case planted < 0:
			kept = append(kept, *c)
		case !c.Optional:
			return r.plantedLinkMistake(c.Origin, c.Links[planted], c.Path)
		}
	}
	r.Candidates.All = kept
	return nil
}

func (r *resolver) plantedLinkMistake(origin policy.Origin, link hostfs.Link, target string) error {
	return policy.Mistake(origin, r.Short(link.Path)+" is a symlink in a folder that confined commands can write",
		"if you mean "+r.Short(target)+", name that")
}

// mayFollow reports whether whoever made link gains nothing if c follows it. If c is optional and link may be planted,
// it also makes c give way to every other rule.
func (r *resolver) mayFollow(link hostfs.Link, c *candidate.Candidate) bool {
	tree := r.ExposedTree(link.Path)
	if tree != "" && !c.Optional {
		return false // Even within the tree, the symlink could lead to a hidden or protected path.
	}
	if tree == "" {
		tree = filepath.Dir(link.Path)
		if c.Rank == candidate.RankWorkspace || !r.MayHaveBeenWorkspace(tree) {
			return true
		}
	}
	if c.Optional && (c.Applies == candidate.Always || c.Applies == candidate.UnlessHidden) {
		c.Applies = candidate.IfUnspecified
	}
	if hostfs.Within(c.Path, tree) {
		return true
	}
	return c.Access == policy.ReadOnly && r.isReadableByDefault(c.Path)
}

// isReadableByDefault reports whether a built-in rule that follows no symlink shows path, as that for /usr does.
func (r *resolver) isReadableByDefault(path string) bool {
	return r.Candidates.Any(func(c *candidate.Candidate) bool {
		isReadGrant := c.Access == policy.ReadOnly && c.Applies == candidate.Always
		return isReadGrant && c.Rank == candidate.RankBuiltin && len(c.Links) == 0 && hostfs.Within(path, c.Path)
	})
}
