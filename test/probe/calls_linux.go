package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func errorOf(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

// rawCall makes the call NUMBER with numbers for arguments.
func rawCall(args []string) error {
	var words [7]uintptr
	for i, arg := range args {
		words[i] = uintptr(number(arg))
	}
	return errorOf(unix.Syscall6(words[0], words[1], words[2], words[3], words[4], words[5], words[6]))
}

// ioctl makes REQUEST on stdin, with a pointer to one character.
func ioctl(args []string) error {
	character := [64]byte{'#'}
	return errorOf(unix.Syscall(unix.SYS_IOCTL, 0, uintptr(number(args[0])), uintptr(unsafe.Pointer(&character))))
}

func ioUring([]string) error {
	var parameters [120]byte
	return errorOf(unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0))
}

func makeMap([]string) error {
	attr := [4]uint32{unix.BPF_MAP_TYPE_ARRAY, 4, 4, 1}
	return errorOf(unix.Syscall(unix.SYS_BPF, unix.BPF_MAP_CREATE, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr)))
}

func countOwnTime([]string) error {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Bits: unix.PerfBitExcludeKernel}
	_, err := unix.PerfEventOpen(&attr, 0, -1, -1, 0)
	return err
}

// holdingListener becomes a command under a filter that has a listener already, as on WSL2.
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
	if _, err := unix.FcntlInt(fd, unix.F_SETFD, 0); err != nil {
		return err
	}
	return become(args)
}
