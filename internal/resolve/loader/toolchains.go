package loader

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
)

// claimSettings offers a toolchain's settings, if they seem to hold no secret.
func (r *resolver) claimSettings(at hostfs.Location, e config.Entry) {
	if at.Err != nil {
		return
	}
	// The command gets the very text that was checked.
	if text, err := hostfs.Read(at.Path, config.MaxFileSize); err == nil && !secret.InSettings(text) {
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: text}, effect: offers, optional: true}, e.Origin)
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
		at := r.Resolve(name)
		if !at.Is(unix.S_IFDIR) || slices.Contains(r.never, at.Path) {
			continue
		}
		r.offer(at, policy.Origin{Source: "a folder on PATH"})

		prefix := r.Resolve(filepath.Dir(at.Path))
		prefix.Links = at.Links
		if filepath.Base(at.Path) == "bin" && r.isToolchain(prefix.Path) {
			r.offer(prefix, policy.Origin{Source: "the toolchain behind a folder on PATH"})
		}
	}
}

// isToolchain reports whether dir holds one toolchain and nothing else. A
// project does not, nor a folder such as ~/.local or ~/.cargo, of which the
// built-in files grant or hide only parts.
func (r *resolver) isToolchain(dir string) bool {
	if slices.Contains(r.never, dir) || r.isProject(dir) ||
		slices.ContainsFunc(r.toolFolders, func(known string) bool { return hostfs.Within(known, dir) || hostfs.Within(dir, known) }) {
		return false
	}
	for _, e := range r.builtin.Toolchain.Markers {
		for _, marker := range r.find(hostfs.Join(dir, strings.ReplaceAll(e.Value, "*", config.Wildcard))) {
			// A marker inside a project may have been planted there.
			if tree := r.exposedTree(marker.Path); marker.Err == nil && !hostfs.Within(tree, dir) {
				return true
			}
		}
	}
	return false
}
