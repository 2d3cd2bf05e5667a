package survey

import (
	"time"

	"golang.org/x/sys/unix"
)

// These are offsets in struct dirent.
const (
	direntType = 20
	direntName = 21
)

// hasReliableType reports whether a file system is known to move a directory's ctime at every change, by this
// machine's clock, and to list files with their true inode numbers.
func hasReliableType(statfs *unix.Statfs_t) bool {
	return unix.ByteSliceToString(statfs.Fstypename[:]) == "apfs"
}

// fileClock reads the clock that file times come from.
func fileClock() int64 { return time.Now().UnixNano() }

func deviceOf(stat *unix.Stat_t) uint64 { return uint64(stat.Dev) }
