package spawn

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Raise gives this process the default action of signal, past Go's handlers.
// For a stop signal it returns when the process is continued.
func Raise(signal unix.Signal) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// A signal that dumps core must not write cordon's memory to the workspace.
	// A cordon that only stops must stay dumpable, as other runs of its session open its descriptors through /proc.
	if signal < unix.SIGSTOP || signal > unix.SIGTTOU {
		if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
			return err
		}
	}
	var standard, saved [4]uint64 // struct sigaction; all zeros is SIG_DFL
	// SIGKILL and SIGSTOP refuse the change, and need none.
	if sigaction(signal, &standard, &saved) == 0 {
		defer sigaction(signal, &saved, nil) // This cannot fail, as the same call has just worked.
	}
	var only unix.Sigset_t
	only.Val[0] = 1 << (signal - 1)
	if err := unix.PthreadSigmask(unix.SIG_UNBLOCK, &only, nil); err != nil {
		return err
	}
	return unix.Tgkill(unix.Getpid(), unix.Gettid(), signal)
}

func sigaction(signal unix.Signal, action, old *[4]uint64) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), sigsetSize, 0, 0)
	return errno
}

// ContinueAfter has the kernel send this process SIGCONT after delay and at
// short intervals from then on, so that it cannot stay stopped past a deadline.
func ContinueAfter(delay time.Duration) error {
	event := struct { // struct sigevent; a notify field of zero is SIGEV_SIGNAL
		_      uint64
		signal int32
		_      [52]byte
	}{signal: int32(unix.SIGCONT)}
	var timer int32
	if _, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer))); errno != 0 {
		return errno
	}
	when := unix.ItimerSpec{
		Value:    unix.NsecToTimespec(int64(delay)),
		Interval: unix.NsecToTimespec(int64(100 * time.Millisecond)),
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
