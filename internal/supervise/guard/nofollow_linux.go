package guard

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// The guard is not confined, and a running command can turn any part of a path into a symlink. So the guard opens and
// changes files through the functions in this file, which follow no symlink in any part of a path.

// openNoSymlinks is openat, but fails with ELOOP at a symlink.
func openNoSymlinks(dir int, path string, flags, mode uint64) (int, error) {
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
	parent, err := openPath(dir, strings.TrimSuffix(parentPath, "/"))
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

// openPath opens path with O_PATH. If its last name is a symlink, the file descriptor refers to the symlink itself.
func openPath(dir int, path string) (int, error) { return openNoSymlinks(dir, path, unix.O_PATH, 0) }

// procPath returns the path in /proc that leads to the file behind a file descriptor.
func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// openRegular opens a regular file of at most maxFileSize bytes, and also returns its content.
func openRegular(dir int, path string, flags uint64) (*os.File, string, error) {
	fd, err := openNoSymlinks(dir, path, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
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

func readText(path string) (string, error) {
	file, text, err := openRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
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
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(text) > maxFileSize {
		return "", hostfs.ErrTooLarge
	}
	return string(text), err
}

// listDir returns at most limit names of a directory. After an error it returns those that it has read so far.
func listDir(path string, limit int) ([]string, error) {
	fd, err := openNoSymlinks(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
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
