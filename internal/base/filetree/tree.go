// Package filetree reads, writes and compares the files in a directory that a confined command has filled, or can
// change at any moment. It never follows a symlink there. Reviews and held changes are built on it.
//
// tree.go reaches the paths, content.go reads them, put.go writes them, and patch.go words a difference as git does.
package filetree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// maxDepth bounds the descriptors that a tree holds, however deep a command has nested its directories.
const maxDepth = 500

// A Tree gives access to a directory, by paths relative to its root. It opens a path one
// component at a time with O_NOFOLLOW, so no symlink can lead a read or a write out of it.
type Tree struct {
	root string
	// isExact is set if no symlink may lie on the way to the root either.
	isExact bool
	// openDirs has the directories from the root down to the one that was used last.
	openDirs []dirHandle
	// savedModes has the real modes of the directories that makeAccessible has changed. Close restores them.
	savedModes map[string]uint32
}

type dirHandle struct {
	path string
	fd   int
}

// NewExact is New for a real path that a command may be able to redirect. A symlink on the way to it is refused.
func NewExact(root string) *Tree {
	t := New(root)
	t.isExact = true
	return t
}

// New returns the tree at root. It opens nothing yet.
func New(root string) *Tree { return &Tree{root: root, savedModes: map[string]uint32{}} }

// pathError adds the full path to err, which may be nil.
func (t *Tree) pathError(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cannot use", Path: filepath.Join(t.root, path), Err: err}
}

// OpenDir returns a descriptor of the directory at path. The tree owns it, and may close it in its next operation.
func (t *Tree) OpenDir(path string) (int, error) {
	for len(t.openDirs) > 0 {
		last := t.openDirs[len(t.openDirs)-1]
		if last.path == path {
			return last.fd, nil
		}
		if last.path == "." || strings.HasPrefix(path, last.path+"/") {
			break
		}
		_ = unix.Close(last.fd)
		t.openDirs = t.openDirs[:len(t.openDirs)-1]
	}
	if path == "." && t.isExact {
		fd, err := hostfs.OpenDirExactly(t.root)
		if err != nil {
			return -1, t.pathError(path, err)
		}
		t.openDirs = append(t.openDirs, dirHandle{path: path, fd: fd})
		return fd, nil
	}
	parent, name, err := t.openParent(path)
	if err != nil {
		return -1, err
	}
	if len(t.openDirs) == maxDepth {
		return -1, t.pathError(path, unix.ENAMETOOLONG)
	}
	if err := unix.Faccessat(parent, name, unix.R_OK|unix.X_OK, 0); errors.Is(err, unix.EACCES) {
		t.makeAccessible(path, parent, name)
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, t.pathError(path, err)
	}
	t.openDirs = append(t.openDirs, dirHandle{path: path, fd: fd})
	return fd, nil
}

// openParent returns the two arguments with which a call such as openat names path.
func (t *Tree) openParent(path string) (dir int, name string, err error) {
	if path == "." {
		return unix.AT_FDCWD, t.root, nil
	}
	dir, err = t.OpenDir(filepath.Dir(path))
	return dir, filepath.Base(path), err
}

// makeAccessible gives the owner all rights on the directory at path, which is name in parent, until Close.
// It reports no error, because the operation that needs those rights then fails with a better one.
func (t *Tree) makeAccessible(path string, parent int, name string) {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return
	}
	n := nodeOf(&stat)
	if !n.IsDir() || n.Mode&0o700 == 0o700 {
		return
	}
	if err := chmodAt(parent, name, n.Mode|0o700); err == nil {
		t.savedModes[path] = n.Mode
	}
}

// At calls do with the directory that holds path, and with its name there. If do fails with EACCES, At makes that
// directory accessible and calls do once more.
func (t *Tree) At(path string, do func(dir int, name string) error) error {
	dir, name, err := t.openParent(path)
	if err != nil {
		return err
	}
	err = do(dir, name)
	if errors.Is(err, unix.EACCES) && path != "." {
		t.makeAccessible(filepath.Dir(path), dir, ".")
		err = do(dir, name)
	}
	return t.pathError(path, err)
}

// Stat returns the zero Node if path is missing, or if something above it is not a directory.
func (t *Tree) Stat(path string) (Node, error) {
	var stat unix.Stat_t
	err := t.At(path, func(dir int, name string) error {
		return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return Node{}, nil
	}
	n := nodeOf(&stat)
	if mode, isSaved := t.savedModes[path]; isSaved && n.IsDir() {
		n.Mode = mode
	}
	return n, err
}

// Names lists the directory at path.
func (t *Tree) Names(path string) ([]string, error) {
	shared, err := t.OpenDir(path)
	if err != nil {
		return nil, err
	}
	// Reading moves a descriptor's offset, so it takes one of its own.
	fd, err := unix.Openat(shared, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, t.pathError(path, err)
	}
	dir := os.NewFile(uintptr(fd), filepath.Join(t.root, path))
	defer dir.Close()
	return dir.Readdirnames(0)
}

// IsOpaque reports whether overlayfs has marked the directory at path as one that hides the host's.
func (t *Tree) IsOpaque(path string) bool {
	fd, err := t.OpenDir(path)
	if err != nil {
		return false
	}
	var value [1]byte
	size, err := unix.Fgetxattr(fd, "user.overlay.opaque", value[:])
	return err == nil && size == 1 && value[0] == 'y'
}

// Unlink is unlinkat.
func (t *Tree) Unlink(path string, flags int) error {
	return t.At(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}

// RemoveDir removes an empty directory.
func (t *Tree) RemoveDir(path string) error {
	delete(t.savedModes, path)
	return t.Unlink(path, unix.AT_REMOVEDIR)
}

// SetMode gives path a mode that Close leaves as it is.
func (t *Tree) SetMode(path string, mode uint32) error {
	delete(t.savedModes, path)
	return t.At(path, func(dir int, name string) error { return chmodAt(dir, name, mode) })
}

// Close restores the saved modes, the deepest first, and closes the directories. The tree can be used again.
func (t *Tree) Close() (err error) {
	deepestFirst := func(a, b string) int { return depth(b) - depth(a) }
	for _, path := range slices.SortedFunc(maps.Keys(t.savedModes), deepestFirst) {
		err = errors.Join(err, t.SetMode(path, t.savedModes[path]))
	}
	for _, dir := range t.openDirs {
		_ = unix.Close(dir.fd)
	}
	t.openDirs = nil
	return err
}

// depth counts the components of a relative path.
func depth(path string) int {
	if path == "." {
		return 0
	}
	return strings.Count(path, "/") + 1
}
