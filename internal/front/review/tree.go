package review

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
)

// A tree is the workspace or the upper folder. Its paths are relative, and no symlink in them is ever followed.
type tree struct {
	root string
	// way has the open folders down to the last one used.
	way []step
	// opened has the true modes of the folders that were closed to their owner.
	opened map[string]uint32
}

type step struct {
	path string
	fd   int
}

// A node is what a tree has at a path. The zero one is nothing.
type node struct {
	Mode              uint32
	Size              int64
	Inode, Links      uint64
	Modified, Changed int64
}

func (n node) kind() uint32 { return n.Mode & unix.S_IFMT }
func (n node) isDir() bool  { return n.kind() == unix.S_IFDIR }

// hasContent is true of a regular file and a symlink.
func (n node) hasContent() bool { return n.kind() == unix.S_IFREG || n.kind() == unix.S_IFLNK }

func (t *tree) fail(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cannot use", Path: filepath.Join(t.root, path), Err: err}
}

// folder returns a descriptor that lasts until the next call.
func (t *tree) folder(path string) (int, error) {
	const deepest = 500
	for len(t.way) > 0 {
		last := t.way[len(t.way)-1]
		if last.path == path {
			return last.fd, nil
		}
		if last.path == "." || strings.HasPrefix(path, last.path+"/") {
			break
		}
		_, t.way = unix.Close(last.fd), t.way[:len(t.way)-1]
	}
	parent, name, err := t.parent(path)
	if err != nil {
		return -1, err
	}
	if len(t.way) == deepest {
		return -1, t.fail(path, unix.ENAMETOOLONG)
	}
	if errors.Is(unix.Faccessat(parent, name, unix.R_OK|unix.X_OK, 0), unix.EACCES) {
		t.openUp(path, parent, name)
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, t.fail(path, err)
	}
	t.way = append(t.way, step{path, fd})
	return fd, nil
}

func (t *tree) parent(path string) (fd int, name string, err error) {
	if path == "." {
		return unix.AT_FDCWD, t.root, nil
	}
	fd, err = t.folder(filepath.Dir(path))
	return fd, filepath.Base(path), err
}

// openUp gives the owner all rights on a folder until close. If that fails, so does what needed them.
func (t *tree) openUp(path string, parent int, name string) {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Mode&0o700 == 0o700 {
		return
	}
	if mode := nodeOf(&stat).Mode; chmodAt(parent, name, mode|0o700) == nil {
		t.opened[path] = mode
	}
}

// at calls do with a path's folder and its name there. A folder that is read-only is opened up for that.
func (t *tree) at(path string, do func(folder int, name string) error) error {
	folder, name, err := t.parent(path)
	if err != nil {
		return err
	}
	if err = do(folder, name); errors.Is(err, unix.EACCES) && path != "." {
		t.openUp(filepath.Dir(path), folder, ".")
		err = do(folder, name)
	}
	return t.fail(path, err)
}

func nodeOf(stat *unix.Stat_t) node {
	return node{uint32(stat.Mode), stat.Size, stat.Ino, uint64(stat.Nlink), stat.Mtim.Nano(), stat.Ctim.Nano()} //nolint:unconvert,nolintlint // narrower on other systems
}

func (t *tree) stat(path string) (node, error) {
	var stat unix.Stat_t
	err := t.at(path, func(folder int, name string) error {
		return unix.Fstatat(folder, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return node{}, nil
	}
	n := nodeOf(&stat)
	if mode, isOpened := t.opened[path]; isOpened && n.isDir() {
		n.Mode = mode
	}
	return n, err
}

func (t *tree) names(path string) ([]string, error) {
	fd, err := t.folder(path)
	if err != nil {
		return nil, err
	}
	if fd, err = unix.Openat(fd, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return nil, t.fail(path, err)
	}
	folder := os.NewFile(uintptr(fd), filepath.Join(t.root, path))
	defer folder.Close()
	return folder.Readdirnames(0)
}

// content is a regular file's, or a symlink's.
type content struct {
	*io.SectionReader
	file *os.File
}

func (c content) close() { _ = c.file.Close() }

// open returns what n has at path. Nothing is empty.
func (t *tree) open(path string, n node) (c content, err error) {
	if c.SectionReader = io.NewSectionReader(strings.NewReader(""), 0, 0); !n.hasContent() {
		return c, nil
	}
	err = t.at(path, func(folder int, name string) error {
		if n.kind() == unix.S_IFLNK {
			var target [unix.PathMax]byte
			size, err := unix.Readlinkat(folder, name, target[:])
			c.SectionReader = io.NewSectionReader(strings.NewReader(string(target[:max(size, 0)])), 0, int64(size))
			return err
		}
		const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
		fd, err := unix.Openat(folder, name, flags, 0)
		if errors.Is(err, unix.EACCES) && n.Mode&0o400 == 0 && chmodAt(folder, name, n.Mode|0o400) == nil {
			fd, err = unix.Openat(folder, name, flags, 0)
			err = errors.Join(err, chmodAt(folder, name, n.Mode))
		}
		if err == nil {
			c.file = os.NewFile(uintptr(fd), filepath.Join(t.root, path))
			c.SectionReader = io.NewSectionReader(c.file, 0, n.Size)
		}
		return err
	})
	return c, err
}

// isIndex recognises git's, which even git status rewrites.
func isIndex(path string) bool {
	return filepath.Base(path) == "index" && strings.Contains("/"+path, "/.git/")
}

// sum tells contents apart.
func (t *tree) sum(path string, n node) (string, error) {
	c, err := t.open(path, n)
	if err != nil {
		return "", err
	}
	defer c.close()
	if isIndex(path) {
		if staged := gitrepo.StagedDigest(c); staged != nil {
			return fmt.Sprintf("%x", staged), nil
		}
	}
	sum := sha256.New()
	_, err = io.Copy(sum, c)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func (t *tree) setMode(path string, mode uint32) error {
	delete(t.opened, path)
	return t.at(path, func(folder int, name string) error { return chmodAt(folder, name, mode) })
}

// close gives the folders their modes back, the deepest first. The tree can be used again.
func (t *tree) close() (err error) {
	for _, path := range slices.Backward(slices.SortedFunc(maps.Keys(t.opened), byDepth)) {
		err = errors.Join(err, t.setMode(path, t.opened[path]))
	}
	for _, s := range t.way {
		_ = unix.Close(s.fd)
	}
	t.way = nil
	return err
}

func byDepth(a, b string) int {
	depth := func(path string) int { return strings.Count(filepath.Join("a", path), "/") }
	return depth(a) - depth(b)
}
