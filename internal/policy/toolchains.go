package policy

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// claimToolchainsOnPath offers the folders on the command's PATH, and the
// toolchain around each.
func (r *resolver) claimToolchainsOnPath() {
	path, _ := r.spec.Getenv("PATH")
	for _, name := range filepath.SplitList(path) {
		if !filepath.IsAbs(name) {
			continue
		}
		at := r.locate(name)
		isBin := slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(at.path))
		// A link may have been planted in a workspace that nothing marks as one.
		if !at.is(unix.S_IFDIR) || slices.Contains(r.never, at.path) || len(at.links) > 0 && !isBin && filepath.Base(at.path) != filepath.Base(name) {
			continue
		}
		r.offer(at, Origin{Source: "a folder on PATH"})

		prefix := r.locate(filepath.Dir(at.path))
		prefix.links = at.links
		if isBin && r.isToolchain(prefix.path) {
			r.offer(prefix, Origin{Source: "the toolchain behind a folder on PATH"})
		}
	}
}

// isToolchain reports whether dir holds one toolchain and nothing else. A
// project does not, nor a folder such as ~/.local or ~/.cargo, of which the
// built-in files grant or hide only parts.
func (r *resolver) isToolchain(dir string) bool {
	if slices.Contains(r.never, dir) || r.isProject(dir) ||
		slices.ContainsFunc(r.toolFolders, func(known string) bool { return Within(known, dir) || Within(dir, known) }) {
		return false
	}
	return slices.ContainsFunc(r.builtin.entries[keyMarkers], func(e entry) bool { return r.lstat(inside(dir, e.value)).err == nil })
}
