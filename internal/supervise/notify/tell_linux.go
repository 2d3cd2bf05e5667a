package notify

import (
	"time"

	"golang.org/x/sys/unix"
)

// Tell writes a line to the caller's stderr, unless that is also cordon's own. Nothing depends on the line, so Tell
// gives up silently.
func (c *Call) Tell(line string) {
	const longestWait = 50 * time.Millisecond
	fd, err := copyDescriptor(c.PID(), unix.Stderr)
	if err != nil {
		return
	}
	// The write can block for ever, on a pipe that nobody reads.
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(fd)
		if !mayBeOwnStderr(fd) && isOrdinaryOutput(fd) {
			_, _ = unix.Write(fd, []byte(line+"\n"))
		}
	}()
	select {
	case <-done:
	case <-time.After(longestWait):
	}
}

func mayBeOwnStderr(fd int) bool {
	var theirs, ours unix.Stat_t
	if unix.Fstat(fd, &theirs) != nil || unix.Fstat(unix.Stderr, &ours) != nil {
		return true
	}
	return theirs.Dev == ours.Dev && theirs.Ino == ours.Ino
}

// isOrdinaryOutput reports whether fd is a pipe, a Unix socket, a pseudo-terminal or a regular file. A write to a file
// in /proc, to a device or to a netlink socket could take effect with the supervisor's credentials.
func isOrdinaryOutput(fd int) bool {
	var stat unix.Stat_t
	var system unix.Statfs_t
	if unix.Fstat(fd, &stat) != nil || unix.Fstatfs(fd, &system) != nil {
		return false
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFIFO:
		return true
	case unix.S_IFSOCK:
		family, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
		return err == nil && family == unix.AF_UNIX
	case unix.S_IFREG:
		return system.Type != unix.PROC_SUPER_MAGIC
	default:
		return system.Type == unix.DEVPTS_SUPER_MAGIC
	}
}
