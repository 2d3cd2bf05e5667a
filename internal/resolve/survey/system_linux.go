package survey

import "golang.org/x/sys/unix"

// These are offsets in struct linux_dirent64.
const (
	direntType = 18
	direntName = 19
)

const zfsSuperMagic = 0x2fc12fc1

// hasReliableType reports whether a file system is known to move a directory's ctime at every change, by this
// machine's clock, and to list files with their true inode numbers.
func hasReliableType(statfs *unix.Statfs_t) bool {
	switch uint32(statfs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, zfsSuperMagic, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

// fileClock reads the clock that file times come from, which lags behind time.Now. If it fails, it returns 0, and
// no directory counts as old.
func fileClock() int64 {
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
		return 0
	}
	return now.Nano()
}

func deviceOf(stat *unix.Stat_t) uint64 { return stat.Dev }
