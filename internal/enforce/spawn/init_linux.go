package spawn

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// pid 1 reaps, relays signals and reports the command's status. When it exits
// the kernel kills the rest of the namespace, so exiting is its answer to any
// error. The rules at the top of child_linux.go apply here too.

// stoppedStatus is the low byte of the wait status of a process that has been stopped.
const stoppedStatus = 0x7f

// siginfo is siginfo_t on 64-bit Linux, and as long as a signalfd record.
type siginfo struct {
	_      [16]byte
	sender int32 // 0 for the kernel and for any process outside the namespace
	_      [108]byte
}

//go:nosplit
//go:norace
func (c *child) becomeInit() {
	// If the supervisor is already gone, the report fails.
	if !c.isReaper {
		c.must(call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0))
	}
	c.send(reportInit, 0)
	c.signalSet = 1 << (unix.SIGCHLD - 1)
	c.signals = c.must(call(unix.SYS_SIGNALFD4, ^uintptr(0), uintptr(unsafe.Pointer(&c.signalSet)), sigsetSize, unix.SFD_CLOEXEC|unix.SFD_NONBLOCK))
}

//go:nosplit
//go:norace
func (c *child) serve(command uintptr) {
	signals := c.signals
	c.mustKill = c.isReaper
	closeAllBut(min(signals, c.channel), max(signals, c.channel))
	c.polls[0] = unix.PollFd{Fd: int32(signals), Events: unix.POLLIN}
	c.polls[1] = unix.PollFd{Fd: int32(c.channel), Events: unix.POLLIN}
	for {
		if _, errno := call(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&c.polls)), 2, 0, 0); errno != 0 && errno != unix.EINTR {
			c.quit()
		}
		// The record does not matter: reap asks the kernel for every change.
		_, _ = call(unix.SYS_READ, signals, uintptr(unsafe.Pointer(&c.siginfo)), unsafe.Sizeof(c.siginfo), 0)
		command = c.reap(command)
		if c.polls[1].Revents != 0 {
			c.obey(command)
		}
	}
}

// closeAllBut lets go of the caller's descriptors, so that pid 1 keeps no pipe open.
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
		pid, errno := call(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(status)), unix.WNOHANG|unix.WUNTRACED|unix.WALL, 0)
		switch {
		case errno != 0:
			// Say so at once: exiting closes the channel only after tearing down the rest.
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

//go:nosplit
//go:norace
func (c *child) obey(command uintptr) {
	c.receive()
	target := uintptr(0)
	if c.request.kind == requestRelay {
		target = c.relayTarget(command, c.request.signal)
	} else if !c.isReaper {
		target = ^target
	}
	if target != 0 {
		// A target that has just ended needs no signal.
		_, _ = call(unix.SYS_KILL, target, uintptr(c.request.signal), 0, 0)
	}
}

// relayTarget says who must get a signal that cordon got, or 0 for nobody.
//
// A signal for cordon's whole process group, such as Ctrl-C, reached pid 1 as
// well and is pending here. If the command is in that group it has had the
// signal; if it has a group of its own, that stands in for cordon's.
//
//go:nosplit
//go:norace
func (c *child) relayTarget(command uintptr, signal unix.Signal) uintptr {
	forGroup := c.groupGot(signal)
	// SIGCONT discards a pending stop. So the group was stopped, and has been continued since.
	if command == 0 || !forGroup && signal == unix.SIGTSTP && c.groupGot(unix.SIGCONT) {
		return 0
	}
	group, errno := call(unix.SYS_GETPGID, command, 0, 0, 0)
	// In a pid namespace the host's groups have no number. Without one, the command can join any.
	switch {
	case errno == 0 && group > 1 && (!c.isReaper || group == command) && (forGroup || signal == unix.SIGCONT):
		return -group
	case forGroup:
		return 0
	default:
		return command
	}
}

// groupGot reports whether cordon's process group has just had a signal. Two in a row
// are pending here as one, while cordon may ask about each, so the answer holds for a moment.
//
//go:nosplit
//go:norace
func (c *child) groupGot(signal unix.Signal) bool {
	const moment = 100e6 // nanoseconds
	// This clock is always there.
	_, _ = call(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&c.now)), 0, 0)
	now, last := c.now.Sec*1e9+c.now.Nsec, &c.lastForGroup[uint(signal-1)%uint(len(c.lastForGroup))]
	if c.takeSignal(1<<(uint(signal)-1)) && (c.siginfo.sender == 0 || c.isReaper) {
		*last = now
	}
	return now-*last < moment
}

// forgetSignals drops what arrived before the command existed, so that it is relayed.
//
//go:nosplit
//go:norace
func (c *child) forgetSignals() {
	for pending := true; pending; {
		pending = c.takeSignal(^uint64(0))
	}
}

//go:nosplit
//go:norace
func (c *child) takeSignal(set uint64) bool {
	c.signalSet = set
	_, errno := call(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&c.signalSet)),
		uintptr(unsafe.Pointer(&c.siginfo)), uintptr(unsafe.Pointer(&c.noWait)), sigsetSize)
	return errno == 0
}
