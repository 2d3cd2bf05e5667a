package store

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A FlockMode is one of the two modes of flock(2). Such a lock covers a whole file or directory, and lasts until its
// file descriptor is closed. It does not tell who holds it, and does not interact with the locks of a [LockFile].
type FlockMode int

// The modes of flock.
const (
	Shared    FlockMode = unix.LOCK_SH
	Exclusive FlockMode = unix.LOCK_EX
)

// TryFlock takes the lock without waiting, or changes its mode. A change that fails may lose the old lock.
func TryFlock(fd int, mode FlockMode) error {
	return os.NewSyscallError("flock", unix.Flock(fd, int(mode)|unix.LOCK_NB))
}

// WaitFlock waits for the lock for at most timeout.
func WaitFlock(fd int, mode FlockMode, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := TryFlock(fd, mode)
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return err
		}
		if time.Now().After(deadline) {
			return errors.New("another cordon has kept it locked for " + timeout.String())
		}
		time.Sleep(pause)
	}
}
