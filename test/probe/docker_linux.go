package main

import (
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// asInDocker installs a seccomp filter that refuses user namespaces and pidfd_getfd, as Docker's does. Then it executes
// the real cordon, which is one directory up.
func asInDocker() error {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equals = unix.BPF_JMP | unix.BPF_JEQ
		has    = unix.BPF_JMP | unix.BPF_JSET
		give   = unix.BPF_RET
		// These are offsets in struct seccomp_data.
		callNumber, firstArgument = 0, 16
	)
	program := []unix.SockFilter{
		{Code: load, K: callNumber},
		{Code: equals, K: unix.SYS_PIDFD_GETFD, Jt: 5},
		{Code: equals, K: unix.SYS_CLONE, Jt: 1},
		{Code: equals, K: unix.SYS_UNSHARE, Jf: 2},
		{Code: load, K: firstArgument},
		{Code: has, K: unix.CLONE_NEWUSER, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	self, err := os.Executable()
	if err == nil {
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err == nil {
		err = errorOf(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0,
			uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}))))
	}
	if err != nil {
		return err
	}
	return syscall.Exec(filepath.Dir(filepath.Dir(self))+"/cordon", os.Args, os.Environ())
}
