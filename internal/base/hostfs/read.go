package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// These errors are for a file that exists, but that cordon refuses to read.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// Exists reports whether anything is at path. It does not follow a symlink there. A [Placeholder] is nothing.
func Exists(path string) bool { return lstat(path).Err == nil }

// IsMissing reports whether an error says that nothing is at a path, rather than that it cannot be examined.
func IsMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// Cause returns the text of an error without the operation and the path, such as "permission denied".
func Cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// Open opens a regular file for reading. For anything else it fails with [ErrNotRegular], without blocking on a FIFO.
func Open(path string) (*os.File, error) {
	fd, _, err := openRegular(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// openRegular returns a file descriptor for a regular file, and the file's size.
func openRegular(path string) (fd int, size int64, err error) {
	// Merely opening a device can have an effect, so the type is checked first.
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return -1, 0, err
	}
	if !isRegular(&stat) {
		return -1, 0, ErrNotRegular
	}
	fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, 0, err
	}
	// The file may have been swapped for another since that check.
	err = unix.Fstat(fd, &stat)
	if err == nil && !isRegular(&stat) {
		err = ErrNotRegular
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, 0, err
	}
	return fd, stat.Size, nil
}

func isRegular(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFREG }

// Read returns the content of a regular file. It fails with [ErrTooLarge] if that is longer than limit bytes.
// It uses no os.File, because setting one up costs more than reading a small file, and every start reads many.
func Read(path string, limit int64) (string, error) {
	fd, size, err := openRegular(path)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)

	content, err := readPast(fd, size, limit)
	if err == nil && int64(len(content)) > limit {
		err = ErrTooLarge
	}
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return string(content), nil
}

// readPast reads to the end of a file, or until it has more than limit bytes.
func readPast(fd int, size, limit int64) ([]byte, error) {
	// The size is only a guess: the file may be growing, and files in /proc report zero.
	content := make([]byte, 0, min(size, limit)+1)
	for int64(len(content)) <= limit {
		content = slices.Grow(content, 1)
		n, err := unix.Read(fd, content[len(content):cap(content)])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, err
		case n == 0:
			return content, nil
		}
		content = content[:len(content)+n]
	}
	return content, nil
}

// ReadIn returns up to limit bytes of a regular file beneath root, or "" if it cannot. It is for a directory that a
// command controls: a symlink there cannot lead the read out of root.
func ReadIn(root *os.Root, path string, limit int64) string {
	file, err := root.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	// The command could have written any text, so a partial read is no worse than a complete one.
	text, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(text)
}
