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

// What is hidden from a command looks missing, and git cleans up after what is missing. This file refuses the changes
// by which git would carry such a mistake over to the host's files.

// refuseMisledLock refuses to create the lock file that git takes before a change, if git would base that change on
// hidden files.
func (g *Guard) refuseMisledLock(change event.Change, at event.Place) Verdict {
	if change != event.Create || !strings.HasSuffix(at.Path, gitrepo.LockSuffix) {
		return Verdict{}
	}
	for _, worktree := range g.spec.HiddenWorktrees {
		if at.Path == worktree.GitDir+"/index"+gitrepo.LockSuffix {
			const why = "git would take that worktree's files for deleted"
			return refusalForHidden(worktree.Path, policy.GrantWrite, why)
		}
	}
	// cordon cannot simply show the alternates: a command can write their list, and so could read any project.
	if alternate := g.hiddenAlternate(g.objectsDirAbove(at.Path)); alternate != "" {
		const why = "git would take its objects for lost; " +
			"objects/info/alternates names it, which a command can have written"
		return refusalForHidden(alternate, policy.GrantRead, why)
	}
	return Verdict{}
}

// objectsDirAbove returns the object directory of the nearest writable git directory above path, or "".
func (g *Guard) objectsDirAbove(path string) string {
	for dir := filepath.Dir(path); g.isWritable(dir); dir = filepath.Dir(dir) {
		if kindOf(dir+"/objects") == unix.S_IFDIR {
			return dir + "/objects"
		}
	}
	return ""
}

// hiddenAlternate returns a hidden directory from which objectsDir borrows objects, or "". The search is bounded,
// because an alternate can have alternates of its own, and those can form a loop.
func (g *Guard) hiddenAlternate(objectsDir string) string {
	if objectsDir == "" {
		return ""
	}
	queue := gitrepo.Alternates(objectsDir)
	for i := 0; i < len(queue) && i < gitrepo.MaxAlternates; i++ {
		alternate := existingRealPath(queue[i])
		if alternate == "" || kindOf(alternate+"/pack") != unix.S_IFDIR {
			continue // git would find no objects there outside the sandbox either.
		}
		if !g.isVisible(alternate) {
			return alternate
		}
		if len(queue) < gitrepo.MaxAlternates {
			queue = append(queue, gitrepo.Alternates(alternate)...)
		}
	}
	return ""
}

// refuseMisledRemoval refuses to remove a file that git takes for garbage only because something is hidden.
func (g *Guard) refuseMisledRemoval(at event.Place, argv func() []string) Verdict {
	if !at.Exists || !g.isWritable(at.Path) {
		return Verdict{}
	}
	if v := g.refusePruningWorktree(at.Path); v.refuses() {
		return v
	}
	if v := g.refusePruningLFS(at.Path, argv); v.refuses() {
		return v
	}
	return g.refuseCleaningCheckout(at.Path, argv)
}

// refusePruningWorktree keeps the git directory of a linked worktree that still exists on the host.
// git prunes a worktree whose checkout it cannot find, and to git a hidden checkout looks deleted.
//
// The project's own worktrees appear in the view as unreadable directories, so git leaves them alone. That does not
// cover the worktrees of a nested repository, nor one that is added during the run.
func (g *Guard) refusePruningWorktree(path string) Verdict {
	if strings.HasSuffix(path, gitrepo.LockSuffix) || filepath.Base(path) == "locked" {
		return Verdict{} // git removes these in its ordinary work, and they hold nothing of the user's.
	}
	for dir := filepath.Dir(path); strings.Contains(dir, "/"+gitrepo.WorktreesDir+"/"); dir = filepath.Dir(dir) {
		if filepath.Base(filepath.Dir(dir)) != gitrepo.WorktreesDir {
			continue
		}
		if v := g.refuseRemovalInWorktreeDir(dir, path); v.refuses() {
			return v
		}
	}
	return Verdict{}
}

// refuseRemovalInWorktreeDir judges the removal of path from a git directory such as .git/worktrees/NAME.
func (g *Guard) refuseRemovalInWorktreeDir(gitDir, path string) Verdict {
	dotGit := gitrepo.WorktreePointer(gitDir)
	if dotGit == "" {
		return Verdict{}
	}
	checkout := existingRealPath(gitrepo.LinkedWorktree(gitDir))
	if g.view.looksMissing(dotGit) {
		if checkout != "" {
			return refusalForHidden(checkout, policy.GrantRead, "git would take that worktree for deleted")
		}
		// A command may have made the worktree in a private directory, which only its own session sees.
		for _, stored := range g.store.InAnySession(dotGit) {
			if existingGitDir(filepath.Dir(stored)) == gitDir {
				const why = "it is another session's worktree, which git would take for deleted"
				return refusalForHidden(filepath.Dir(stored), "", why)
			}
		}
	}
	// git worktree remove goes on to delete the index even if it could not delete the checkout. Old reftables may go,
	// because git gc replaces them.
	isReadOnly := checkout != "" && g.spec.Decide(checkout).Access == policy.ReadOnly
	if isReadOnly && !hostfs.Within(path, gitDir+"/reftable") {
		return refusalByPolicy(unix.EACCES, checkout)
	}
	return Verdict{}
}

// refusePruningLFS keeps git-lfs from deleting objects while a linked worktree is hidden. It learns which objects a
// worktree has staged by running git there, and takes a failure for "none".
func (g *Guard) refusePruningLFS(path string, argv func() []string) Verdict {
	const maxWorktrees = 1000
	commonDir, _, isObject := strings.Cut(path, "/lfs/objects/")
	if !isObject || !isProgram(argv(), "git-lfs") {
		return Verdict{}
	}
	worktreesDir := commonDir + "/" + gitrepo.WorktreesDir
	names, _ := listDir(worktreesDir, maxWorktrees) // Most repositories have no such directory.
	var denials []event.Denial
	for _, name := range names {
		checkout := existingRealPath(gitrepo.LinkedWorktree(worktreesDir + "/" + name))
		if checkout != "" && !g.isVisible(checkout) {
			const why = "git-lfs might delete a file that is staged there"
			denials = append(denials, refusalForHidden(checkout, policy.GrantRead, why).Denial)
		}
	}
	if len(denials) == 0 {
		return Verdict{}
	}
	return Verdict{Errno: unix.EACCES, Denial: denials[0], Others: denials[1:]}
}

// refuseCleaningCheckout keeps git clean out of a nested checkout whose git directory is hidden. git clean skips
// every nested repository, but it recognises one only by a git directory that it can read.
func (g *Guard) refuseCleaningCheckout(path string, argv func() []string) Verdict {
	for dir := filepath.Dir(path); g.isBelowWritableTop(dir); dir = filepath.Dir(dir) {
		gitDir := existingGitDir(dir)
		hasHiddenGitDir := gitDir != "" && !g.isVisible(gitDir) && kindOf(gitDir+"/HEAD") != 0
		if hasHiddenGitDir && isProgram(argv(), "git") && slices.Contains(argv(), "clean") {
			why := "git would not know " + hostfs.Shorten(dir, g.spec.Home) + " for a repository, and delete it"
			return refusalForHidden(gitrepo.CommonDirOf(gitDir), policy.GrantRead, why)
		}
	}
	return Verdict{}
}

// isBelowWritableTop reports whether dir lies inside a directory that a rule makes writable, and is not that one.
func (g *Guard) isBelowWritableTop(dir string) bool {
	rule := g.spec.Decide(dir)
	return rule.Access == policy.Writable && rule.Path != dir
}

// existingGitDir returns the real path at which the .git file or symlink of a checkout points, or "" if nothing is
// there. It runs for each parent of each removed file, so it reads no more than a path's length.
func existingGitDir(checkout string) string {
	target := gitrepo.DotGitTarget(checkout, unix.PathMax)
	if target == "" {
		return ""
	}
	return existingRealPath(target)
}

func isProgram(argv []string, name string) bool {
	return len(argv) > 0 && filepath.Base(argv[0]) == name
}

// refusalForHidden names the hidden directory instead of the file in the call, because that is what the user can
// grant. grant is empty if no grant would help.
func refusalForHidden(hiddenDir string, grant policy.GrantKey, why string) Verdict {
	v := refusal(unix.EACCES, hiddenDir, event.ReasonMisleading, why)
	if grant != "" {
		v.Denial.Grant = policy.Grant{Key: grant, Value: hiddenDir}
	}
	return v
}
