package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// The functions in this file read the files in which git names another directory. They return absolute paths that
// are neither cleaned nor free of symlinks, and may not exist. Each caller resolves them in the way that it needs.

// gitFilePrefix starts the text of a .git file.
const gitFilePrefix = "gitdir: "

// GitFileTarget returns the git directory that the .git file of a checkout names, or "".
func GitFileTarget(checkout string) string { return pointerTarget(checkout, DotGit, gitFilePrefix) }

// CommonDirTarget returns the directory that the commondir file of a git directory names, or "".
func CommonDirTarget(gitDir string) string { return pointerTarget(gitDir, CommonDirFile, "") }

// BackPointerTarget returns the path that the gitdir file of a linked worktree's git directory names, or "".
func BackPointerTarget(gitDir string) string { return pointerTarget(gitDir, BackPointerFile, "") }

func pointerTarget(dir, name, prefix string) string {
	target, ok := readPointer(hostfs.Join(dir, name), prefix, unix.PathMax)
	if !ok || target == "" {
		return ""
	}
	return hostfs.Absolute(dir, target)
}

// readPointer returns the text of a file after prefix, without the line ends that git ignores.
func readPointer(path, prefix string, maxSize int64) (target string, ok bool) {
	text, err := hostfs.Read(path, maxSize)
	if err != nil {
		return "", false
	}
	return strings.CutPrefix(trimLineEnds(text), prefix)
}

func trimLineEnds(text string) string { return strings.TrimRight(text, "\r\n") }

// ParseGitFile returns the git directory that the .git file of a checkout would name if it held text, or "".
func ParseGitFile(checkout, text string) string {
	target, ok := strings.CutPrefix(trimLineEnds(text), gitFilePrefix)
	if !ok {
		return ""
	}
	return hostfs.Absolute(checkout, target)
}

// DotGitTarget returns a path that leads where the .git of a checkout points, if that is a symlink, or a .git file of
// at most maxSize bytes. It returns "" for anything else, a directory included.
func DotGitTarget(checkout string, maxSize int64) string {
	dotGit := hostfs.Join(checkout, DotGit)
	info, err := os.Lstat(dotGit)
	if err != nil {
		return ""
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return dotGit
	}
	target, ok := readPointer(dotGit, gitFilePrefix, maxSize)
	if !ok {
		return ""
	}
	return hostfs.Absolute(checkout, target)
}

// WorktreePointer returns the .git file that a git directory such as .git/worktrees/NAME names, or "". Unlike
// [BackPointerTarget], it accepts only a path that git could have written.
func WorktreePointer(gitDir string) string {
	target, ok := readPointer(hostfs.Join(gitDir, BackPointerFile), "", unix.PathMax)
	pointer := hostfs.Absolute(gitDir, target)
	if !ok || filepath.Base(pointer) != DotGit || takesDetour(target) {
		return ""
	}
	return pointer
}

// takesDetour reports whether a path enters a directory and leaves it again by "..". git writes no such path, and a
// command could use one to learn whether a hidden directory or symlink exists.
func takesDetour(path string) bool {
	names := strings.Split(path, "/")
	for len(names) > 0 && names[0] == ".." {
		names = names[1:]
	}
	return slices.Contains(names, "..")
}

// IsSubmodulePointer reports whether path is a .git file that, with this text, would lead straight to one of gitDirs,
// whose core.worktree names that very checkout. git writes such a file when it moves a submodule or checks it out.
func IsSubmodulePointer(path, text string, gitDirs []string) bool {
	checkout := filepath.Dir(path)
	target, isPointer := strings.CutPrefix(trimLineEnds(text), gitFilePrefix)
	if filepath.Base(path) != DotGit || !isPointer || takesDetour(target) {
		return false
	}
	// A symlink on the way could later be made to lead elsewhere.
	gitDir := hostfs.NewResolver(0).Resolve(hostfs.Absolute(checkout, target))
	if len(gitDir.Links) > 0 || !slices.Contains(gitDirs, gitDir.Path) {
		return false
	}
	config, _ := hostfs.Read(gitDir.Path+"/config", MaxConfigSize) // One that cannot be read names no checkout.
	entries, _ := ParseConfig(config)
	return slices.ContainsFunc(entries, func(e Entry) bool {
		return e.Key() == "core.worktree" && hostfs.RealPath(hostfs.Absolute(gitDir.Path, e.Value)) == checkout
	})
}

// LinkedWorktree returns the checkout that a git directory such as .git/worktrees/NAME belongs to, or "" if the host
// has none there. A command can write the git directory, so the checkout's .git file must point back at it.
func LinkedWorktree(gitDir string) string {
	pointer := WorktreePointer(gitDir)
	if pointer == "" {
		return ""
	}
	text, err := hostfs.Read(pointer, unix.PathMax)
	// Only the end of the path is compared, because the rest is out of date once the repository has been moved.
	pointsBack := strings.HasSuffix(trimLineEnds(text), "/"+WorktreesDir+"/"+filepath.Base(gitDir))
	belongsToAnotherUser := errors.Is(err, fs.ErrPermission) && hostfs.Exists(pointer)
	if !pointsBack && !belongsToAnotherUser {
		return ""
	}
	return filepath.Dir(pointer)
}

// MaxAlternates is how many alternates are worth following from one object directory.
const MaxAlternates = 32

// Alternates returns the object directories from which objectsDir borrows objects, as a repository does that was
// cloned with --shared or --reference.
func Alternates(objectsDir string) []string {
	// Most repositories have no such file.
	text, _ := hostfs.Read(objectsDir+"/info/alternates", MaxAlternates*unix.PathMax)
	var dirs []string
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, `"`) {
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
		}
		if line != "" && line[0] != '#' {
			dirs = append(dirs, hostfs.Absolute(objectsDir, line))
		}
	}
	return dirs
}
