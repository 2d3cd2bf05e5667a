package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// errorOf turns the results of unix.Syscall into an error.
func errorOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// rawCall makes the system call NUMBER, with up to six numbers as its ARGUMENTS.
func rawCall(args []string) error {
	var words [7]uintptr
	for i, arg := range args {
		words[i] = uintptr(number(arg))
	}
	return errorOf(unix.Syscall6(words[0], words[1], words[2], words[3], words[4], words[5], words[6]))
}

// ioctl makes the ioctl REQUEST on stdin. Its argument points to a character, as TIOCSTI expects.
func ioctl(args []string) error {
	character := [64]byte{'#'}
	return errorOf(unix.Syscall(unix.SYS_IOCTL, 0, uintptr(number(args[0])), uintptr(unsafe.Pointer(&character))))
}

// ioUring sets up an io_uring.
func ioUring([]string) error {
	var parameters [120]byte
	return errorOf(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0))
}

func makeBPFMap([]string) error {
	attr := [4]uint32{unix.BPF_MAP_TYPE_ARRAY, 4, 4, 1}
	return errorOf(unix.Syscall(unix.SYS_BPF, unix.BPF_MAP_CREATE, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr)))
}

func openPerfEvent([]string) error {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Bits: unix.PerfBitExcludeKernel,
	}
	_, err := unix.PerfEventOpen(&attr, 0, -1, -1, 0)
	return err
}

// holdingListener executes COMMAND under a seccomp filter that already has a listener, as every process is on WSL2. The
// kernel then refuses a second listener.
func holdingListener(args []string) error {
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: 1, Filter: &allow})))
	if errno != 0 {
		return errno
	}
	// The listener must stay open across execve, so this clears FD_CLOEXEC.
	if _, err := unix.FcntlInt(fd, unix.F_SETFD, 0); err != nil {
		return err
	}
	return execute(args)
}
