package hostfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A Snapshot is the start of a regular file, and what the file was like just before that was read.
type Snapshot struct {
	Text string
	// IsWhole is false if the file goes on after Text.
	IsWhole   bool
	Version   Version
	HardLinks uint64
}

// ReadExactly reads up to limit bytes of the regular file at a real path. It fails if any part of the path is a
// symlink, so a running command cannot lead it to another file.
func ReadExactly(path string, limit int64) (Snapshot, error) {
	fd, stat, err := openExactly(path)
	if err != nil {
		return Snapshot{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	text, err := readPast(fd, stat.Size, limit)
	if err != nil {
		return Snapshot{}, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return Snapshot{
		Text:      string(text[:min(int64(len(text)), limit)]),
		IsWhole:   int64(len(text)) <= limit,
		Version:   VersionOf(&stat),
		HardLinks: uint64(stat.Nlink), //nolint:unconvert,nolintlint // It is narrower on some systems.
	}, nil
}

// OpenExactly is [Open] for a real path, and fails if any part of that is a symlink.
func OpenExactly(path string) (*os.File, error) {
	fd, _, err := openExactly(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openExactly(path string) (fd int, stat unix.Stat_t, err error) {
	// Merely opening a FIFO or a device can have an effect, so the type is checked first.
	if err := unix.Lstat(path, &stat); err != nil {
		return -1, stat, err
	}
	if !isRegular(&stat) {
		return -1, stat, ErrNotRegular
	}
	fd, err = openWithoutSymlinks(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC)
	if err != nil {
		return -1, stat, err
	}
	if err := unix.Fstat(fd, &stat); err != nil || !isRegular(&stat) {
		_ = unix.Close(fd)
		return -1, stat, ErrNotRegular
	}
	return fd, stat, nil
}

// OpenDirExactly opens the directory at a real path, and fails if any part of that is a symlink.
func OpenDirExactly(path string) (fd int, err error) {
	return openWithoutSymlinks(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC)
}
