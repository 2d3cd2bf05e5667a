package survey

import (
	"time"

	"golang.org/x/sys/unix"
)

// A stamp tells one state of one directory from every other. The kernel sets a directory's ctime whenever an entry is
// added, removed or renamed, or its permissions change. Unlike the mtime, no process can set it back.
type stamp struct {
	device, inode uint64
	ctime         int64
}

// Two changes within one tick of the clock leave the same ctime. So a ctime proves something only once it is older
// than these margins.
const (
	// fineMargin is two ticks of the slowest kernel clock.
	fineMargin = 20 * time.Millisecond
	// coarseMargin is for a file system that rounds times to one or two seconds.
	coarseMargin = 3 * time.Second
)

// stampOf returns the stamp of the directory at the cursor, or zero if a change could leave the stamp as it is.
func (w *walk) stampOf(stat *unix.Stat_t) stamp {
	ctime := stat.Ctim.Nano()
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || !isSafelyOld(ctime, w.now) || !w.isReliable(deviceOf(stat)) {
		return stamp{}
	}
	return stamp{device: deviceOf(stat), inode: stat.Ino, ctime: ctime}
}

func isSafelyOld(ctime, now int64) bool {
	margin := fineMargin
	if ctime%int64(time.Second) == 0 {
		margin = coarseMargin
	}
	return ctime > 0 && ctime < now-int64(margin)
}
