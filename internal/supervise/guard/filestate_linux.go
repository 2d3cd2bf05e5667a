package guard

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/nofollow"
)

// The functions in this file examine the host's files, and change nothing.

// A fileState is what the guard compares to tell whether a file has changed.
type fileState struct {
	// text is the content of a regular file, or the target of a symlink.
	text string
	// kind has the S_IFMT bits, and mode the permission bits.
	kind, mode uint32
	// isUnverifiable is set if the file cannot be read, or has another hard link through which it can be written.
	isUnverifiable bool
}

// stateOf returns the zero fileState for a path that is missing, and for a directory.
func stateOf(path string) fileState {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return fileState{}
	}
	state := fileState{kind: stat.Mode & unix.S_IFMT, mode: stat.Mode & 0o777}
	var err error
	switch state.kind {
	case unix.S_IFDIR:
		return fileState{}
	case unix.S_IFLNK:
		state.text, err = os.Readlink(path)
	default:
		state.text, err = hostfs.Read(path, nofollow.MaxFileSize)
	}
	isUnreadable := err != nil && !errors.Is(err, unix.ENOENT)
	state.isUnverifiable = isUnreadable || stat.Nlink > 1
	return state
}

// isPlainFile reports whether the file is a regular one whose content is known.
func (s fileState) isPlainFile() bool { return s.kind == unix.S_IFREG && !s.isUnverifiable }

// isSameToGit compares two states. Of the mode, only the owner's execute bit counts.
func (s fileState) isSameToGit(other fileState) bool {
	s.mode &= unix.S_IXUSR
	other.mode &= unix.S_IXUSR
	return s == other
}

// A fileID tells a file from every other, also from a later one that gets its inode number.
type fileID struct {
	deviceMajor, deviceMinor uint32
	inode                    uint64
	birth                    unix.StatxTimestamp
}

// unknownFile is the fileID of a path that cannot be examined.
var unknownFile fileID

func identify(path string) fileID {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return unknownFile
	}
	return fileID{deviceMajor: stat.Dev_major, deviceMinor: stat.Dev_minor, inode: stat.Ino, birth: stat.Btime}
}

// changeTime returns the ctime of path, or the zero time if lstat fails.
func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// mayExist is false only if it is certain that nothing is at path. A command can make a path too long to examine, or
// take the search permission from a directory above it, and still reach the file from its working directory.
func mayExist(path string) bool {
	var stat unix.Stat_t
	return !hostfs.IsMissing(unix.Lstat(path, &stat))
}
