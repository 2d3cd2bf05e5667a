package hostfs

import (
	"io"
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
	file, err := OpenExactly(path)
	if err != nil {
		return Snapshot{}, err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return Snapshot{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return Snapshot{}, err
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
	fail := func(err error) (*os.File, error) { return nil, &fs.PathError{Op: "open", Path: path, Err: err} }
	// Merely opening a FIFO or a device can have an effect, so the type is checked first.
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return fail(err)
	}
	if !isRegular(&stat) {
		return fail(ErrNotRegular)
	}
	fd, err := openWithoutSymlinks(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC)
	if err != nil {
		return fail(err)
	}
	if err := unix.Fstat(fd, &stat); err != nil || !isRegular(&stat) {
		_ = unix.Close(fd)
		return fail(ErrNotRegular)
	}
	return os.NewFile(uintptr(fd), path), nil
}
