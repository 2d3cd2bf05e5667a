package filetree

import (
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
