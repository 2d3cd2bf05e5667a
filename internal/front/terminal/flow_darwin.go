package terminal

import "golang.org/x/sys/unix"

// resumeOutput undoes tcflow(TCOOFF), after which every write to the terminal would block.
func resumeOutput(fd int) error { return unix.IoctlSetInt(fd, unix.TIOCSTART, 0) }
