package loader

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// listToolState notes where the private home takes writes, apart from dot paths. It comes after settle.
func (r *resolver) listToolState() {
	add := func(path string) {
		if hostfs.Within(path, r.Home) && path != r.Home {
			r.spec.ToolState = append(r.spec.ToolState, path)
		}
	}
	r.eachBuiltin(r.builtin.FS.State, func(at hostfs.Location, _ config.Entry) {
		add(at.Path)
		// The command does not see the user's symlink, and makes a folder of that name.
		for _, link := range at.Links {
			add(link.Path)
		}
	})
	for _, rule := range r.spec.Rules {
		if rule.Access == policy.Private || rule.Access == policy.Cached {
			add(rule.Path)
		}
	}
}

// listCheckoutParents is for a checkout under a dot path or in /tmp, where ".." would otherwise take any write.
func (r *resolver) listCheckoutParents() {
	toolsUse := slices.Concat(r.toolFolders, r.spec.Reserved)
	for _, rule := range r.spec.Rules {
		if rule.Access == policy.Private || rule.Access == policy.Cached {
			toolsUse = append(toolsUse, rule.Path)
		}
	}
	for _, tree := range append([]policy.Worktree{{Path: r.spec.Workspace}}, r.spec.HiddenWorktrees...) {
		parent := filepath.Dir(tree.Path)
		isShared := slices.ContainsFunc(toolsUse, func(path string) bool { return hostfs.Within(path, parent) })
		if tree.Path != "" && !isShared {
			r.spec.CheckoutParents = append(r.spec.CheckoutParents, parent)
		}
	}
}
