package hostfs

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// A Version identifies a file and its state. Any change to the file gives it another, as no program can set a change
// time. Only two changes within one tick of the file system's clock can look alike. The zero Version is of no file.
type Version struct {
	Device, Inode uint64
	Size          int64
	// Modified and Changed are the mtime and the ctime, in nanoseconds since 1970.
	Modified, Changed int64
}

// VersionOf returns the version of the file that stat describes.
func VersionOf(stat *unix.Stat_t) Version {
	return Version{
		Device:   uint64(stat.Dev), //nolint:unconvert,nolintlint // It is narrower on macOS.
		Inode:    stat.Ino,
		Size:     stat.Size,
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
	}
}

// VersionAt returns the version of the file at path, without following a symlink there.
func VersionAt(path string) (Version, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return Version{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return VersionOf(&stat), nil
}
