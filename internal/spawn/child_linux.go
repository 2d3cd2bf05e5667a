package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file and init_linux.go run between fork and execve, in a copy of the
// process that has one thread and no runtime. Nothing here may allocate, grow
// the stack or store a pointer in the heap.

//go:linkname beforeFork syscall.runtime_BeforeFork
func beforeFork()

//go:linkname afterFork syscall.runtime_AfterFork
func afterFork()

//go:linkname afterForkInChild syscall.runtime_AfterForkInChild
func afterForkInChild()

const (
	maxArgs    = 6
	sigsetSize = 8
)

// child is the memory that the forked processes work in.
type child struct {
	stages    [stageCount][]Step
	programs  []program
	argv, env []*byte
	channel   uintptr
	signals   Slot // a signalfd for SIGCHLD

	// Buffers for the kernel, kept off the small stack.
	report      report
	request     request
	polls       [2]unix.PollFd
	siginfo     siginfo
	noWait      unix.Timespec
	oneSignal   uint64
	everySignal uint64
}

// fork starts the helper and returns only in the supervisor.
//
//go:norace
//go:noinline
func (c *child) fork() (uintptr, unix.Errno) {
	// This blocks every signal, and they stay blocked for good in pid 1.
	beforeFork()
	pid, errno := call(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0)
	if errno == 0 && pid == 0 {
		c.main()
	}
	afterFork()
	return pid, errno
}

//go:nosplit
//go:norace
func (c *child) main() {
	c.run(stageEnter)
	if c.clone(unix.CLONE_PARENT) != 0 {
		exit(0)
	}

	c.send(reportInit, 0)
	c.run(stageInit)
	c.run(stageServe)
	c.forgetSignals()
	if command := c.clone(0); command != 0 {
		c.serve(command)
	}

	c.run(stageConfine)
	c.send(reportStarted, 0)
	afterForkInChild() // the caller's signal mask, and no Go handlers
	c.fail(reportExecFailed, c.exec())
}

// run makes the calls of one stage, and exits at the first that fails.
//
//go:nosplit
//go:norace
func (c *child) run(current stage) {
	steps := c.stages[current]
	for i := range steps {
		step := &steps[i]
		var args [maxArgs]uintptr
		for j := range step.args {
			switch arg := &step.args[j]; arg.kind {
			case argSlot:
				args[j] = uintptr(*(*int32)(arg.pointer))
			case argString, argRef:
				args[j] = uintptr(arg.pointer)
			default:
				args[j] = arg.value
			}
		}
		result, _, errno := syscall.RawSyscall6(step.trap, args[0], args[1], args[2], args[3], args[4], args[5])
		if errno == 0 && step.trap == unix.SYS_WRITE && result != args[2] {
			errno = unix.ENOSPC
		}
		if errno != 0 && errno != step.tolerated {
			c.report.stage, c.report.step = current, uint32(i)
			c.fail(reportStepFailed, errno)
		}
		if step.result != nil {
			step.result.value = int32(result)
		}
	}
}

// exec tries each program as execvp does, and returns why none would start.
//
//go:nosplit
//go:norace
func (c *child) exec() unix.Errno {
	env := uintptr(unsafe.Pointer(&c.env[0]))
	reason := unix.ENOENT
	for i := range c.programs {
		p := &c.programs[i]
		_, errno := call(unix.SYS_EXECVE, uintptr(unsafe.Pointer(p.path)), uintptr(unsafe.Pointer(&c.argv[0])), env, 0)
		switch errno {
		case unix.ENOENT, unix.ENOTDIR:
		case unix.EACCES:
			reason = errno
		case unix.ENOEXEC:
			_, _ = call(unix.SYS_EXECVE, uintptr(unsafe.Pointer(p.scriptArgv[0])), uintptr(unsafe.Pointer(&p.scriptArgv[0])), env, 0)
			return errno
		default:
			return errno
		}
	}
	return reason
}

//go:nosplit
//go:norace
func (c *child) clone(flags uintptr) uintptr {
	pid, errno := call(unix.SYS_CLONE, flags|uintptr(unix.SIGCHLD), 0, 0, 0)
	if errno != 0 {
		c.fail(reportForkFailed, errno)
	}
	return pid
}

// send reports to the supervisor, and exits if there is none any more.
//
//go:nosplit
//go:norace
func (c *child) send(kind reportKind, value uint32) {
	c.report.kind, c.report.value = kind, value
	if _, errno := call(unix.SYS_WRITE, c.channel, uintptr(unsafe.Pointer(&c.report)), unsafe.Sizeof(c.report), 0); errno != 0 {
		exit(1)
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
