package loader

import (
	"path/filepath"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

var otherWorktree = policy.Origin{Source: "another worktree of the repository"}

// claimLinkedWorktrees keeps the worktrees of a git folder from looking missing.
func (r *resolver) claimLinkedWorktrees(common string) {
	for _, gitFolder := range r.find(hostfs.Join(common, "worktrees/"+config.Wildcard)) {
		if len(gitFolder.Links) > 0 {
			continue // git makes no symlink there, and a command's could lead to another project's worktrees.
		}
		dir := gitrepo.LinkedWorktree(gitFolder.Path)
		if dir == "" {
			continue
		}
		closed := claim{Rule: policy.Rule{Access: policy.Hidden, Closed: true}, effect: marks, rank: rankLast, optional: true}
		at := r.Resolve(dir)
		if r.isOwn(at.Path) {
			continue // A command has made it in its session, whose folders are not the policy's to close.
		}
		if r.unfit(at.Path) == "" {
			r.add(at, closed, otherWorktree)
		}
		r.add(r.Resolve(hostfs.Join(dir, ".git")), closed, otherWorktree)
		r.worktrees = append(r.worktrees, policy.Worktree{Path: at.Path, GitDir: gitFolder.Path})
	}
}

// noteMainWorktree is for a workspace that is a linked worktree. The main one holds the git folder, so it cannot be closed.
func (r *resolver) noteMainWorktree(repo repository) {
	if repo.pointsBack && repo.dir != repo.common && filepath.Base(repo.common) == ".git" {
		r.worktrees = append(r.worktrees, policy.Worktree{Path: filepath.Dir(repo.common), GitDir: repo.common})
	}
}

// settleWorktrees lists those that have turned out to be hidden.
func (r *resolver) settleWorktrees() {
	for _, tree := range r.worktrees {
		if !r.spec.Decide(tree.Path).Access.ShowsHost() {
			r.spec.HiddenWorktrees = append(r.spec.HiddenWorktrees, tree)
		}
	}
}
