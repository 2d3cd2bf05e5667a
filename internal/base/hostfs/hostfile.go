// Package hostfs reads files that a confined command may have planted, and
// writes cordon's own.
package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// The errors of a file that exists but will not be read.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// Exists reports whether anything is at path. It does not follow a symlink there.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Open opens a regular file. It does not wait on a FIFO or wake a device.
func Open(path string) (*os.File, error) {
	fd, _, err := open(path)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func open(path string) (fd int, size int64, err error) {
	var stat unix.Stat_t
	regular := func(err error) error {
		if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
			return ErrNotRegular
		}
		return err
	}
	if err = regular(unix.Stat(path, &stat)); err == nil {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		// It may have been swapped since the first look.
		if err = regular(unix.Fstat(fd, &stat)); err == nil {
			return fd, stat.Size, nil
		}
		_ = unix.Close(fd)
	}
	return -1, 0, &fs.PathError{Op: "open", Path: path, Err: err}
}

// Read returns the content of a regular file of at most limit bytes. It does
// without an os.File, whose set-up costs more than reading a small one.
func Read(path string, limit int64) (string, error) {
	fd, size, err := open(path)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	for content := make([]byte, 0, min(size, limit)+1); ; content = slices.Grow(content, 1) {
		n, err := unix.Read(fd, content[len(content):cap(content)])
		if content = content[:len(content)+max(n, 0)]; int64(len(content)) > limit {
			err = ErrTooLarge
		}
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return string(content), nil
		}
	}
}

// ReadIn returns the start of a regular file in a command's own folder, or "".
func ReadIn(root *os.Root, path string, limit int64) string {
	file, err := root.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, limit)) // a part is as good as what the command wrote
	return string(text)
}

// IsMissing reports whether an error says that nothing is at a path, rather than that it cannot be examined.
func IsMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }
