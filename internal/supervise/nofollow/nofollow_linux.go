// Package nofollow opens and changes files for the guard, which is not confined. A running command can turn any part of
// a path into a symlink, so these functions follow none unless they say so.
package nofollow

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
)

// MaxFileSize bounds the files that are read.
const MaxFileSize = gitrepo.MaxConfigSize

// Open is openat, but fails with ELOOP at a symlink.
func Open(dir int, path string, flags, mode uint64) (int, error) {
	flags |= unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: flags, Mode: mode, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if !errors.Is(err, unix.ENOSYS) {
		return fd, err
	}

	// The seccomp filter of an outer cordon may refuse openat2. The path is then opened one name at a time.
	parentPath, name := filepath.Split(path)
	if parentPath == "" || parentPath == "/" {
		return unix.Openat(dir, path, int(flags), uint32(mode))
	}
	parent, err := OpenPath(dir, strings.TrimSuffix(parentPath, "/"))
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	var stat unix.Stat_t
	if err := unix.Fstat(parent, &stat); err != nil {
		return -1, err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return -1, unix.ELOOP
	}
	return unix.Openat(parent, name, int(flags), uint32(mode))
}

// OpenPath opens path with O_PATH. If its last name is a symlink, the file descriptor refers to the symlink itself.
func OpenPath(dir int, path string) (int, error) { return Open(dir, path, unix.O_PATH, 0) }

// ProcPath returns the path in /proc that leads to the file behind a file descriptor.
func ProcPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// OpenRegular opens a regular file of at most MaxFileSize bytes, and also returns its content.
func OpenRegular(dir int, path string, flags uint64) (*os.File, string, error) {
	fd, err := Open(dir, path, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, "", err
	}
	file := os.NewFile(uintptr(fd), path)
	text, err := readRegular(file)
	if err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	return file, text, nil
}

// ReadText returns the content of a regular file of at most MaxFileSize bytes.
func ReadText(path string) (string, error) {
	file, text, err := OpenRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return "", err
	}
	return text, file.Close()
}

func readRegular(file *os.File) (string, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", hostfs.ErrNotRegular
	}
	text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(text) > MaxFileSize {
		return "", hostfs.ErrTooLarge
	}
	return string(text), err
}

// ListDir returns at most limit names of a directory. After an error it returns those that it has read so far.
func ListDir(path string, limit int) ([]string, error) {
	fd, err := Open(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var names []string
	for len(names) < limit {
		more, err := dir.Readdirnames(limit - len(names))
		names = append(names, more...)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return names, err
		}
	}
	return names, nil
}

// KindOf returns the S_IFMT bits of path, or 0 if lstat fails. It follows the symlinks above path.
func KindOf(path string) uint32 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// ExistingRealPath resolves the symlinks in path, or returns "" if nothing is there. A command may have chosen the
// path, so the kernel resolves it, which bounds the work.
func ExistingRealPath(path string) string {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink(ProcPath(fd)) // A path that is too long to be read counts as missing.
	return resolved
}
