package notify

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Reply is the answer that a calling thread waits for. Unless one of its methods changes it, a trapped call goes on
// to the kernel, a refused one fails with the filter's errno, and a mediated one fails with EPERM.
type Reply struct {
	listener int
	// id identifies the notification to the kernel.
	id         uint64
	isMediated bool

	// errno, unless it is 0, is the error with which the call fails. The first one that is set stays.
	errno unix.Errno
	// value is what a skipped call returns if it does not fail.
	value                             int
	isSkipped, isAllowed, isPostponed bool
}

// IsMediated reports whether the filter leaves the call to the listener. It then fails unless it is allowed or skipped.
func (r *Reply) IsMediated() bool { return r.isMediated }

// Refusal returns the error with which the call is going to fail, or 0. At first that is the filter's verdict.
func (r *Reply) Refusal() unix.Errno { return r.errno }

// Skip keeps the call from the kernel. It fails with errno, or returns 0 if errno is 0.
func (r *Reply) Skip(errno unix.Errno) {
	if r.errno == 0 {
		r.errno = errno
		r.isSkipped = true
	}
}

// Return keeps the call from the kernel, and makes it return value.
func (r *Reply) Return(value int) {
	r.value = value
	r.isSkipped = true
}

// Allow lets a mediated call go on to the kernel, unless it is also skipped. The kernel then reads the caller's memory
// and file descriptors again, and they may have changed.
func (r *Reply) Allow() { r.isAllowed = true }

// IsHandled reports whether the call has been refused, skipped or postponed, and so will not reach the kernel.
func (r *Reply) IsHandled() bool { return r.errno != 0 || r.isSkipped || r.isPostponed }

// Postpone keeps [Listen] from answering the call. It returns a reply that may be used on any goroutine, and that must
// be sent before the listener is closed.
func (r *Reply) Postpone() *Reply {
	later := *r
	r.isPostponed = true
	return &later
}

// Waiting reports whether the thread still waits for this reply. If it does, all that was read or opened by its id
// until now was really that thread's.
func (r *Reply) Waiting() bool {
	return quickIoctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id)) == 0
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// Send ends the thread's wait. [Listen] does that for every call that was not postponed.
func (r *Reply) Send() error {
	answer := response{id: r.id}
	switch {
	case r.errno != 0:
		answer.errno = -int32(r.errno)
	case r.isSkipped:
		answer.value = int64(r.value)
	case r.isMediated && !r.isAllowed:
		answer.errno = -int32(unix.EPERM)
	default:
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	errno := quickIoctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	// ENOENT means that the thread was killed or interrupted in the meantime.
	if errno != 0 && errno != unix.ENOENT {
		return fmt.Errorf("cannot answer a system call: %w", errno)
	}
	return nil
}

// addFDRequest is the kernel's struct seccomp_notif_addfd.
type addFDRequest struct {
	id                                 uint64
	flags, source, target, targetFlags uint32
}

// AddDescriptor gives the caller a copy of the supervisor's file descriptor fd, and returns the copy's number.
func (r *Reply) AddDescriptor(fd int, closeOnExec bool) (int, error) {
	request := addFDRequest{id: r.id, source: uint32(fd)}
	if closeOnExec {
		request.targetFlags = unix.O_CLOEXEC
	}
	return r.addFD(&request)
}

// ReplaceDescriptor puts a copy of the supervisor's file descriptor fd in the place of the caller's descriptor target.
// The copy is closed on exec.
func (r *Reply) ReplaceDescriptor(target int32, fd int) error {
	_, err := r.addFD(&addFDRequest{
		id:          r.id,
		flags:       unix.SECCOMP_ADDFD_FLAG_SETFD,
		source:      uint32(fd),
		target:      uint32(target),
		targetFlags: unix.O_CLOEXEC,
	})
	return err
}

func (r *Reply) addFD(request *addFDRequest) (int, error) {
	for {
		number, errno := blockingIoctl(r.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(request))
		if errno == 0 {
			return number, nil
		}
		if errno != unix.EINTR {
			return -1, errno
		}
	}
}

// blockingIoctl makes a request that may wait for another thread.
func blockingIoctl(fd int, request uintptr, argument unsafe.Pointer) (int, unix.Errno) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	return int(result), errno
}

// quickIoctl makes a request that returns at once, and so saves telling Go's scheduler. It retries after EINTR.
func quickIoctl(fd int, request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		_, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
		if errno != unix.EINTR {
			return errno
		}
	}
}
