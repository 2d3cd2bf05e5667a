package review

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func syncDisk(fd int) error { return unix.Syncfs(fd) }

// birthOf returns the time at which a directory was made, or else its file handle, which holds the inode's generation.
func birthOf(path string) string {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err == nil && stat.Mask&unix.STATX_BTIME != 0 && stat.Btime.Sec != 0 {
		return fmt.Sprintf("%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
	}
	if handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, 0); err == nil {
		return fmt.Sprintf("%x", handle.Bytes())
	}
	return ""
}
