package run

import "golang.org/x/sys/unix"

// foregroundOf returns the foreground group, or 0 if fd is not the controlling terminal.
func foregroundOf(fd int) int {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return int(int32(group))
}

// OnTerminal reports whether all three streams are the terminal, and cordon's to use.
func OnTerminal() bool {
	group := unix.Getpgrp()
	return group != 0 && foregroundOf(0) == group && foregroundOf(1) == group && foregroundOf(2) == group
}
