package spawn

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Package os/signal takes two switches of thread for each signal that it is asked
// for, which for a supervisor is more than a tenth of the start-up. The handler in
// signals_linux_*.s only writes the signal's number to a pipe.

// signalPipe is where it writes. The pipe is never closed.
var signalPipe uintptr //nolint:unused // the assembly reads it

// signalHandler returns the addresses of the handler, and of the code that it returns to.
func signalHandler() (handler, restorer uint64)

// An Inbox holds the signals that this process has caught.
type Inbox struct {
	read, write int
	// blocked are the signals that the caller had blocked, but for the caught ones.
	blocked unix.Sigset_t
}

// OpenInbox returns the process's one inbox.
var OpenInbox = sync.OnceValues(func() (*Inbox, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("cannot make a pipe for signals: %w", err)
	}
	signalPipe = uintptr(ends[1])
	in := &Inbox{read: ends[0], write: ends[1]}
	return in, unix.PthreadSigmask(unix.SIG_BLOCK, nil, &in.blocked)
})

// Catch takes a signal over from Go's runtime, for good.
func (in *Inbox) Catch(signal unix.Signal) error {
	in.blocked.Val[0] &^= 1 << (signal - 1)
	const withInfo, hasRestorer, onStack, restart = 0x4, 0x4000000, 0x8000000, 0x10000000
	handler, restorer := signalHandler()
	action := [4]uint64{handler, withInfo | hasRestorer | onStack | restart, restorer, ^uint64(0)} // the last is the signals to block
	if errno := sigaction(signal, &action, nil); errno != 0 {
		return fmt.Errorf("cannot catch signal %d: %w", signal, errno)
	}
	return nil
}

// Wake ends a [Tree.Await], now or when it next begins.
func (in *Inbox) Wake() {
	_, _ = unix.Write(in.write, []byte{0}) // a full pipe wakes it too
}

// await reports whether fd can be read. It waits for that, for a signal, or for the timeout unless that is nil.
func (in *Inbox) await(fd int, timeout *unix.Timespec) (bool, error) {
	ready := [...]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(in.read), Events: unix.POLLIN}}
	_, _, errno := unix.Syscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&ready)), uintptr(len(ready)),
		uintptr(unsafe.Pointer(timeout)), uintptr(unsafe.Pointer(&in.blocked)), sigsetSize, 0)
	if errno != 0 && errno != unix.EINTR {
		return false, fmt.Errorf("cannot wait for pid 1: %w", errno)
	}
	return ready[0].Revents != 0, nil
}

// Take empties the inbox. Each signal counts once, at its last place, and a flood cannot keep it from returning.
func (in *Inbox) Take() (signals []unix.Signal) {
	const pipeSize = 64 << 10
	var numbers [1 << 10]byte
	for range pipeSize / len(numbers) {
		n, err := unix.Read(in.read, numbers[:])
		if err != nil { // it is empty
			break
		}
		for _, number := range numbers[:n] {
			if signal := unix.Signal(number); signal != 0 {
				signals = append(slices.DeleteFunc(signals, func(earlier unix.Signal) bool { return earlier == signal }), signal)
			}
		}
	}
	return signals
}
