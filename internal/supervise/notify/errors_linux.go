package notify

import (
	"errors"

	"golang.org/x/sys/unix"
)

// These errors say why cordon cannot tell which file a call is for, although the kernel may well find it.
// Their texts appear in notes.
var (
	// ErrPathTooLong is for a file whose path is longer than the kernel will show in /proc.
	ErrPathTooLong = errors.New("its path is longer than 4095 bytes")
	// errDeepInPrivate is for such a file in a private directory, where its name does not matter.
	errDeepInPrivate = errors.New("it lies deep in a private folder")
	// errNotDumpable is for a caller whose memory or file descriptors the supervisor may not read.
	errNotDumpable = errors.New("the process is closed to inspection")
	// errTooManySteps is for a call whose paths need more than [maxSteps] lookups.
	errTooManySteps = errors.New("its symlinks lead through more than 2000 names")
)

// KernelErrno returns the errno with which following a path has failed here, if the kernel is bound to fail the call
// in the same way. It reports false if the call might work.
func KernelErrno(err error) (unix.Errno, bool) {
	errno, _ := errors.AsType[unix.Errno](err)
	switch errno {
	case unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ELOOP, unix.ENAMETOOLONG, unix.EBADF:
		return errno, true
	default:
		return 0, false
	}
}

// nearestErrno replaces one of this package's own errors by the errno that comes closest to it.
func nearestErrno(err error) error {
	switch {
	case errors.Is(err, ErrPathTooLong), errors.Is(err, errDeepInPrivate):
		return unix.ENAMETOOLONG
	case errors.Is(err, errNotDumpable):
		return unix.EACCES
	case errors.Is(err, errTooManySteps):
		return unix.ELOOP
	default:
		return err
	}
}
