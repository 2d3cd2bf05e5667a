package gitrepo

import (
	"path/filepath"
	"strings"

	"cordon/policies"
)

const (
	// DotGit is the entry at the top of a checkout that is its git directory, or a file or symlink that points at it.
	DotGit = ".git"
	// HooksDir is the entry of a git directory that holds the programs that git runs.
	HooksDir = "hooks"
	// CommonDirFile is the entry of a git directory that names another one, whose config and hooks then apply.
	CommonDirFile = "commondir"
	// WorktreesDir is the entry of a git directory that holds the git directories of its linked worktrees.
	WorktreesDir = "worktrees"
	// BackPointerFile is the entry of a linked worktree's git directory that names the worktree's .git file.
	BackPointerFile = "gitdir"

	// LockSuffix ends the name under which git writes the new version of a file, before it renames it into place.
	LockSuffix = ".lock"
)

// ObeyedNames lists the entries of a git directory that git executes or obeys. The deeper protected paths are such
// entries too, of the git directories of submodules and linked worktrees.
func ObeyedNames() []string {
	var names []string
	for _, listed := range policies.Base.Git.Protect {
		if isObeyedPattern(listed.Value) {
			names = append(names, listed.Value)
		}
	}
	return names
}

// IsObeyedName reports whether [ObeyedNames] lists name.
func IsObeyedName(name string) bool {
	return policies.Base.Git.Protect.Contains(name) && isObeyedPattern(name)
}

// isObeyedPattern reports whether a protected path is a direct entry of the git directory that git obeys. The gitdir
// file is not one: git runs nothing because of it. It is protected because cordon grants a git directory by it.
func isObeyedPattern(pattern string) bool {
	return !strings.Contains(pattern, "/") && pattern != BackPointerFile
}

// IsConfigName reports whether git reads settings from the entry of a git directory that has this name.
func IsConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// IsHookName reports whether a file of this name in a hooks directory may be run. git's samples are not, nor are
// the names under which rsync writes those before it renames them.
func IsHookName(name string) bool {
	const sample = ".sample"
	isOnItsWay := strings.HasPrefix(name, ".") && strings.Contains(name, sample+".")
	return !strings.HasSuffix(name, sample) && !isOnItsWay
}

// IsInHooksDir reports whether the parent of path is named like a hooks directory.
func IsInHooksDir(path string) bool { return filepath.Base(filepath.Dir(path)) == HooksDir }

// IsMarker reports whether name is one of the entries by which git recognises a git directory.
func IsMarker(name string) bool {
	switch name {
	case "HEAD", "objects", "refs", WorktreesDir, CommonDirFile:
		return true
	}
	return false
}

// IsSignificantName reports whether an entry of this name can make a repository, or change what git obeys in one.
func IsSignificantName(name string) bool {
	return IsMarker(name) || IsObeyedName(name) || name == DotGit
}

// IsGitDir reports whether git would obey the config and the hooks of a directory. has reports whether the directory
// has an entry of the given name.
//
// The directory's own name does not count: git recognises a git directory by its content, and enters one without
// being asked, for a shell prompt, an editor, or the status of a submodule.
func IsGitDir(has func(name string) bool) bool {
	if has("HEAD") {
		return hasObjectsAndRefs(has) || has(CommonDirFile)
	}
	// Linked worktrees have HEADs of their own, so they can use a common directory that has none.
	return has(WorktreesDir) && hasObjectsAndRefs(has)
}

func hasObjectsAndRefs(has func(name string) bool) bool { return has("objects") && has("refs") }

// CommonDirOf returns the git directory that holds the config and the hooks for gitDir, going by its path alone.
// That is X for a linked worktree's X/worktrees/NAME, and gitDir itself for any other.
func CommonDirOf(gitDir string) string {
	parent := filepath.Dir(gitDir)
	if filepath.Base(parent) == WorktreesDir {
		return filepath.Dir(parent)
	}
	return gitDir
}

// ObeyedEntry returns the outermost entry of a git directory, at or above path, that git would execute or obey: its
// hooks directory, a config, or its commondir. It returns "" if there is none beneath the directory top. exists is
// asked only about the siblings of an entry with such a name, so most paths cost no system call.
func ObeyedEntry(path, top string, exists func(path string) bool) string {
	for end := len(top) + 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		entry := path[:end]
		dir, name := filepath.Split(entry)
		if IsObeyedName(name) && IsGitDir(func(sibling string) bool { return exists(dir + sibling) }) {
			return entry
		}
	}
	return ""
}
