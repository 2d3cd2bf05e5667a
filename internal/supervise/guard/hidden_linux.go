package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// git judges by what is missing, and what is hidden from a command looks missing. The guard
// refuses the changes by which git would carry such a mistake over to the host's files.

// refuseLock keeps git from a change that it would base on hidden files. It takes a lock before each.
func (g *Guard) refuseLock(change event.Change, at event.Place) Verdict {
	if change != event.Create || !strings.HasSuffix(at.Path, gitrepo.LockSuffix) {
		return Verdict{}
	}
	for _, tree := range g.spec.HiddenWorktrees {
		if at.Path == tree.GitFolder+"/index"+gitrepo.LockSuffix {
			return refuseHidden(tree.Path, policy.GrantWrite, "git would take that worktree's files for deleted")
		}
	}
	if alternate := g.hiddenAlternate(at.Path); alternate != "" {
		const rule = "git would take its objects for lost; objects/info/alternates names it, which a command can have written"
		return refuseHidden(alternate, policy.GrantRead, rule)
	}
	return Verdict{}
}

// Remove judges an attempt to remove a path. argv returns the caller's command line.
func (g *Guard) Remove(at event.Place, argv func() []string) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if v := g.refuseRemovingSource(at.Path); v.Errno != 0 {
		return v
	}
	if at.Exists && g.spec.Decide(at.Path).Access == policy.Writable {
		if v := g.refusePruning(at.Path); v.Errno != 0 {
			return v
		}
		if v := g.refusePruningLFS(at.Path, argv); v.Errno != 0 {
			return v
		}
		if v := g.refuseCleaning(at.Path, argv); v.Errno != 0 {
			return v
		}
	}
	return g.settle(g.change(event.Remove, at), event.Remove, at)
}

// refusePruning keeps the git folder of a worktree that the host has, and that the command cannot remove. The view shows
// the project's own worktrees as closed folders, but not those of a nested repository, nor one made during the run.
func (g *Guard) refusePruning(path string) Verdict {
	if strings.HasSuffix(path, gitrepo.LockSuffix) || filepath.Base(path) == "locked" {
		return Verdict{}
	}
	for dir := filepath.Dir(path); strings.Contains(dir, "/worktrees/"); dir = filepath.Dir(dir) {
		if filepath.Base(filepath.Dir(dir)) != "worktrees" {
			continue
		}
		if v := g.keepWorktree(dir, path); v.Errno != 0 {
			return v
		}
	}
	return Verdict{}
}

// keepWorktree judges the removal of path from a folder such as .git/worktrees/NAME.
func (g *Guard) keepWorktree(gitFolder, path string) Verdict {
	pointer := gitrepo.WorktreePointer(gitFolder)
	if pointer == "" {
		return Verdict{}
	}
	tree := realPath(gitrepo.LinkedWorktree(gitFolder))
	if g.isMissingInView(pointer) {
		if tree != "" {
			return refuseHidden(tree, policy.GrantRead, "git would take that worktree for deleted")
		}
		// A command may have made it in a private folder, which only its own session sees.
		for _, stored := range g.store.InAnySession(pointer) {
			if gitFolderOf(filepath.Dir(stored)) == gitFolder {
				return refuseHidden(filepath.Dir(stored), "", "it is another session's worktree, which git would take for deleted")
			}
		}
	}
	// git worktree remove goes on to delete the index even if it could not delete the files. gc only deletes old reftables.
	if tree != "" && !hostfs.Within(path, gitFolder+"/reftable") && g.spec.Decide(tree).Access == policy.ReadOnly {
		return Verdict{Errno: unix.EACCES, Denial: event.Denial{Target: tree}}
	}
	return Verdict{}
}

// refusePruningLFS keeps the large files that a hidden worktree has staged. git-lfs learns of those by running git there.
func (g *Guard) refusePruningLFS(path string, argv func() []string) Verdict {
	common, _, isObject := strings.Cut(path, "/lfs/objects/")
	if !isObject || !isRunning(argv(), "git-lfs") {
		return Verdict{}
	}
	const most = 1000
	names, _ := listFolder(common+"/worktrees", most) // Most repositories have no such folder.
	var hidden []event.Denial
	for _, name := range names {
		tree := realPath(gitrepo.LinkedWorktree(common + "/worktrees/" + name))
		if tree != "" && !g.spec.Decide(tree).Access.ShowsHost() {
			hidden = append(hidden, refuseHidden(tree, policy.GrantRead, "git-lfs might delete a file that is staged there").Denial)
		}
	}
	if len(hidden) == 0 {
		return Verdict{}
	}
	return Verdict{Errno: unix.EACCES, Denial: hidden[0], Others: hidden[1:]}
}

// refuseCleaning keeps git clean out of a nested checkout whose git folder is hidden.
// Bare it skips every nested repository, but it knows one only by a git folder that it can read.
func (g *Guard) refuseCleaning(path string, argv func() []string) Verdict {
	for dir := filepath.Dir(path); g.isBelowTop(dir); dir = filepath.Dir(dir) {
		gitFolder := gitFolderOf(dir)
		if gitFolder == "" || g.spec.Decide(gitFolder).Access.ShowsHost() || kindOf(gitFolder+"/HEAD") == 0 {
			continue
		}
		if isRunning(argv(), "git") && slices.Contains(argv(), "clean") {
			rule := "git would not know " + hostfs.Shorten(dir, g.spec.Home) + " for a repository, and delete it"
			return refuseHidden(gitrepo.CommonDirOf(gitFolder), policy.GrantRead, rule)
		}
	}
	return Verdict{}
}

// gitFolderOf returns the real path of the git folder that a checkout's .git file or symlink leads to, or "".
func gitFolderOf(checkout string) string {
	return realPath(gitrepo.DotGitTarget(checkout, unix.PathMax))
}

// isBelowTop reports whether dir lies inside a writable folder, and is not that folder itself.
func (g *Guard) isBelowTop(dir string) bool {
	rule := g.spec.Decide(dir)
	return rule.Access == policy.Writable && rule.Path != dir
}

func isRunning(argv []string, program string) bool {
	return len(argv) > 0 && filepath.Base(argv[0]) == program
}

// refuseHidden names the hidden folder, rather than the file in the call, as that is what the user can grant.
func refuseHidden(folder string, grant policy.GrantKey, rule string) Verdict {
	v := refusal(unix.EACCES, folder, event.ReasonMisleading, rule)
	if grant != "" {
		v.Denial.Grant = policy.Grant{Key: grant, Value: folder}
	}
	return v
}
