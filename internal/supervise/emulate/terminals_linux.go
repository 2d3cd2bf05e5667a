package emulate

import (
	"strconv"

	"golang.org/x/sys/unix"
)

const maxTerminals = 1024

// terminals holds the pseudo-terminals that the command has created. It maps each one's path in /dev/pts to an O_PATH
// file descriptor of that file.
type terminals map[string]int

// create makes a pseudo-terminal, and returns a file descriptor of its master side.
func (all terminals) create(flags int) (int, error) {
	all.forgetClosed()
	if len(all) >= maxTerminals {
		return -1, unix.ENOSPC
	}
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return -1, err
	}
	if err := all.add(master); err != nil {
		_ = unix.Close(master)
		return -1, err
	}
	return master, nil
}

func (all terminals) add(master int) error {
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err != nil {
		return err
	}
	path := "/dev/pts/" + strconv.Itoa(int(number))
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	all[path] = fd
	return nil
}

// forgetClosed drops the terminals whose master side has been closed. The kernel unlinks those from /dev/pts.
func (all terminals) forgetClosed() {
	for path, fd := range all {
		if isUnlinked(fd) {
			_ = unix.Close(fd)
			delete(all, path)
		}
	}
}

// owns reports whether the terminal at path is one of the command's, and not a later one with the same number.
func (all terminals) owns(path string) bool {
	fd, isKnown := all[path]
	var stat unix.Stat_t
	return isKnown && unix.Fstat(fd, &stat) == nil && stat.Nlink > 0
}

func (all terminals) close() {
	for _, fd := range all {
		_ = unix.Close(fd)
	}
}
