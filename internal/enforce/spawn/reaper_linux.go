package spawn

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Without a pid namespace, a subreaper takes pid 1's place. Every orphan becomes
// its child, but the kernel ends none with it, so it does that itself before it
// exits. The rules at the top of child_linux.go apply here too.

const childrenPath = "/proc/thread-self/children"

// ReaperSteps are the first that [StartReaper] takes.
func ReaperSteps() []Step {
	list := NewSlot("children")
	return For("keep track of the command's processes", Prctl(unix.PR_SET_CHILD_SUBREAPER, Int(1)), Open(childrenPath, list), Close(list))
}

// quit exits, and leaves no process of the command's behind.
//
//go:nosplit
//go:norace
func (c *child) quit() {
	if c.mustKill {
		here := unix.AT_FDCWD
		list, errno := call(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&c.childrenPath)), unix.O_RDONLY, 0)
		for errno == 0 {
			c.killChildren(list)
			// One that ends hands its children on. Any error is ECHILD.
			pid := uintptr(1)
			for flags := uintptr(unix.WALL); errno == 0 && pid != 0; flags |= unix.WNOHANG {
				pid, errno = call(unix.SYS_WAIT4, ^uintptr(0), 0, flags, 0)
			}
		}
	}
	exit(1)
}

// killChildren reads their pids, each followed by a space. No child's can have passed to another process.
//
//go:nosplit
//go:norace
func (c *child) killChildren(list uintptr) {
	pid := uintptr(0)
	for offset := uintptr(0); ; {
		n, errno := call(unix.SYS_PREAD64, list, uintptr(unsafe.Pointer(&c.text)), unsafe.Sizeof(c.text), offset)
		if offset += n; errno != 0 || n == 0 {
			return
		}
		for i := uintptr(0); i < n; i++ {
			if digit := c.text[i%unsafe.Sizeof(c.text)]; digit != ' ' {
				pid = 10*pid + uintptr(digit-'0')
			} else if pid != 0 {
				_, _ = call(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0, 0) // it may have ended
				pid = 0
			}
		}
	}
}
