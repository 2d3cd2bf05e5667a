package spawn

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Without a pid namespace, init is a subreaper. Every orphan becomes its child, but the kernel kills none of them when
// it exits, so it must do that itself. The rules at the top of child_linux.go apply here too.

const childrenPath = "/proc/thread-self/children"

// BecomeSubreaper returns the steps that [StartReaper] needs first.
// They also check that the kernel lists a process's children, without which init could not kill them.
func BecomeSubreaper() []Step {
	list := NewSlot("children")
	return For("keep track of the command's processes",
		Prctl(unix.PR_SET_CHILD_SUBREAPER, Int(1)), Open(childrenPath, list), Close(list))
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
			// A child's own children come to init when it dies, so repeat until wait4 fails with ECHILD.
			pid := uintptr(1)
			for flags := uintptr(unix.WALL); errno == 0 && pid != 0; flags |= unix.WNOHANG {
				pid, errno = call(unix.SYS_WAIT4, ^uintptr(0), 0, flags, 0)
			}
		}
	}
	exit(1)
}

// killChildren sends SIGKILL to each child of init. list is a file descriptor of init's file children in /proc,
// in which a space follows each pid.
// None of the pids can have been reused, as init has not reaped these children yet.
//
//go:nosplit
//go:norace
func (c *child) killChildren(list uintptr) {
	pid := uintptr(0)
	for offset := uintptr(0); ; {
		n, errno := call(unix.SYS_PREAD64, list, uintptr(unsafe.Pointer(&c.text)), unsafe.Sizeof(c.text), offset)
		if errno != 0 || n == 0 {
			return
		}
		offset += n
		for i := uintptr(0); i < n; i++ {
			if digit := c.text[i%unsafe.Sizeof(c.text)]; digit != ' ' {
				pid = 10*pid + uintptr(digit-'0')
			} else if pid != 0 {
				_, _ = call(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0, 0) // It may have ended.
				pid = 0
			}
		}
	}
}
