package main

import (
	"fmt"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// filterLikeDocker installs a seccomp filter with those refusals of Docker's default that matter to cordon. The tests
// inherit it. It protects nothing, so it does not check the architecture. Like Docker, it leaves no_new_privs unset.
func filterLikeDocker() error {
	const offsetNumber, offsetFirstArgument = 0, 16
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	raw, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: offsetNumber, Size: 4},
		bpf.JumpIf{Val: unix.SYS_PIDFD_GETFD, SkipFalse: 1},
		fail(unix.EPERM),
		bpf.JumpIf{Val: unix.SYS_CLONE3, SkipFalse: 1},
		fail(unix.ENOSYS),
		bpf.JumpIf{Val: unix.SYS_CLONE, SkipTrue: 1},
		bpf.JumpIf{Val: unix.SYS_UNSHARE, SkipFalse: 3},
		bpf.LoadAbsolute{Off: offsetFirstArgument, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.CLONE_NEWUSER, SkipFalse: 1},
		fail(unix.EPERM),
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	})
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	const allThreads = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, allThreads,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("install the filter: %w", errno)
	}
	return nil
}
