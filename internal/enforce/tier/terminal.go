package tier

import "golang.org/x/sys/unix"

// OpenTerminal returns a file descriptor of cordon's controlling terminal, or -1 if it has none.
func OpenTerminal() int {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return fd
}

// ForegroundGroup returns a terminal's foreground process group, or 0 if fd is not the controlling terminal.
func ForegroundGroup(fd int) int {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return int(int32(group)) // The kernel writes only 32 bits.
}

// InForeground reports whether cordon's own process group has the terminal.
func InForeground(terminal int) bool { return ForegroundGroup(terminal) == unix.Getpgrp() }
