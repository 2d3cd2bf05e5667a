package notify

import (
	"time"

	"golang.org/x/sys/unix"
)

// Tell writes a line to the process's stderr, unless that is cordon's own. It is a courtesy, and may fail.
func (p *process) Tell(line string) {
	const patience = 50 * time.Millisecond
	fd, err := copyDescriptor(p.leader(), unix.Stderr)
	if err != nil {
		return
	}
	done := make(chan struct{})
	go func() { // nobody may be reading
		defer close(done)
		defer unix.Close(fd)
		if takesNotes(fd) {
			_, _ = unix.Write(fd, []byte(line+"\n"))
		}
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

// takesNotes leaves out all that would act on the writer's credentials, as /proc, devices and the kernel's sockets do.
func takesNotes(fd int) bool {
	var theirs, ours unix.Stat_t
	var system unix.Statfs_t
	if unix.Fstat(fd, &theirs) != nil || unix.Fstat(unix.Stderr, &ours) != nil || unix.Fstatfs(fd, &system) != nil ||
		theirs.Dev == ours.Dev && theirs.Ino == ours.Ino {
		return false
	}
	domain, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN) // a file has none
	kind := theirs.Mode & unix.S_IFMT
	return kind == unix.S_IFIFO || domain == unix.AF_UNIX || system.Type == unix.DEVPTS_SUPER_MAGIC ||
		kind == unix.S_IFREG && system.Type != unix.PROC_SUPER_MAGIC
}
