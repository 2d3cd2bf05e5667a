package notify

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/proc"
)

// Teller returns the way to the caller's stderr.
func (c *Call) Teller() event.Teller {
	return teller{pid: c.PID(), birth: proc.Birth(c.PID()), told: &c.told}
}

type teller struct {
	pid int
	// birth tells the process from a later one with the same pid, which may be outside the sandbox.
	birth string
	told  *toldLines
}

// Tell writes a line to the process's stderr, unless that is also cordon's own. Nothing depends on the line, so Tell
// gives up silently.
func (t teller) Tell(line string) {
	const longestWait = 50 * time.Millisecond
	fd, err := copyDescriptor(t.pid, unix.Stderr)
	if err != nil {
		fd, err = reopenPipe(t.pid, unix.Stderr)
	}
	if err != nil {
		return
	}
	isSameProcess := t.birth != "" && proc.Birth(t.pid) == t.birth
	if !isSameProcess || mayBeOwnStderr(fd) || !t.told.add(fd, line) {
		_ = unix.Close(fd)
		return
	}
	// The write can block for ever, on a pipe that nobody reads.
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer unix.Close(fd)
		if isOrdinaryOutput(fd) {
			_, _ = unix.Write(fd, []byte(line+"\n"))
		}
	}()
	select {
	case <-done:
	case <-time.After(longestWait):
	}
}

// reopenPipe opens another process's pipe for writing, by way of /proc. It is for where pidfd_getfd is refused, as in
// Docker. It opens nothing that has a name, as that might be a file which the process itself may only read.
func reopenPipe(pid, fd int) (int, error) {
	pinned, err := unix.Open(proc.Path(pid, "fd/"+strconv.Itoa(fd)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pinned)
	var system unix.Statfs_t
	if unix.Fstatfs(pinned, &system) != nil || system.Type != unix.PIPEFS_MAGIC {
		return -1, unix.EINVAL
	}
	return unix.Open("/proc/self/fd/"+strconv.Itoa(pinned), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

// toldLines remembers what has lately been written where. The processes of one command share its stderr, and a
// thousand of them may meet the same refusal.
type toldLines struct {
	mu    sync.Mutex
	times map[toldLine]time.Time
}

type toldLine struct {
	device, inode uint64
	text          string
}

// add reports whether a line is new to the file that fd leads to, and there is room to remember it.
func (t *toldLines) add(fd int, text string) bool {
	// The memory is short, as an agent may keep one shell for all its commands, and terminals' numbers are reused.
	const memory, maxLines = 10 * time.Second, 200
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return false
	}
	line := toldLine{stat.Dev, stat.Ino, text}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.times, func(_ toldLine, told time.Time) bool { return time.Since(told) > memory })
	if _, isTold := t.times[line]; isTold || len(t.times) == maxLines {
		return false
	}
	if t.times == nil {
		t.times = map[toldLine]time.Time{}
	}
	t.times[line] = time.Now()
	return true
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
