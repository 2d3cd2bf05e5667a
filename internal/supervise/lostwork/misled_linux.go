package lostwork

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// What is hidden from a command looks missing, and git cleans up after what is missing. This file refuses the changes
// by which git would carry such a mistake over to the host's files.

// RefuseMisledLock refuses to create the lock file that git takes before a change, if git would base that change on
// hidden files.
func (j *Judge) RefuseMisledLock(change event.Change, at event.Place) verdict.Verdict {
	if change != event.Create || !strings.HasSuffix(at.Path, gitrepo.LockSuffix) {
		return verdict.Verdict{}
	}
	for _, worktree := range j.spec.HiddenWorktrees {
		if at.Path == worktree.GitDir+"/index"+gitrepo.LockSuffix {
			const why = "git would take that worktree's files for deleted"
			return refusalForHidden(worktree.Path, policy.GrantWrite, why)
		}
	}
	// cordon cannot simply show the alternates: a command can write their list, and so could read any project.
	if alternate := j.hiddenAlternate(j.objectsDirAbove(at.Path)); alternate != "" {
		const why = "git would take its objects for lost; " +
			"objects/info/alternates names it, which a command can have written"
		return refusalForHidden(alternate, policy.GrantRead, why)
	}
	return verdict.Verdict{}
}

// objectsDirAbove returns the object directory of the nearest writable git directory above path, or "".
func (j *Judge) objectsDirAbove(path string) string {
	for dir := filepath.Dir(path); j.isWritable(dir); dir = filepath.Dir(dir) {
		if nofollow.KindOf(dir+"/objects") == unix.S_IFDIR {
			return dir + "/objects"
		}
	}
	return ""
}

// hiddenAlternate returns a hidden directory from which objectsDir borrows objects, or "". The search is bounded,
// because an alternate can have alternates of its own, and those can form a loop.
func (j *Judge) hiddenAlternate(objectsDir string) string {
	if objectsDir == "" {
		return ""
	}
	queue := gitrepo.Alternates(objectsDir)
	for i := 0; i < len(queue) && i < gitrepo.MaxAlternates; i++ {
		alternate := nofollow.ExistingRealPath(queue[i])
		if alternate == "" || nofollow.KindOf(alternate+"/pack") != unix.S_IFDIR {
			continue // git would find no objects there outside the sandbox either.
		}
		if !j.isVisible(alternate) {
			return alternate
		}
		if len(queue) < gitrepo.MaxAlternates {
			queue = append(queue, gitrepo.Alternates(alternate)...)
		}
	}
	return ""
}

// RefuseMisledRemoval refuses to remove a file that git takes for garbage only because something is hidden.
func (j *Judge) RefuseMisledRemoval(at event.Place, argv func() []string) verdict.Verdict {
	if !at.Exists || !j.isWritable(at.Path) {
		return verdict.Verdict{}
	}
	if v := j.refusePruningWorktree(at.Path); v.Refuses() {
		return v
	}
	if v := j.refusePruningLFS(at.Path, argv); v.Refuses() {
		return v
	}
	return j.refuseCleaningCheckout(at.Path, argv)
}

// refusePruningWorktree keeps the git directory of a linked worktree that still exists on the host.
// git prunes a worktree whose checkout it cannot find, and to git a hidden checkout looks deleted.
//
// The project's own worktrees appear in the view as unreadable directories, so git leaves them alone. That does not
// cover the worktrees of a nested repository, nor one that is added during the run.
func (j *Judge) refusePruningWorktree(path string) verdict.Verdict {
	if strings.HasSuffix(path, gitrepo.LockSuffix) || filepath.Base(path) == "locked" {
		return verdict.Verdict{} // git removes these in its ordinary work, and they hold nothing of the user's.
	}
	for dir := filepath.Dir(path); strings.Contains(dir, "/"+gitrepo.WorktreesDir+"/"); dir = filepath.Dir(dir) {
		if filepath.Base(filepath.Dir(dir)) != gitrepo.WorktreesDir {
			continue
		}
		if v := j.refuseRemovalInWorktreeDir(dir, path); v.Refuses() {
			return v
		}
	}
	return verdict.Verdict{}
}

// refuseRemovalInWorktreeDir judges the removal of path from a git directory such as .git/worktrees/NAME.
func (j *Judge) refuseRemovalInWorktreeDir(gitDir, path string) verdict.Verdict {
	dotGit := gitrepo.WorktreePointer(gitDir)
	if dotGit == "" {
		return verdict.Verdict{}
	}
	checkout := nofollow.ExistingRealPath(gitrepo.LinkedWorktree(gitDir))
	if j.looksMissing(dotGit) {
		if checkout != "" {
			return refusalForHidden(checkout, policy.GrantRead, "git would take that worktree for deleted")
		}
		// A command may have made the worktree in a private directory, which only its own session sees.
		for _, stored := range j.store.InAnySession(dotGit) {
			if existingGitDir(filepath.Dir(stored)) == gitDir {
				const why = "it is another session's worktree, which git would take for deleted"
				return refusalForHidden(filepath.Dir(stored), "", why)
			}
		}
	}
	// git worktree remove goes on to delete the index even if it could not delete the checkout. Old reftables may go,
	// because git gc replaces them.
	isReadOnly := checkout != "" && j.spec.Decide(checkout).Access == policy.ReadOnly
	if isReadOnly && !hostfs.Within(path, gitDir+"/reftable") {
		return verdict.ByPolicy(unix.EACCES, checkout)
	}
	return verdict.Verdict{}
}

// refusePruningLFS keeps git-lfs from deleting objects while a linked worktree is hidden. It learns which objects a
// worktree has staged by running git there, and takes a failure for "none".
func (j *Judge) refusePruningLFS(path string, argv func() []string) verdict.Verdict {
	const maxWorktrees = 1000
	commonDir, _, isObject := strings.Cut(path, "/lfs/objects/")
	if !isObject || !IsProgram(argv(), "git-lfs") {
		return verdict.Verdict{}
	}
	worktreesDir := commonDir + "/" + gitrepo.WorktreesDir
	names, _ := nofollow.ListDir(worktreesDir, maxWorktrees) // Most repositories have no such directory.
	var denials []event.Denial
	for _, name := range names {
		checkout := nofollow.ExistingRealPath(gitrepo.LinkedWorktree(worktreesDir + "/" + name))
		if checkout != "" && !j.isVisible(checkout) {
			const why = "git-lfs might delete a file that is staged there"
			denials = append(denials, refusalForHidden(checkout, policy.GrantRead, why).Denial)
		}
	}
	if len(denials) == 0 {
		return verdict.Verdict{}
	}
	return verdict.Verdict{Errno: unix.EACCES, Denial: denials[0], Others: denials[1:]}
}

// refuseCleaningCheckout keeps git clean out of a nested checkout whose git directory is hidden. git clean skips
// every nested repository, but it recognises one only by a git directory that it can read.
func (j *Judge) refuseCleaningCheckout(path string, argv func() []string) verdict.Verdict {
	for dir := filepath.Dir(path); j.IsBelowWritableTop(dir); dir = filepath.Dir(dir) {
		gitDir := existingGitDir(dir)
		hasHiddenGitDir := gitDir != "" && !j.isVisible(gitDir) && nofollow.KindOf(gitDir+"/HEAD") != 0
		if hasHiddenGitDir && IsProgram(argv(), "git") && slices.Contains(argv(), "clean") {
			why := "git would not know " + hostfs.Shorten(dir, j.spec.Home) + " for a repository, and delete it"
			return refusalForHidden(gitrepo.CommonDirOf(gitDir), policy.GrantRead, why)
		}
	}
	return verdict.Verdict{}
}

// IsBelowWritableTop reports whether dir lies inside a directory that a rule makes writable, and is not that one.
func (j *Judge) IsBelowWritableTop(dir string) bool {
	rule := j.spec.Decide(dir)
	return rule.Access == policy.Writable && rule.Path != dir
}

// existingGitDir returns the real path at which the .git file or symlink of a checkout points, or "" if nothing is
// there. It runs for each parent of each removed file, so it reads no more than a path's length.
func existingGitDir(checkout string) string {
	target := gitrepo.DotGitTarget(checkout, unix.PathMax)
	if target == "" {
		return ""
	}
	return nofollow.ExistingRealPath(target)
}

// refusalForHidden names the hidden directory instead of the file in the call, because that is what the user can
// grant. grant is empty if no grant would help.
func refusalForHidden(hiddenDir string, grant policy.GrantKey, why string) verdict.Verdict {
	v := verdict.Refusal(unix.EACCES, hiddenDir, event.ReasonMisleading, why)
	if grant != "" {
		v.Denial.Grant = policy.Grant{Key: grant, Value: hiddenDir}
	}
	return v
}
