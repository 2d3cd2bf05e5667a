package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file, init_linux.go and reaper_linux.go run between fork and execve, in a copy of the process that has one
// thread and no working Go runtime. Nothing here may allocate, grow the stack or store a pointer in the heap.
// Hence every function is marked nosplit, and every buffer is a field of child.

// These are the hooks that package syscall calls around its own fork. They block signals and keep the stack still.

//go:linkname beforeFork syscall.runtime_BeforeFork
func beforeFork()

//go:linkname afterFork syscall.runtime_AfterFork
func afterFork()

//go:linkname afterForkInChild syscall.runtime_AfterForkInChild
func afterForkInChild()

const sigsetSize = 8

// child is the memory that the forked processes work in.
type child struct {
	// channel is the children's end of the socket pair to the supervisor. They close otherEnd, which they inherit.
	channel, otherEnd uintptr
	// namespaces has the CLONE_NEW flags for the first fork.
	namespaces uintptr
	// signals is init's signalfd for SIGCHLD.
	signals uintptr
	// isReaper is set if init is a subreaper, with no pid namespace.
	isReaper bool
	// mustKill is set once a subreaper has children, which it must kill before it exits.
	mustKill bool
	// lastForGroup has, for each signal, the time at which init last saw it sent to cordon's process group.
	lastForGroup [64]int64

	// These are buffers for the kernel, kept off the small stack.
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
	// This blocks every signal, and they stay blocked for good in init.
	beforeFork()
	pid, errno := call(unix.SYS_CLONE, c.namespaces|uintptr(unix.SIGCHLD), 0, 0, 0)
	if errno == 0 && pid == 0 {
		c.main()
	}
	afterFork()
	return pid, errno
}

// main is the whole life of the first child, and of the processes that it forks. It never returns.
//
//go:nosplit
//go:norace
func (c *child) main() {
	c.must(call(unix.SYS_CLOSE, c.otherEnd, 0, 0, 0))
	c.receive()
	c.run()

	// A helper has now entered the namespaces. Only its child will be in the new pid namespace.
	if !c.isReaper && c.namespaces&unix.CLONE_NEWPID == 0 {
		init := c.must(call(unix.SYS_CLONE, unix.CLONE_PARENT|uintptr(unix.SIGCHLD), 0, 0, 0))
		if init != 0 {
			exit(0)
		}
	}

	c.becomeInit()
	for {
		c.receive()
		if c.request.kind == requestLaunch {
			break
		}
		c.run()
		if c.request.kind == requestTry {
			c.send(reportTried, c.report.value)
		}
	}
	c.forgetSignals()
	command := c.must(call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0))
	if command != 0 {
		c.serve(command) // init stays in there until it exits.
	}

	// From here on this is the command's process.
	c.run()
	c.send(reportStarted, 0)
	afterForkInChild() // This restores the caller's signal mask, and removes Go's handlers.
	c.fail(reportExecFailed, c.exec())
}

// run makes the calls of the last request. At the first that fails, it reports the error and exits.
// If the request was only to try, it leaves the errno in the report and returns instead.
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
		// A short read or write would leave a setting half made.
		if errno == 0 && (o.trap == unix.SYS_WRITE || o.trap == unix.SYS_READ) && result != args[2] {
			errno = unix.EIO
		}
		if errno == 0 && o.hasFallback {
			i++ // The fallback is not needed.
		}
		isTolerated := errno == unix.Errno(o.tolerated[0]) || errno == unix.Errno(o.tolerated[1])
		if errno != 0 && !isTolerated && !o.hasFallback {
			c.report.step, c.report.value = o.number, uint32(errno)
			if c.request.kind == requestTry {
				return
			}
			c.fail(reportStepFailed, errno)
		}
		o.result = result
		if o.copyTo != 0 {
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
		case unix.ENOEXEC: // It is a script with no #! line. The word before argv names the shell for that.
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

// must returns the result of a call. If the call has failed, it reports that and exits.
//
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
	_, errno := call(unix.SYS_WRITE, c.channel, uintptr(unsafe.Pointer(&c.report)), unsafe.Sizeof(c.report), 0)
	if errno != 0 {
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

// call makes a system call. Addresses are safe as plain numbers here, as no garbage collector runs to move them.
//
//go:nosplit
//go:norace
func call(trap, a1, a2, a3, a4 uintptr) (uintptr, unix.Errno) {
	result, _, errno := syscall.RawSyscall6(trap, a1, a2, a3, a4, 0, 0)
	return result, errno
}
