// Package hostfile reads files that a confined command may have planted, and
// writes cordon's own.
package hostfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// The errors of a file that exists but will not be read.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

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

// Replace writes a file for the user alone, whole or not at all, making its
// folders as needed.
func Replace(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return ReplaceAs(path, content, 0o600)
}

// ReplaceAs writes a file with this mode, whole or not at all.
func ReplaceAs(path string, content []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
