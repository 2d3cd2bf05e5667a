package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file, init_linux.go and reaper_linux.go run between fork and execve, in a copy of the
// process that has one thread and no runtime. Nothing here may allocate, grow
// the stack or store a pointer in the heap.

//go:linkname beforeFork syscall.runtime_BeforeFork
func beforeFork()

//go:linkname afterFork syscall.runtime_AfterFork
func afterFork()

//go:linkname afterForkInChild syscall.runtime_AfterForkInChild
func afterForkInChild()

const sigsetSize = 8

// child is the memory that the forked processes work in.
type child struct {
	channel, otherEnd uintptr
	namespaces        uintptr // for the first fork
	signals           uintptr // a signalfd for SIGCHLD
	// isReaper is set if there is to be no pid namespace, and mustKill once the reaper has children.
	isReaper, mustKill bool
	// lastForGroup has, for each signal, when cordon's process group was last found to have had it.
	lastForGroup [64]int64

	// Buffers for the kernel, kept off the small stack.
	report       report
	request      request
	polls        [2]unix.PollFd
	siginfo      siginfo
	noWait, now  unix.Timespec
	signalSet    uint64
	childrenPath [len(childrenPath) + 1]byte
	text         [4096]byte
}

// fork starts the first child and returns only in the supervisor.
//
//go:norace
//go:noinline
func (c *child) fork() (uintptr, unix.Errno) {
	// This blocks every signal, and they stay blocked for good in pid 1.
	beforeFork()
	pid, errno := call(unix.SYS_CLONE, c.namespaces|uintptr(unix.SIGCHLD), 0, 0, 0)
	if errno == 0 && pid == 0 {
		c.main()
	}
	afterFork()
	return pid, errno
}

//go:nosplit
//go:norace
func (c *child) main() {
	c.must(call(unix.SYS_CLOSE, c.otherEnd, 0, 0, 0))
	c.receive()
	c.run()
	if !c.isReaper && c.namespaces&unix.CLONE_NEWPID == 0 && c.must(call(unix.SYS_CLONE, unix.CLONE_PARENT|uintptr(unix.SIGCHLD), 0, 0, 0)) != 0 {
		exit(0)
	}

	c.becomeInit()
	for c.receive(); c.request.kind != requestLaunch; c.receive() {
		if c.run(); c.request.kind == requestTry {
			c.send(reportTried, c.report.value)
		}
	}
	c.forgetSignals()
	if command := c.must(call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0)); command != 0 {
		c.serve(command)
	}

	c.run()
	c.send(reportStarted, 0)
	afterForkInChild() // the caller's signal mask, and no Go handlers
	c.fail(reportExecFailed, c.exec())
}

// run makes the calls of the last request. At the first that fails it exits, or
// if the request is to try, leaves the errno in the report.
//
//go:nosplit
//go:norace
func (c *child) run() {
	c.report.value = 0
	for i := 0; i < len(c.request.ops); i++ {
		o := &c.request.ops[i]
		args := o.args
		for j := range args {
			if o.indirect&(1<<j) != 0 {
				args[j] = *wordAt(args[j])
			}
		}
		result, _, errno := syscall.RawSyscall6(o.trap, args[0], args[1], args[2], args[3], args[4], args[5])
		if errno == 0 && (o.trap == unix.SYS_WRITE || o.trap == unix.SYS_READ) && result != args[2] {
			errno = unix.EIO
		}
		if errno == 0 && o.hasFallback {
			i++
		}
		if errno != 0 && errno != unix.Errno(o.tolerated) && !o.hasFallback {
			if c.report.step, c.report.value = o.number, uint32(errno); c.request.kind == requestTry {
				return
			}
			c.fail(reportStepFailed, errno)
		}
		if o.result = result; o.copyTo != 0 {
			*wordAt(o.copyTo) = result
		}
	}
}

// exec tries each program as execvp does, and returns why none would start.
//
//go:nosplit
//go:norace
func (c *child) exec() unix.Errno {
	e, reason := &c.request.exec, unix.ENOENT
	for next := e.programs; *wordAt(next) != 0; next += wordSize {
		_, errno := call(unix.SYS_EXECVE, *wordAt(next), e.argv, e.env, 0)
		switch errno {
		case unix.ENOENT, unix.ENOTDIR:
		case unix.EACCES:
			reason = errno
		case unix.ENOEXEC: // a script with no #! line, for the shell that precedes argv
			*wordAt(e.argv) = *wordAt(next)
			_, _ = call(unix.SYS_EXECVE, *wordAt(e.argv - wordSize), e.argv-wordSize, e.env, 0)
			return errno
		default:
			return errno
		}
	}
	return reason
}

// receive waits for a request, and exits if there is no supervisor any more.
//
//go:nosplit
//go:norace
func (c *child) receive() {
	size := unsafe.Sizeof(c.request)
	if n, _ := call(unix.SYS_READ, c.channel, uintptr(unsafe.Pointer(&c.request)), size, 0); n != size {
		c.quit()
	}
}

//go:nosplit
//go:norace
func (c *child) must(result uintptr, errno unix.Errno) uintptr {
	if errno != 0 {
		c.fail(reportProcessFailed, errno)
	}
	return result
}

// send reports to the supervisor, and exits if there is none any more.
//
//go:nosplit
//go:norace
func (c *child) send(kind reportKind, value uint32) {
	c.report.kind, c.report.value = kind, value
	if _, errno := call(unix.SYS_WRITE, c.channel, uintptr(unsafe.Pointer(&c.report)), unsafe.Sizeof(c.report), 0); errno != 0 {
		c.quit()
	}
}

//go:nosplit
//go:norace
func (c *child) fail(kind reportKind, errno unix.Errno) {
	c.send(kind, uint32(errno))
	exit(1)
}

//go:nosplit
//go:norace
func exit(status uintptr) {
	for {
		_, _ = call(unix.SYS_EXIT_GROUP, status, 0, 0, 0)
	}
}

// call takes addresses as plain numbers: nothing moves while there is no runtime.
//
//go:nosplit
//go:norace
func call(trap, a1, a2, a3, a4 uintptr) (uintptr, unix.Errno) {
	result, _, errno := syscall.RawSyscall6(trap, a1, a2, a3, a4, 0, 0)
	return result, errno
}
