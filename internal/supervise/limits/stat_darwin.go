package limits

import (
	"time"

	"golang.org/x/sys/unix"
)

// statAt is fstatat(2).
func statAt(dir int, name string, flags int) (fileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, flags); err != nil {
		return fileInfo{}, err
	}
	return fileInfo{
		fileID:  fileID{device: uint64(stat.Dev), inode: stat.Ino},
		kind:    stat.Mode & unix.S_IFMT,
		links:   int(stat.Nlink),
		owner:   int(stat.Uid),
		blocks:  stat.Blocks,
		changed: time.Unix(stat.Ctim.Unix()),
		// A command can set the birth time back on macOS. The file then counts as a modified one, up to the growth
		// of the file system.
		born: time.Unix(stat.Btim.Unix()),
	}, nil
}

// blockSize returns the unit of the block counts in a result of statfs(2).
func blockSize(fs *unix.Statfs_t) int64 { return int64(fs.Bsize) }

// fileClock returns a time that is no later than the stamp that a file would get now.
func fileClock() (time.Time, error) {
	const timerTick = 20 * time.Millisecond
	return time.Now().Add(-timerTick), nil
}
