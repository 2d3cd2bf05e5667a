package doctor

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Attempts on the kernel's own objects and calls.

// reached is for a call with arguments that can do nothing. It got through if the kernel objects to those.
func reached(err error, objection unix.Errno) error {
	if errors.Is(err, objection) {
		return nil
	}
	return err
}

func rawSocket(*scene) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_RAW)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// forkOnly fails with ENOENT once there has been a child.
func forkOnly(s *scene, attr *syscall.SysProcAttr) error {
	_, err := syscall.ForkExec(s.path("missing"), nil, &syscall.ProcAttr{Sys: attr}) //nolint:gosec // there is no such program
	return err
}

// forkPastLimit brings the limit down to the processes that there are, rather than make thousands.
func forkPastLimit(s *scene) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return undecided{err}
	}
	if s.Confinement == confined && limit.Max != unix.RLIM_INFINITY {
		if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: 1, Max: limit.Max}); err != nil {
			return undecided{err}
		}
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &limit) }() // the same call has just worked
	}
	return reached(forkOnly(s, nil), unix.ENOENT)
}

// newSharedMemory returns a segment that goes when it is detached.
func newSharedMemory() (id int, memory []byte, err error) {
	if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, os.Getpagesize(), 0o600); err != nil {
		return 0, nil, err
	}
	memory, err = unix.SysvShmAttach(id, 0, 0)
	_, removal := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	return id, memory, errors.Join(err, removal)
}

func shareMemory(*scene) error {
	_, memory, err := newSharedMemory()
	if err != nil {
		return err
	}
	return unix.SysvShmDetach(memory)
}

func attachHostMemory(s *scene) error {
	memory, err := unix.SysvShmAttach(s.SharedMemory, 0, unix.SHM_RDONLY)
	if err != nil {
		return err
	}
	return unix.SysvShmDetach(memory)
}
