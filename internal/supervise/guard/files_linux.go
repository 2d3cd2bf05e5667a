package guard

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A running command can turn any part of a path into a symlink. So whatever
// changes a file here goes by descriptors, and follows none.

func open(dir int, path string, flags, mode uint64) (int, error) {
	flags |= unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: flags, Mode: mode, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if !errors.Is(err, unix.ENOSYS) {
		return fd, err
	}
	// An outer cordon may have to refuse openat2. Then the path is opened one name at a time.
	parent, name := filepath.Split(path)
	if parent == "" || parent == "/" {
		return unix.Openat(dir, path, int(flags), uint32(mode))
	}
	folder, err := locate(dir, strings.TrimSuffix(parent, "/"))
	if err != nil {
		return -1, err
	}
	defer unix.Close(folder)
	var stat unix.Stat_t
	if err := unix.Fstat(folder, &stat); err != nil {
		return -1, err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return -1, unix.ELOOP
	}
	return unix.Openat(folder, name, int(flags), uint32(mode))
}

// locate opens path without touching it. If it is a symlink, the descriptor names the link.
func locate(dir int, path string) (int, error) { return open(dir, path, unix.O_PATH, 0) }

// mayExist is false only if nothing is at path. A command can make a path too long to
// examine, or close a folder above it, and still reach it from its working directory.
func mayExist(path string) bool {
	var stat unix.Stat_t
	return !hostfs.IsMissing(unix.Lstat(path, &stat))
}

// realPath resolves the symlinks in a path that a command may have chosen, or returns "" if nothing is there.
// It leaves that to the kernel, which bounds the work.
func realPath(path string) string {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)) // One that is too long is as good as missing.
	return resolved
}

// kindOf returns the S_IFMT bits of path, or 0.
func kindOf(path string) uint32 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// An identity tells a file from any other, also from a later one that has its number.
type identity struct {
	major, minor uint32
	inode        uint64
	born         unix.StatxTimestamp
}

// identify returns the zero identity for what cannot be examined.
func identify(path string) identity {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return identity{}
	}
	return identity{stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Btime}
}

// openRegular opens a regular file and reads it.
func openRegular(dir int, name string, flags uint64) (*os.File, string, error) {
	fd, err := open(dir, name, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, "", err
	}
	file := os.NewFile(uintptr(fd), name)
	var text []byte
	if info, statErr := file.Stat(); statErr != nil || !info.Mode().IsRegular() {
		err = hostfs.ErrNotRegular
	} else if text, err = io.ReadAll(io.LimitReader(file, gitrepo.MaxConfigSize+1)); len(text) > gitrepo.MaxConfigSize {
		err = hostfs.ErrTooLarge
	}
	if err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	return file, string(text), nil
}

func create(dir int, name, content string, mode uint32) error {
	fd, err := open(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, uint64(mode&0o666))
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// setAside renames path, and returns its new name.
func (g *Guard) setAside(path string) (string, error) {
	if !g.IsInWritable(path) {
		return "", unix.EPERM
	}
	name := filepath.Base(path) + gitrepo.SetAsideMark + strings.ToLower(rand.Text()[:6])
	rename := func() error {
		folder, err := locate(unix.AT_FDCWD, filepath.Dir(path))
		if err != nil {
			return err
		}
		defer unix.Close(folder)
		return unix.Renameat(folder, filepath.Base(path), folder, name)
	}
	err := rename()
	if errors.Is(err, unix.EACCES) {
		g.reopen(filepath.Dir(path))
		err = rename()
	}
	return name, err
}

// reopen gives the user back their rights on the writable folders down to dir,
// which a command may have closed to hide what it made.
func (g *Guard) reopen(dir string) {
	if g.spec.Decide(dir).Access != policy.Writable {
		return
	}
	g.reopen(filepath.Dir(dir))
	fd, err := open(unix.AT_FDCWD, dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&0o700 != 0o700 {
		_ = unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), stat.Mode&0o7777|0o700) // the caller's next try tells
	}
}
