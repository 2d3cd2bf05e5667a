package gitrules

import (
	"path/filepath"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// addLinkedWorktrees keeps the linked worktrees of a git directory from looking missing, which would make git prune
// them. See [policy.Spec.HiddenWorktrees].
func (r *Rules) addLinkedWorktrees(commonDir string) {
	closed := candidate.Candidate{
		Rule: policy.Rule{
			Access: policy.Hidden,
			Closed: true,
			Origin: policy.Origin{Source: "another worktree of the repository"},
		},
		Applies:  candidate.IfHidden,
		Rank:     candidate.RankAfterLayers,
		Optional: true,
	}
	for _, gitDir := range r.FindIn(commonDir, "worktrees/*") {
		if len(gitDir.Links) > 0 {
			continue // git makes no symlink there, and a command's could lead to another project's worktrees.
		}
		dir := gitrepo.LinkedWorktree(gitDir.Path)
		if dir == "" {
			continue
		}
		at := r.Resolve(dir)
		if r.IsCordons(at.Path) {
			continue // A command has made it in its session, whose directories the policy must not close.
		}
		if r.CouldBeWorkspace(at.Path) {
			r.Candidates.Add(at, closed)
		}
		r.Candidates.Add(r.Resolve(hostfs.Join(dir, ".git")), closed)
		r.otherWorktrees = append(r.otherWorktrees, policy.Worktree{Path: at.Path, GitDir: gitDir.Path})
	}
}

// addMainWorktree lists the main worktree if the workspace is a linked one. It gets no rule that closes it, because it
// holds the git directory that both use.
func (r *Rules) addMainWorktree(repo repository) {
	isLinked := repo.pointsBack && repo.gitDir != repo.commonDir
	if isLinked && filepath.Base(repo.commonDir) == ".git" {
		main := policy.Worktree{Path: filepath.Dir(repo.commonDir), GitDir: repo.commonDir}
		r.otherWorktrees = append(r.otherWorktrees, main)
	}
}
