package gitrepo

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// WorktreePointer returns the path of the .git file that a git folder such as .git/worktrees/NAME names, or "".
func WorktreePointer(gitFolder string) string {
	text, err := hostfs.Read(hostfs.Join(gitFolder, "gitdir"), unix.PathMax)
	text = strings.TrimRight(text, "\r\n")
	pointer := hostfs.Absolute(gitFolder, text)
	if err != nil || filepath.Base(pointer) != ".git" || takesDetour(text) {
		return ""
	}
	return pointer
}

// takesDetour reports whether a path enters a folder and leaves it again. git writes no such path,
// and a command could learn from one whether any hidden folder or symlink exists.
func takesDetour(path string) bool {
	names := strings.Split(path, "/")
	for len(names) > 0 && names[0] == ".." {
		names = names[1:]
	}
	return slices.Contains(names, "..")
}

// LinkedWorktree returns the folder of the worktree that such a git folder belongs to, or "" if
// the host has none there. A command can write the git folder, so the worktree must name it too.
func LinkedWorktree(gitFolder string) string {
	pointer := WorktreePointer(gitFolder)
	if pointer == "" {
		return ""
	}
	text, err := hostfs.Read(pointer, unix.PathMax)
	// Only the end counts, as the rest is out of date once the repository has been moved.
	namesIt := strings.HasSuffix(strings.TrimRight(text, "\r\n"), "/worktrees/"+filepath.Base(gitFolder))
	isAnotherUsers := errors.Is(err, fs.ErrPermission) && hostfs.Exists(pointer)
	if !namesIt && !isAnotherUsers {
		return ""
	}
	return filepath.Dir(pointer)
}
