package loader

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// These lists tell the guard where a write to a private directory is a tool's own business, and where a person expects
// to find the file afterwards. See [policy.Spec.IsUserArea]. Both need the merged rules.

// listToolState sets [policy.Spec.ToolState].
func (r *resolver) listToolState() {
	var paths []string
	for at := range r.FindBuiltin(r.Builtin.FS.State) {
		paths = append(paths, at.Path)
		// The command does not see the user's symlink, and creates a directory of that name.
		for _, link := range at.Links {
			paths = append(paths, link.Path)
		}
	}
	for _, path := range slices.Concat(paths, r.privateDirsAndCaches()) {
		if hostfs.Within(path, r.Home) && path != r.Home {
			r.Spec.ToolState = append(r.Spec.ToolState, path)
		}
	}
}

// listCheckoutParents sets [policy.Spec.CheckoutParents]. It matters for a checkout in a dot directory or in /tmp,
// where a write to ".." would otherwise succeed and be lost.
func (r *resolver) listCheckoutParents() {
	var checkouts []string
	if r.Spec.Workspace != "" {
		checkouts = append(checkouts, r.Spec.Workspace)
	}
	for _, tree := range r.Spec.HiddenWorktrees {
		checkouts = append(checkouts, tree.Path)
	}

	usedByTools := slices.Concat(r.ToolPaths, r.Spec.Reserved, r.privateDirsAndCaches())
	for _, checkout := range checkouts {
		parent := filepath.Dir(checkout)
		if !slices.ContainsFunc(usedByTools, func(path string) bool { return hostfs.Within(path, parent) }) {
			r.Spec.CheckoutParents = append(r.Spec.CheckoutParents, parent)
		}
	}
}

func (r *resolver) privateDirsAndCaches() []string {
	var paths []string
	for _, rule := range r.Spec.Rules {
		if rule.Access == policy.Private || rule.Access == policy.Cached {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}
