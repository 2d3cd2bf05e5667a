// Package protect covers what mounts cannot: protected paths that do not exist
// yet, repositories that a command makes or reconfigures, and files that the host
// replaces during a run.
//
// It refuses what the watch sees, which a racing program can get past. So it also
// checks the files themselves, during the run and after it.
package protect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/policy"
)

// git takes a folder for a repository by its content, whatever its name, and the
// host's git enters one unasked: for a prompt, an editor, or a submodule's status.
const dotGit, hooksName, commonName = ".git", "hooks", "commondir"

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// isMark reports whether name is among those that make a folder a repository.
func isMark(name string) bool {
	return name == "HEAD" || name == "objects" || name == "refs" || name == "worktrees" || name == commonName
}

func isGitName(name string) bool {
	return isMark(name) || isConfigName(name) || name == hooksName || name == dotGit
}

// ConcernsGit reports whether writing a file could give the host's git something to execute or obey.
// It is for a write that no guard will see, and so errs on the side of yes.
func ConcernsGit(spec *policy.Spec, path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if filepath.Base(dir) == hooksName {
		dir, name = filepath.Dir(dir), hooksName
	}
	if rule := spec.Decide(path); !policy.Within(dir, rule.Path) { // it is granted by name
		return false
	}
	isOwn := slices.ContainsFunc(spec.GitFolders, func(own string) bool { return policy.Within(path, own) })
	return !isOwn && strings.Contains(path+"/", "/"+dotGit+"/") ||
		isGitName(name) && (isOwn || name == commonName || exists(dir+"/HEAD") || name == "HEAD" && (exists(dir+"/config") || exists(dir+"/"+hooksName)))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
