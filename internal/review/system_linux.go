package review

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// chmodAt follows no symlink.
func chmodAt(folder int, name string, mode uint32) error {
	fd, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&0o7777)
}

func syncDisk(fd int) error { return unix.Syncfs(fd) }
