package spawn

import (
	"fmt"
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
type Inbox struct{ read, write int }

// OpenInbox returns the process's one inbox.
var OpenInbox = sync.OnceValues(func() (*Inbox, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, fmt.Errorf("cannot make a pipe for signals: %w", err)
	}
	signalPipe = uintptr(ends[1])
	return &Inbox{ends[0], ends[1]}, nil
})

// Catch takes a signal over from Go's runtime, for good.
func (*Inbox) Catch(signal unix.Signal) error {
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

// Take empties the inbox.
func (in *Inbox) Take() (signals []unix.Signal) {
	var numbers [64]byte
	for {
		n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(in.read), uintptr(unsafe.Pointer(&numbers)), unsafe.Sizeof(numbers))
		if errno != 0 { // it is empty
			return signals
		}
		for _, number := range numbers[:n] {
			if number != 0 {
				signals = append(signals, unix.Signal(number))
			}
		}
	}
}
