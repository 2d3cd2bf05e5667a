package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Lock is a POSIX write lock on the first byte of an open file, for work that takes a moment.
//
// Ctrl-Z or SIGSTOP can stop its holder in the middle of that work, and the lock cannot be taken away safely.
// So a process that waits continues the holder until it has released the lock, and then stops it again.
//
// The kernel drops the lock when the process closes any descriptor of the file, so it must open that only once.
type Lock struct{ FD int }

// ErrLockHeld is the error for a holder that neither finishes nor can be continued.
// It may be frozen, held by a debugger, or stopped in another pid namespace.
var ErrLockHeld = errors.New("it has not released its lock")

const (
	// lockPatience is the time that one holder gets. It starts again with each, so a long queue is no failure.
	lockPatience = 10 * time.Second
	// stopCheckInterval is how often a waiter asks whether the holder is stopped.
	stopCheckInterval = 50 * time.Millisecond
	// stopPatience bounds both sides' wait for a continued holder to be stopped again.
	stopPatience = time.Second
	// A waiter that has continued a holder has a read lock on this byte plus the holder's pid.
	continuedBase = 1 << 56
)

// LockFile takes the [Lock] of a file that serves nothing else, and makes the file if need be.
func LockFile(path string) (unlock func(), err error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	lock := Lock{FD: fd}
	if err := lock.Take(); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return func() {
		_ = lock.Release() // Closing the file releases the lock too.
		_ = unix.Close(fd)
	}, nil
}

// Take waits for the lock.
func (l Lock) Take() error {
	for {
		err := l.set(unix.F_WRLCK, 0)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			return os.NewSyscallError("lock", err)
		}
		if pid, isHeld := l.holder(0); isHeld {
			if err := l.outwait(pid); err != nil {
				return err
			}
		}
	}
}

// Release gives the lock up. If this process was continued only for that, it waits here to be stopped again.
func (l Lock) Release() error {
	err := l.set(unix.F_UNLCK, 0)
	for deadline := time.Now().Add(stopPatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, wasContinued := l.holder(continuedBase + int64(os.Getpid())); !wasContinued {
			break
		}
	}
	return os.NewSyscallError("unlock", err)
}

// outwait returns once the process pid no longer holds the lock.
func (l Lock) outwait(pid int) error {
	const longestPause = 10 * time.Millisecond
	var continued *os.Process
	defer func() {
		if continued != nil {
			l.stopAgain(continued)
		}
	}()
	began := time.Now()
	checked := began
	for pause := 50 * time.Microsecond; l.isHeldBy(pid); pause = min(2*pause, longestPause) {
		if time.Since(began) > lockPatience {
			return fmt.Errorf("waited %v for process %d: %w", lockPatience, pid, ErrLockHeld)
		}
		if continued == nil && time.Since(checked) > stopCheckInterval {
			continued = l.continueIfStopped(pid)
			checked = time.Now()
		}
		time.Sleep(pause)
	}
	return nil
}

// continueIfStopped returns the holder if it has continued it, and otherwise nil.
func (l Lock) continueIfStopped(pid int) *os.Process {
	// The kernel reports a holder in another pid namespace or on another machine as 0 or less.
	if pid <= 0 {
		return nil
	}
	if found, _ := Find(pid); !found.IsStopped {
		return nil
	}
	holder, err := os.FindProcess(pid)
	if err != nil {
		return nil
	}
	mark := continuedBase + int64(pid)
	err = l.set(unix.F_RDLCK, mark)
	// While the lock is still held under this pid, the pid has not passed to another process.
	if err == nil && l.isHeldBy(pid) {
		continueChildren(pid)
		if holder.Signal(unix.SIGCONT) == nil {
			return holder
		}
	}
	_ = l.set(unix.F_UNLCK, mark)
	_ = holder.Release()
	return nil
}

// continueChildren is for a holder whose whole process group was stopped, since it may be waiting for its pid 1.
// That child needs no stopping afterwards, as it does only what its parent asks.
func continueChildren(parent int) {
	all, _ := Table() // If this fails, the wait ends with ErrLockHeld.
	for _, p := range all {
		if p.Parent == parent && p.IsStopped {
			_ = unix.Kill(p.PID, unix.SIGCONT)
		}
	}
}

func (l Lock) stopAgain(holder *os.Process) {
	_ = holder.Signal(unix.SIGSTOP) // It may have ended.
	// Its other threads run on until one of them has taken the signal.
	for deadline := time.Now().Add(stopPatience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if found, isAlive := Find(holder.Pid); !isAlive || found.IsStopped {
			break
		}
	}
	_ = l.set(unix.F_UNLCK, continuedBase+int64(holder.Pid))
	_ = holder.Release()
}

func (l Lock) set(kind int16, at int64) error {
	for {
		err := unix.FcntlFlock(uintptr(l.FD), unix.F_SETLK, &unix.Flock_t{Type: kind, Start: at, Len: 1})
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// holder finds another process that has a lock on a byte.
func (l Lock) holder(at int64) (pid int, isHeld bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	err := unix.FcntlFlock(uintptr(l.FD), unix.F_GETLK, &lock)
	return int(lock.Pid), err == nil && lock.Type != unix.F_UNLCK
}

func (l Lock) isHeldBy(pid int) bool {
	holder, isHeld := l.holder(0)
	return isHeld && holder == pid
}
