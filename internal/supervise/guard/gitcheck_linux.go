package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/nofollow"
)

// This file compares the tracked repositories with their earlier state once the run has ended. What git would obey in
// them and did not before is the user's work, or that of a command which has raced the guard.

func (g *Guard) checkRepositories() {
	for _, path := range sortedNames(g.repositories.paths) {
		if found := g.findOrFail(path); found != path || !g.isWritable(path) {
			continue
		}
		if repo := g.repositories.at(path); repo != nil {
			g.checkRepository(path, repo)
		} else if filepath.Base(path) == gitrepo.DotGit {
			g.checkDotGitFile(path, g.repositories.paths[path])
		}
	}
}

func sortedNames[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }

// hostState is stateOf for a path at which the host may have a held file's placeholder.
func hostState(path string) fileState {
	state := stateOf(path)
	if state.kind == unix.S_IFLNK && state.text == hostfs.Placeholder {
		return fileState{}
	}
	return state
}

// obeyedFiles returns the files that git would execute or obey in gitDir and that the guard has to protect, by their
// paths from gitDir.
func (g *Guard) obeyedFiles(gitDir string) map[string]fileState {
	const maxHooks = 1000
	files := map[string]fileState{}
	add := func(name string) {
		path := filepath.Join(gitDir, name)
		if !g.needsGuarding(path, gitDir) {
			return
		}
		if state := hostState(path); state.kind != 0 {
			files[name] = state
		} else if nofollow.KindOf(path) == 0 && mayExist(path) {
			files[name] = fileState{isUnverifiable: true}
		}
	}
	for _, name := range gitrepo.ObeyedNames() {
		add(name)
	}

	hooksDir := gitDir + "/" + gitrepo.HooksDir
	if !g.needsGuarding(hooksDir, gitDir) || nofollow.KindOf(hooksDir) != unix.S_IFDIR {
		return files
	}
	names, err := nofollow.ListDir(hooksDir, maxHooks)
	if err != nil || len(names) == maxHooks {
		// git also runs hooks that cannot be listed, so the directory stands for all of them.
		files[gitrepo.HooksDir] = fileState{kind: unix.S_IFDIR, isUnverifiable: true}
		return files
	}
	for _, name := range names {
		// git runs only a few names, but one of the user's hooks may run any other.
		hook := gitrepo.HooksDir + "/" + name
		if nofollow.KindOf(hooksDir+"/"+name) == unix.S_IFDIR {
			files[hook] = fileState{kind: unix.S_IFDIR, isUnverifiable: true}
		} else if gitrepo.IsHookName(name) {
			add(hook)
		}
	}
	return files
}

func (g *Guard) checkRepository(gitDir string, repo *repository) {
	files := g.obeyedFiles(gitDir)
	if len(files) == 0 {
		return
	}
	if repo.isNew && !isGitDir(gitDir) {
		return // The call that would have made it a repository has failed, or was undone.
	}
	for _, name := range sortedNames(files) {
		path := gitDir + "/" + name
		if !g.wasHeld(path) && !g.isHarmlessChange(gitDir, name, repo.before[name], files[name]) {
			g.report(path, event.ReasonAppeared, repositoryRule)
		}
	}
}

// isHarmlessChange judges the file that has the relative path name in gitDir.
func (g *Guard) isHarmlessChange(gitDir, name string, before, now fileState) bool {
	switch {
	case now.isSameToGit(before):
		return true
	case now.isUnverifiable:
		return false
	case gitrepo.IsInHooksDir(name):
		return g.isCopyOfUsersHook(gitDir, filepath.Base(name), now)
	case now.kind != unix.S_IFREG:
		return false
	case name == gitrepo.CommonDirFile:
		return now.text == "" || isUsualCommonDir(gitDir, now.text)
	case gitrepo.IsConfigName(name):
		return g.isHarmlessConfig(gitDir+"/"+name, before.text, now.text)
	}
	return false
}

func (g *Guard) isHarmlessConfig(path, oldText, newText string) bool {
	_, isAllowed := g.judgeConfigChange(filepath.Dir(path), oldText, newText)
	return isAllowed
}

// isCopyOfUsersHook reports whether the project or the user's template for new repositories has the same hook.
// A symlink never counts, as it may lead to another file from its new place.
func (g *Guard) isCopyOfUsersHook(gitDir, name string, hook fileState) bool {
	return hook.kind == unix.S_IFREG && slices.ContainsFunc(g.spec.GitHooks, func(hooksDir string) bool {
		original := stateOf(hooksDir + "/" + name)
		// A copy is often made executable only after it has been written.
		original.mode &= hook.mode
		return filepath.Dir(hooksDir) != gitDir && hook.isSameToGit(original)
	})
}

// isUsualCommonDir reports whether a commondir with this text makes gitDir a linked worktree of the repository that it
// lies in. The directory of worktrees is one of the entries that make that a git directory, so it is guarded if git obeys
// it. Any other path there could lead through a symlink.
func isUsualCommonDir(gitDir, text string) bool {
	return gitrepo.CommonDirOf(gitDir) != gitDir && strings.TrimSuffix(text, "\n")+"\n" == usualCommonDir
}

func (g *Guard) checkDotGitFile(path string, tracked *trackedPath) {
	now := hostState(path)
	if !slices.Contains(tracked.usersFiles, now) && !g.isSafePointer(path, now) {
		g.report(path, event.ReasonAppeared, repositoryRule)
	}
}

// isSafePointer reports whether a .git file or symlink in this state may be at path.
func (g *Guard) isSafePointer(path string, state fileState) bool {
	// git stops reading a path at a null byte.
	return !state.isUnverifiable && !strings.Contains(state.text, "\x00") && g.isSafeGitDir(pointsAt(path, state))
}

// pointsAt returns the real path that a .git file or symlink in this state would name from path, or "".
func pointsAt(path string, state fileState) string {
	checkout := filepath.Dir(path)
	if state.kind == unix.S_IFLNK {
		return hostfs.RealPath(hostfs.Absolute(checkout, state.text))
	}
	if target := gitrepo.ParseGitFile(checkout, state.text); target != "" {
		return hostfs.RealPath(target)
	}
	return ""
}

// isSafeGitDir reports whether a command has no way to fill gitDir with hooks that the guard does not see. It has one
// in cordon's own directories, which hold the sessions' private directories, and may have one later in a path that
// is missing and not watched. An empty gitDir stands for a .git file that names none.
func (g *Guard) isSafeGitDir(gitDir string) bool {
	if gitDir == "" {
		return true
	}
	return !g.spec.IsReserved(gitDir) && (hostfs.Exists(gitDir) || g.isWritable(gitDir))
}
