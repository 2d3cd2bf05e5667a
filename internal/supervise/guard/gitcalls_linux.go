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
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/staged"
	"cordon/internal/supervise/verdict"
)

// This file judges the calls that concern the hooks and the config of a repository in a writable directory.
//
// The host must never have a git directory with a hook or a setting of the command's. So in a git directory each change
// to those is held, judged by its content, or refused. Any other directory is free, until a call would make it one.

// repositoryRule names the rule in the notes about such a call.
const repositoryRule = "a repository's hooks and config"

// judgeInRepository takes a change that is neither held nor staged.
func (g *Guard) judgeInRepository(change event.Change, at event.Place) Verdict {
	dir, name := filepath.Dir(at.Path), filepath.Base(at.Path)
	if gitrepo.IsSignificantName(name) && !g.repositories.makeRoom(1) {
		return tooManyRepositories(at.Path)
	}
	if entry := g.obeyedEntry(at.Path); entry != "" && !isInert(change, at.Path, entry) {
		return refusalInRepository(at)
	}
	switch {
	case name == gitrepo.DotGit:
		return g.judgeDotGit(change, at)
	case !gitrepo.IsMarker(name) || change == event.Adjust:
		return Verdict{}
	case change == event.Remove:
		g.track(dir)
		return Verdict{}
	}
	return g.judgeMarker(dir, name)
}

// isInert reports whether a change at or beneath an entry that git obeys gives git nothing new to obey.
func isInert(change event.Change, path, entry string) bool {
	// Removing a whole repository cannot be told from removing its hooks, so a run that cannot hold that allows it.
	// A change of mode matters only for a hook, and judgeModeChange sees to that.
	if change == event.Remove || change == event.Adjust {
		return true
	}
	return filepath.Base(entry) == gitrepo.HooksDir && isInertInHooks(change, path, entry)
}

// isInertInHooks is true of git's samples, and of making, adjusting or removing the directory itself.
func isInertInHooks(change event.Change, path, hooksDir string) bool {
	if path != hooksDir {
		return filepath.Dir(path) == hooksDir && !gitrepo.IsHookName(filepath.Base(path))
	}
	if change == event.Remove {
		// This may be a rename, which would take the hooks along.
		names, err := nofollow.ListDir(hooksDir, 1)
		return err == nil && len(names) == 0
	}
	return change == event.MakeFolder || change == event.Adjust
}

// judgeMarker judges the making of an entry by which git may come to recognise dir as a git directory.
func (g *Guard) judgeMarker(dir, name string) Verdict {
	repo := g.track(dir)
	if repo != nil && repo.wasComplete || !isGitDirWith(dir, name) {
		return Verdict{}
	}
	isTracked := repo != nil
	if !isTracked {
		// Some settings are harmless only in a new repository, so the directory is tracked as one while it is judged.
		repo = g.repositories.add(dir, &repository{isNew: true})
	}
	found := g.findHarmful(dir)
	if len(found) > 0 && g.canHold() && g.holdEarlierFiles(dir, found) == nil {
		found = g.findHarmful(dir)
	}
	if len(found) > 0 {
		if !isTracked {
			g.repositories.forget(dir)
		}
		return g.refusalOfAssembly(dir+"/"+name, dir+"/"+found[0])
	}
	repo.wasComplete = true
	return Verdict{}
}

// findHarmful returns the relative paths of the files that must not be in a new git directory. One that is open for
// writing could become such a file with no call that the guard sees.
func (g *Guard) findHarmful(gitDir string) []string {
	files := g.obeyedFiles(gitDir)
	return slices.DeleteFunc(sortedNames(files), func(name string) bool {
		return !staged.IsOpenForWriting(gitDir+"/"+name) && g.isHarmlessChange(gitDir, name, fileState{}, files[name])
	})
}

func (g *Guard) refusalOfAssembly(path, harmful string) Verdict {
	name := hostfs.Shorten(strings.TrimPrefix(harmful, g.spec.Workspace+"/"), g.spec.Home)
	return verdict.Refusal(unix.EACCES, path, event.ReasonProtected, "git would then obey "+name)
}

// judgeDotGit judges a change to an entry named .git. An open for writing has been staged, and does not get here.
func (g *Guard) judgeDotGit(change event.Change, at event.Place) Verdict {
	switch change {
	case event.Write, event.Create:
		if nofollow.KindOf(at.Path) != unix.S_IFDIR {
			return refusalOfPointer(at.Path)
		}
	case event.Make, event.Replace:
		g.repositories.touch(at.Path)
	default:
	}
	return Verdict{}
}

func refusalOfPointer(path string) Verdict {
	return verdict.Refusal(unix.EACCES, path, event.ReasonProtected,
		"it could lead git to hooks that cordon does not watch")
}

// judgeRepositoryMove judges what a rename does to repositories by the name that it gives, and follows those that move.
func (g *Guard) judgeRepositoryMove(from, to string) Verdict {
	if g.spec.Review || !g.isWritable(from) || !g.isWritable(to) {
		return Verdict{}
	}
	if nofollow.KindOf(from) == 0 && mayExist(from) {
		return verdict.CopyInstead() // What cannot be examined has to be judged as it arrives.
	}
	if nofollow.KindOf(from) != unix.S_IFDIR {
		if filepath.Base(to) != gitrepo.DotGit {
			return Verdict{}
		}
		if state := stateOf(from); staged.IsOpenForWriting(from) || !g.isSafePointer(to, state) {
			return refusalOfPointer(to)
		}
		return Verdict{}
	}
	if found := movedCommonDir(from, to); found != "" {
		return g.refusalOfAssembly(to, found)
	}
	// The user's own git init would complete such a directory.
	if g.isNamedLikeGitDir(to) && !isGitDir(from) && g.repositories.at(from) == nil {
		if found := g.findHarmful(from); len(found) > 0 {
			return g.refusalOrCopy(g.refusalOfAssembly(to, from+"/"+found[0]))
		}
	}
	return g.trackMove(from, to)
}

// movedCommonDir returns a commondir file that a rename would take out of a directory named worktrees, or "". It names
// the directory two levels up, which git then obeys although nothing marks that as a git directory.
func movedCommonDir(from, to string) string {
	const maxWorktrees = 10_000
	isList := func(dir string) bool { return filepath.Base(dir) == gitrepo.WorktreesDir }
	var gitDirs []string
	if isList(filepath.Dir(from)) && !isList(filepath.Dir(to)) {
		gitDirs = append(gitDirs, from)
	}
	if isList(from) && !isList(to) {
		names, err := nofollow.ListDir(from, maxWorktrees)
		if err != nil || len(names) == maxWorktrees {
			return from
		}
		for _, name := range names {
			gitDirs = append(gitDirs, from+"/"+name)
		}
	}
	for _, dir := range gitDirs {
		if path := dir + "/" + gitrepo.CommonDirFile; mayExist(path) {
			return path
		}
	}
	return ""
}

// refusalOrCopy is for the rename of a tree. If the run holds changes, the program is told to copy the tree instead.
func (g *Guard) refusalOrCopy(v Verdict) Verdict {
	if g.canHold() {
		return verdict.CopyInstead()
	}
	return v
}

// obeyedEntry returns the hooks directory, the config or the commondir at or above a writable path, and tracks its
// repository. It returns "" if there is none, or if the path has a rule of its own.
func (g *Guard) obeyedEntry(path string) string {
	rule := g.spec.Decide(path)
	if rule.Access != policy.Writable {
		return ""
	}
	var asked string
	var isGuarded bool
	return gitrepo.ObeyedEntry(path, rule.Path, func(marker string) bool {
		if dir := filepath.Dir(marker); dir != asked {
			asked, isGuarded = dir, g.track(dir) != nil
		}
		// A commondir is itself one of the markers.
		return isGuarded || marker == path || mayExist(marker)
	})
}

// isNamedLikeGitDir reports whether dir is guarded before it is complete, as a copy's files come in any order. A
// checkout may have such a name too.
func (g *Guard) isNamedLikeGitDir(dir string) bool {
	if filepath.Base(dir) == gitrepo.DotGit {
		return true
	}
	return strings.HasSuffix(dir, gitrepo.DotGit) && g.lostWork.IsBelowWritableTop(dir) &&
		!mayExist(dir+"/"+gitrepo.DotGit)
}

// needsGuarding reports whether path is writable only because all of gitDir is. Otherwise it has a rule of its own,
// which either protects it, or shows that the user wants it to be written.
func (g *Guard) needsGuarding(path, gitDir string) bool {
	rule := g.spec.Decide(path)
	return rule.Access == policy.Writable && hostfs.Within(gitDir, rule.Path)
}

// isDisabledHook reports whether path may be a hook that git ignores only because it is not executable.
func (g *Guard) isDisabledHook(path string) bool {
	if g.spec.Review {
		return false
	}
	entry := g.obeyedEntry(path)
	if filepath.Base(entry) != gitrepo.HooksDir || isInertInHooks(event.Adjust, path, entry) || !mayExist(path) {
		return false
	}
	if nofollow.KindOf(path) == unix.S_IFDIR || unix.Access(path, unix.X_OK) == nil {
		return false
	}
	enabled := stateOf(path)
	enabled.mode |= unix.S_IXUSR
	gitDir := filepath.Dir(entry)
	return !g.repositories.isNew(gitDir) || !g.isCopyOfUsersHook(gitDir, filepath.Base(path), enabled)
}

// refusalInRepository refuses a change to a hook or a config. It suggests a grant if there is a path to grant.
func refusalInRepository(at event.Place) Verdict {
	v := verdict.Refusal(unix.EACCES, at.Path, event.ReasonProtected, repositoryRule)
	if gitrepo.IsInHooksDir(at.Path) {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: filepath.Dir(at.Path)}
	} else if at.Exists {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: at.Path}
	}
	return v
}
