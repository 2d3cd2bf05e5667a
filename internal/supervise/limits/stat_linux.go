package limits

import (
	"time"

	"golang.org/x/sys/unix"
)

// statAt is fstatat(2) with the birth time. It neither triggers an automount nor waits for a file server.
func statAt(dir int, name string, flags int) (fileInfo, error) {
	var stat unix.Statx_t
	flags |= unix.AT_STATX_DONT_SYNC | unix.AT_NO_AUTOMOUNT
	if err := unix.Statx(dir, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat); err != nil {
		return fileInfo{}, err
	}
	file := fileInfo{
		fileID:  fileID{device: unix.Mkdev(stat.Dev_major, stat.Dev_minor), inode: stat.Ino},
		kind:    stat.Mode & unix.S_IFMT,
		links:   int(stat.Nlink),
		owner:   int(stat.Uid),
		blocks:  int64(stat.Blocks),
		changed: time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec)),
	}
	if stat.Mask&unix.STATX_BTIME != 0 {
		file.born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
	}
	return file, nil
}

// blockSize returns the unit of the block counts in a result of statfs(2).
func blockSize(fs *unix.Statfs_t) int64 { return fs.Frsize }

// fileClock reads the clock that stamps files, which lags behind the usual one by up to a timer tick.
func fileClock() (time.Time, error) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	return time.Unix(now.Unix()), err
}
