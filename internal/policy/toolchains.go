package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/hostfile"
)

// claimSettings offers a toolchain's settings, if they seem to hold no secret.
func (r *resolver) claimSettings(at location, e entry) {
	if at.err != nil {
		return
	}
	// The command gets the very text that was checked.
	if text, err := hostfile.Read(at.path, maxFileSize); err == nil && !secretSettings(text) {
		r.add(at, claim{Rule: Rule{Access: Replaced, Content: text}, effect: offers, optional: true}, e.origin)
	}
}

// claimToolchainsOnPath offers the folders on the command's PATH, and the
// toolchain around each.
func (r *resolver) claimToolchainsOnPath() {
	path, _ := r.spec.Getenv("PATH")
	for _, name := range filepath.SplitList(path) {
		if !filepath.IsAbs(name) {
			continue
		}
		at := r.locate(name)
		if !at.is(unix.S_IFDIR) || slices.Contains(r.never, at.path) {
			continue
		}
		r.offer(at, Origin{Source: "a folder on PATH"})

		prefix := r.locate(filepath.Dir(at.path))
		prefix.links = at.links
		if filepath.Base(at.path) == "bin" && r.isToolchain(prefix.path) {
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
	for _, e := range r.builtin.entries[keyMarkers] {
		for _, marker := range r.find(inside(dir, strings.ReplaceAll(e.value, "*", wildcard))) {
			// A marker inside a project may have been planted there.
			if tree := r.exposedTree(marker.path); marker.err == nil && !Within(tree, dir) {
				return true
			}
		}
	}
	return false
}
