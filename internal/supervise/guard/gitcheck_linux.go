package guard

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
)

// This file compares the tracked repositories with their earlier state, and deals with what git would now execute or
// obey in them.

// checkRepositories checks the tracked paths that are due.
func (g *Guard) checkRepositories() {
	for _, path := range slices.Sorted(maps.Keys(g.repositories.paths)) {
		tracked := g.repositories.paths[path]
		if !g.isDueForCheck(path, tracked) {
			continue
		}
		if tracked.isMadeByRun && errors.Is(unix.Access(path+"/HEAD", unix.F_OK), unix.EACCES) {
			g.restoreOwnersRights(path)
		}
		if found := g.findOrFail(path); found != path || !g.isWritable(path) {
			continue
		}
		if repo := g.repositories.at(path); repo != nil {
			g.checkRepository(path, repo)
		} else if filepath.Base(path) == gitrepo.DotGit {
			g.checkDotGitFile(path, tracked)
		}
	}
}

// isDueForCheck is true of every path at the end of the run. Before that it is true of the project's own git
// directories, and of the paths that were touched within the last second.
func (g *Guard) isDueForCheck(path string, tracked *trackedPath) bool {
	if g.isFinishing {
		return true
	}
	idle := time.Since(tracked.touched)
	if idle < 10*time.Millisecond {
		return false // git may be halfway through writing a file.
	}
	return idle <= time.Second || slices.Contains(g.spec.GitDirs, path)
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
		if state := stateOf(path); state.kind != 0 {
			files[name] = state
		}
	}
	for _, name := range gitrepo.ObeyedNames() {
		add(name)
	}

	hooksDir := gitDir + "/" + gitrepo.HooksDir
	if !g.needsGuarding(hooksDir, gitDir) || kindOf(hooksDir) != unix.S_IFDIR {
		return files
	}
	names, err := listDir(hooksDir, maxHooks)
	if err != nil || len(names) == maxHooks {
		// git also runs hooks that cannot be listed, so the directory stands for all of them.
		files[gitrepo.HooksDir] = fileState{kind: unix.S_IFDIR, isUnverifiable: true}
		return files
	}
	for _, name := range names {
		if !gitrepo.IsHookName(name) {
			continue
		}
		// git runs no file with a dot in its name, but one of the user's hooks may run it if it is executable.
		if !strings.Contains(name, ".") || unix.Access(hooksDir+"/"+name, unix.X_OK) == nil {
			add(gitrepo.HooksDir + "/" + name)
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
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path, before, now := gitDir+"/"+name, repo.before[name], files[name]
		if g.isHarmlessChange(gitDir, name, before, now) {
			continue
		}
		isSetAside := g.setAsideOrReport(path, repositoryRule, repo.isNew || g.evidence.blamesRun(path))
		if isSetAside && gitrepo.IsConfigName(name) {
			g.restoreConfig(path, before, now)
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
		return g.isCopyOfUsersHook(filepath.Base(name), now)
	case now.kind != unix.S_IFREG:
		return false
	case name == gitrepo.CommonDirFile:
		return now.text == "" || isLinkedWorktreeOf(gitDir, gitrepo.ParseCommonDir(gitDir, now.text))
	case gitrepo.IsConfigName(name):
		_, isAllowed := g.judgeConfigChange(gitDir, before.text, now.text)
		return isAllowed
	}
	return false
}

// isCopyOfUsersHook reports whether the project or the user's template for new repositories has the same hook.
func (g *Guard) isCopyOfUsersHook(name string, hook fileState) bool {
	return slices.ContainsFunc(g.spec.GitHooks, func(hooksDir string) bool {
		return hook.isSameToGit(stateOf(hooksDir + "/" + name))
	})
}

// isLinkedWorktreeOf reports whether gitDir is where the repository at commonDir keeps one of its linked worktrees.
func isLinkedWorktreeOf(gitDir, commonDir string) bool {
	return filepath.Dir(gitDir) == hostfs.RealPath(commonDir)+"/"+gitrepo.WorktreesDir && isGitDir(commonDir)
}

// restoreConfig writes a config in place of one that was set aside: the earlier one if there was any, and otherwise
// the harmless settings of the new one.
func (g *Guard) restoreConfig(path string, before, now fileState) {
	if before.kind == unix.S_IFREG {
		if err := createFile(unix.AT_FDCWD, path, before.text, before.mode|0o600); err != nil {
			g.fail("put back", path, err)
		}
		return
	}
	entries, _ := gitrepo.ParseConfig(now.text)
	isHarmless := g.keeper.Judge.Harmless(filepath.Dir(path), nil, entries)
	entries = slices.DeleteFunc(entries, func(e gitrepo.Entry) bool { return !isHarmless(e) })
	if text := gitrepo.FormatConfig(entries); gitrepo.AddsOnlyPlainLines("", text) {
		// git works without a config, and this one was not the user's, so a failure loses nothing.
		_ = createFile(unix.AT_FDCWD, path, text, now.mode|0o600)
	}
}

// checkDotGitFile sets aside a .git file or symlink that the run has made, unless it points somewhere safe.
func (g *Guard) checkDotGitFile(path string, tracked *trackedPath) {
	now := stateOf(path)
	if slices.Contains(tracked.usersFiles, now) {
		return
	}
	if now.isUnverifiable || !g.isSafeGitDir(intendedGitDir(filepath.Dir(path))) {
		g.setAsideOrReport(path, repositoryRule, true)
	}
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

// intendedGitDir returns the real path at which the .git file or symlink of a checkout points, whether or not that
// exists, or "". It reads as large a file as git does.
func intendedGitDir(checkout string) string {
	target := gitrepo.DotGitTarget(checkout, maxFileSize)
	if target == "" {
		return ""
	}
	return hostfs.RealPath(target)
}
