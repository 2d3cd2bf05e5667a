package recorder

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// The functions in this file look at the host's files, with the user's own rights, to tell what a command would
// have got outside the sandbox.

// existsOnHost follows symlinks. It is always true for /, so that a search up the tree ends.
func existsOnHost(path string) bool { return unix.Access(path, unix.F_OK) == nil || path == "/" }

func isReadableOnHost(path string) bool { return unix.Access(path, unix.R_OK) == nil }

func isWritableOnHost(path string) bool { return unix.Access(path, unix.W_OK) == nil }

func isDirOnHost(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isNonEmptyDirOnHost(path string) bool {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return err == nil
}

// isUsableSocketOnHost reports whether path is a Unix socket to which the user may connect.
func isUsableSocketOnHost(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeSocket != 0 && isWritableOnHost(path)
}

// hostAllows reports whether a change that fails in the sandbox would have worked outside it.
func hostAllows(change event.Change, at event.Place) bool {
	mayChangeParent := func() bool { return unix.Access(filepath.Dir(at.Path), unix.W_OK|unix.X_OK) == nil }

	var stat unix.Stat_t
	if err := unix.Lstat(at.Path, &stat); err != nil {
		return errors.Is(err, unix.ENOENT) && !change.NeedsFile() && mayChangeParent()
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	switch change {
	case event.Remove, event.Replace:
		return mayChangeParent()
	case event.Adjust:
		return int(stat.Uid) == os.Geteuid() || os.Geteuid() == 0
	case event.MakeFolder:
		// mkdir would fail with EEXIST, but mkdir -p would go on inside the directory.
		return isDir && isWritableOnHost(at.Path)
	default:
		// Opening a directory for writing fails anywhere. But cp takes one that it cannot see for a new file.
		if isDir && at.Exists {
			return false
		}
		return isWritableOnHost(at.Path)
	}
}
