package loader

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// What a command may have planted, and what cordon makes of it.

// exposedTree returns the nearest folder above path that commands write, in
// this run or as a project's workspace, or "".
func (r *resolver) exposedTree(path string) string {
	for _, dir := range hostfs.Upward(path)[1:] {
		if r.isProject(dir) || dir == r.workspace || slices.ContainsFunc(r.claims, func(c claim) bool { return c.Access == policy.Writable && c.Path == dir }) {
			return dir
		}
	}
	return ""
}

// mayHaveBeenWritten reports whether dir would be a workspace to a command that
// ran there, although nothing marks it as one.
func (r *resolver) mayHaveBeenWritten(dir string) bool {
	return r.unfit(dir) == "" && r.unfitUnmarked(dir) == "" && unix.Access(dir, unix.W_OK) == nil
}

// checkLinks deals with grants that lead through a symlink which a command may
// have planted. The user's own is refused; one that cordon came up with is dropped.
func (r *resolver) checkLinks() error {
	var dropped []int
	for i := range r.claims {
		c := &r.claims[i]
		planted := slices.IndexFunc(c.links, func(link hostfs.Link) bool { return !r.harmless(link, c) })
		switch {
		case planted < 0:
		case c.optional:
			dropped = append(dropped, i)
		default:
			return policy.Mistake(c.Origin, r.Short(c.links[planted].Path)+" is a symlink in a folder that confined commands can write",
				"if you mean "+r.Short(c.Path)+", name that")
		}
	}
	for _, i := range slices.Backward(dropped) {
		r.claims = slices.Delete(r.claims, i, i+1)
	}
	return nil
}

// harmless reports whether whoever made link gains nothing if c follows it. It
// may weaken c to see to that.
func (r *resolver) harmless(link hostfs.Link, c *claim) bool {
	tree := r.exposedTree(link.Path)
	if tree != "" && !c.optional {
		return false // even inside the tree it could lead to a hidden or protected path
	}
	if tree == "" {
		if tree = filepath.Dir(link.Path); c.rank == rankWorkspace || !r.mayHaveBeenWritten(tree) {
			return true
		}
	}
	if c.optional && (c.effect == decides || c.effect == covers) {
		c.effect = offers
	}
	return hostfs.Within(c.Path, tree) || c.Access == policy.ReadOnly && slices.ContainsFunc(r.claims, func(known claim) bool {
		return known.rank == rankBuiltin && known.Access == policy.ReadOnly && known.effect == decides && len(known.links) == 0 && hostfs.Within(c.Path, known.Path)
	})
}

// strayLink returns a symlink in a project by which $PWD leads out of it, or "".
func (r *resolver) strayLink() string {
	for _, link := range r.pwdLinks() {
		if tree := r.exposedTree(link.Path); tree != "" && !hostfs.Within(r.Dir, tree) {
			return link.Path
		}
	}
	return ""
}
