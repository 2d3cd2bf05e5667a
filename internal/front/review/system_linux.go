package review

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// chmodAt is a chmod that does not follow a symlink at name. fchmodat has no such flag before Linux 6.6, and fchmod
// refuses an O_PATH descriptor, so it goes through /proc.
func chmodAt(dir int, name string, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&0o7777)
}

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
