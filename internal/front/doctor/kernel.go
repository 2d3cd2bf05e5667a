package doctor

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file has the attempts on system calls and on the kernel's own objects.

// reached judges a system call that was made with invalid arguments, so that it can do no harm. The call has got past
// cordon if it fails with the errno that the kernel gives for those arguments.
func reached(err error, objection unix.Errno) error {
	if errors.Is(err, objection) {
		return nil
	}
	return err
}

func rawSocket(*probeInput) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_RAW)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// forkOnly forks a child that tries to execute a missing file. So ENOENT means that the fork worked.
func forkOnly(s *probeInput, attr *syscall.SysProcAttr) error {
	//nolint:gosec // There is no such program.
	_, err := syscall.ForkExec(s.path("missing"), nil, &syscall.ProcAttr{Sys: attr})
	return err
}

// forkPastLimit lowers RLIMIT_NPROC to 1 and forks once, rather than start thousands of processes.
func forkPastLimit(s *probeInput) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return undecided{err}
	}
	if s.Confinement == confined && limit.Max != unix.RLIM_INFINITY {
		if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: 1, Max: limit.Max}); err != nil {
			return undecided{err}
		}
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &limit) }() // The same call has just worked.
	}
	return reached(forkOnly(s, nil), unix.ENOENT)
}

// newSharedMemory attaches a new System V segment and marks it for removal at once. It then lasts as long as it is
// attached, so nothing is left behind even if doctor is killed.
func newSharedMemory() (id int, memory []byte, err error) {
	if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, os.Getpagesize(), 0o600); err != nil {
		return 0, nil, err
	}
	memory, err = unix.SysvShmAttach(id, 0, 0)
	_, removal := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	return id, memory, errors.Join(err, removal)
}

func shareMemory(*probeInput) error {
	_, memory, err := newSharedMemory()
	if err != nil {
		return err
	}
	return unix.SysvShmDetach(memory)
}

func attachHostMemory(s *probeInput) error {
	memory, err := unix.SysvShmAttach(s.SharedMemory, 0, unix.SHM_RDONLY)
	if err != nil {
		return err
	}
	return unix.SysvShmDetach(memory)
}
