package spawn

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// init reaps orphans, relays signals and reports the command's status. When pid 1 exits, the kernel kills the rest of
// its namespace, so exiting is init's answer to any error. The rules at the top of child_linux.go apply here too.

// stoppedStatus is the low byte of the wait status of a process that has been stopped.
const stoppedStatus = 0x7f

// siginfo is siginfo_t on 64-bit Linux, and as long as a signalfd record.
type siginfo struct {
	_      [16]byte
	sender int32 // This is 0 for the kernel, and for any process outside the pid namespace.
	_      [108]byte
}

// becomeInit ties init's life to the supervisor's, and tells the supervisor its pid.
//
//go:nosplit
//go:norace
func (c *child) becomeInit() {
	// A subreaper must outlive the supervisor to kill its children, and sees the channel close instead.
	// If the supervisor died before this call, the report below fails and init exits.
	if !c.isReaper {
		c.must(call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0))
	}
	c.send(reportInit, 0)
	c.signalSet = 1 << (unix.SIGCHLD - 1)
	const flags = unix.SFD_CLOEXEC | unix.SFD_NONBLOCK
	c.signals = c.must(call(unix.SYS_SIGNALFD4, ^uintptr(0), uintptr(unsafe.Pointer(&c.signalSet)), sigsetSize, flags))
}

// serve is init's loop once the command has been forked. It never returns.
//
//go:nosplit
//go:norace
func (c *child) serve(command uintptr) {
	signals := c.signals
	c.mustKill = c.isReaper
	closeAllBut(min(signals, c.channel), max(signals, c.channel))
	c.polls[0] = unix.PollFd{Fd: int32(signals), Events: unix.POLLIN}
	c.polls[1] = unix.PollFd{Fd: int32(c.channel), Events: unix.POLLIN}
	for {
		_, errno := call(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&c.polls)), 2, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			c.quit()
		}
		// This only clears the signalfd. reap asks the kernel which children have changed.
		_, _ = call(unix.SYS_READ, signals, uintptr(unsafe.Pointer(&c.siginfo)), unsafe.Sizeof(c.siginfo), 0)
		command = c.reap(command)
		if c.polls[1].Revents != 0 {
			c.obey(command)
		}
	}
}

// closeAllBut closes every file descriptor but two, so that init keeps none of the caller's pipes open.
//
//go:nosplit
//go:norace
func closeAllBut(low, high uintptr) {
	// Only an empty range can fail.
	_, _ = call(unix.SYS_CLOSE_RANGE, 0, low-1, 0, 0)
	_, _ = call(unix.SYS_CLOSE_RANGE, low+1, high-1, 0, 0)
	_, _ = call(unix.SYS_CLOSE_RANGE, high+1, 1<<32-1, 0, 0)
}

// reap collects ended processes and exits when none is left. It returns
// command, or 0 once that has ended.
//
//go:nosplit
//go:norace
func (c *child) reap(command uintptr) uintptr {
	for {
		status := &c.report.value
		const options = unix.WNOHANG | unix.WUNTRACED | unix.WALL
		pid, errno := call(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(status)), options, 0)
		switch {
		case errno != 0:
			// No child is left. Closing the channel tells the supervisor sooner than the exit would.
			_, _ = call(unix.SYS_CLOSE, c.channel, 0, 0, 0)
			exit(0)
		case pid == 0:
			return command
		case pid == command:
			if *status&0xff != stoppedStatus {
				command = 0
			}
			c.send(reportStatus, *status)
		}
	}
}

// obey sends the signal that the supervisor asks for.
//
//go:nosplit
//go:norace
func (c *child) obey(command uintptr) {
	c.receive()
	target := uintptr(0)
	if c.request.kind == requestRelay {
		target = c.relayTarget(command, c.request.signal)
	} else if !c.isReaper {
		target = ^uintptr(0) // To kill(2), -1 means every other process in the pid namespace.
	}
	if target != 0 {
		// A target that has just ended needs no signal.
		_, _ = call(unix.SYS_KILL, target, uintptr(c.request.signal), 0, 0)
	}
}

// relayTarget returns the argument of kill(2) for a signal that cordon has received, or 0 if nobody needs it.
//
// A signal for cordon's whole process group, such as Ctrl-C, has reached init too, and is pending here. If the command
// is in that group, it has had the signal already. If it leads a group of its own, that whole group gets it.
//
//go:nosplit
//go:norace
func (c *child) relayTarget(command uintptr, signal unix.Signal) uintptr {
	forGroup := c.groupGot(signal)
	if command == 0 {
		return 0
	}
	// SIGCONT discards a pending SIGTSTP. If that has happened, the group was stopped and has been continued since.
	if !forGroup && signal == unix.SIGTSTP && c.groupGot(unix.SIGCONT) {
		return 0
	}
	// In a pid namespace, cordon's group has the number 0. Without one, only a group that the command leads is its own.
	group, errno := call(unix.SYS_GETPGID, command, 0, 0, 0)
	hasOwnGroup := errno == 0 && group > 1 && (!c.isReaper || group == command)
	switch {
	case hasOwnGroup && (forGroup || signal == unix.SIGCONT):
		return -group
	case forGroup:
		return 0
	default:
		return command
	}
}

// groupGot reports whether a signal has just been sent to cordon's process group. The kernel merges two in a row into
// one pending signal, but cordon may ask about each of them, so the answer stays true for 100 ms.
//
//go:nosplit
//go:norace
func (c *child) groupGot(signal unix.Signal) bool {
	const moment = 100e6 // nanoseconds
	// Reading the monotonic clock cannot fail.
	_, _ = call(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&c.now)), 0, 0)
	now := c.now.Sec*1e9 + c.now.Nsec
	last := &c.lastForGroup[uint(signal-1)%uint(len(c.lastForGroup))]
	if c.takeSignal(1<<(uint(signal)-1)) && (c.siginfo.sender == 0 || c.isReaper) {
		*last = now
	}
	return now-*last < moment
}

// forgetSignals drops the signals that arrived before the command existed.
// Otherwise relayTarget would conclude that the command has had them too, and not relay them.
//
//go:nosplit
//go:norace
func (c *child) forgetSignals() {
	for pending := true; pending; {
		pending = c.takeSignal(^uint64(0))
	}
}

// takeSignal removes one pending signal of the set, and reports whether there was one.
//
//go:nosplit
//go:norace
func (c *child) takeSignal(set uint64) bool {
	c.signalSet = set
	_, errno := call(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&c.signalSet)),
		uintptr(unsafe.Pointer(&c.siginfo)), uintptr(unsafe.Pointer(&c.noWait)), sigsetSize)
	return errno == 0
}
