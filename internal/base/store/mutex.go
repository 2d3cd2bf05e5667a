package store

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// ErrLockHeld is the error for a holder of the mutex that neither finishes nor can be continued.
// It may be in a frozen cgroup, held by a debugger, or stopped in another pid namespace.
var ErrLockHeld = errors.New("it has not released its lock")

const (
	// mutexByte is the byte of a [LockFile] on which a write lock serves as the mutex.
	mutexByte = 0
	// A waiter that has continued a stopped holder has a read lock on this byte plus the holder's pid.
	// That is how the holder learns that it is about to be stopped again.
	continuedBase = 1 << 56

	// holderTimeout is how long a waiter waits for one holder. It starts again with each, so a long queue is no failure.
	holderTimeout = 10 * time.Second
	// stopCheckInterval is how often a waiter checks whether the holder is stopped.
	stopCheckInterval = 50 * time.Millisecond
	// stopTimeout bounds how long both sides wait for a continued holder to be stopped again.
	stopTimeout = time.Second

	// A process that waits for a lock polls for it, and doubles the pause each time, within these bounds.
	shortestPause = 50 * time.Microsecond
	longestPause  = 10 * time.Millisecond
)

// Lock takes the mutex of a file that serves no other purpose, and creates the file if its directory exists.
func Lock(path string) (unlock func(), err error) {
	file, err := OpenLockFile(path)
	if err != nil {
		return nil, err
	}
	if err := file.Lock(); err != nil {
		_ = unix.Close(file.FD)
		return nil, err
	}
	return file.Close, nil
}

// Lock waits for the file's mutex, which is for work that takes a moment.
//
// Ctrl-Z or SIGSTOP can stop the holder in the middle of that work, and the mutex cannot be taken away safely.
// So a waiter sends SIGCONT to a stopped holder, lets it run until it has unlocked, and then stops it again.
func (f LockFile) Lock() error {
	for {
		err := f.set(unix.F_WRLCK, mutexByte)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			return os.NewSyscallError("lock", err)
		}
		holder, isHeld, _ := f.query(mutexByte, 1) // After an error the lock is simply tried again.
		if !isHeld {
			continue
		}
		if err := f.waitForHolder(holder.PID); err != nil {
			return err
		}
	}
}

// Unlock releases the mutex. If a waiter has continued this process only for that, it waits here to be stopped again.
func (f LockFile) Unlock() error {
	err := f.set(unix.F_UNLCK, mutexByte)
	waitUntil(func() bool {
		_, wasContinued, _ := f.query(continuedBase+int64(os.Getpid()), 1) // After an error there is nothing to wait for.
		return !wasContinued
	})
	return os.NewSyscallError("unlock", err)
}

// waitForHolder returns once the process pid no longer holds the mutex.
func (f LockFile) waitForHolder(pid int) error {
	var continued *os.Process
	defer func() {
		if continued != nil {
			f.stopAgain(continued)
		}
	}()
	began := time.Now()
	lastCheck := began
	for pause := shortestPause; f.isLockedBy(pid); pause = min(2*pause, longestPause) {
		if time.Since(began) > holderTimeout {
			return fmt.Errorf("waited %v for process %d: %w", holderTimeout, pid, ErrLockHeld)
		}
		if continued == nil && time.Since(lastCheck) > stopCheckInterval {
			continued = f.continueIfStopped(pid)
			lastCheck = time.Now()
		}
		time.Sleep(pause)
	}
	return nil
}

func (f LockFile) isLockedBy(pid int) bool {
	holder, isHeld, _ := f.query(mutexByte, 1) // After an error the caller tries the lock again.
	return isHeld && holder.PID == pid
}

// continueIfStopped returns the holder if it has sent SIGCONT to it, and otherwise nil.
func (f LockFile) continueIfStopped(pid int) *os.Process {
	if pid <= 0 {
		return nil // The holder is out of reach: see [Holder].
	}
	if process, _ := proc.Find(pid); !process.IsStopped {
		return nil
	}
	holder, err := os.FindProcess(pid)
	if err != nil {
		return nil
	}
	continuedByte := continuedBase + int64(pid)
	err = f.set(unix.F_RDLCK, continuedByte)
	// While the mutex is still held under this pid, the pid has not been reused by another process.
	if err == nil && f.isLockedBy(pid) {
		continueChildren(pid)
		if holder.Signal(unix.SIGCONT) == nil {
			return holder
		}
	}
	_ = f.set(unix.F_UNLCK, continuedByte)
	_ = holder.Release()
	return nil
}

// continueChildren is for a holder whose whole process group was stopped, since it may be waiting for the sandbox's
// pid 1. That child need not be stopped again, because it does only what its parent asks.
func continueChildren(parent int) {
	processes, _ := proc.Table() // If this fails, the wait ends with ErrLockHeld.
	for _, process := range processes {
		if process.Parent == parent && process.IsStopped {
			_ = unix.Kill(process.PID, unix.SIGCONT)
		}
	}
}

// stopAgain undoes [LockFile.continueIfStopped].
func (f LockFile) stopAgain(holder *os.Process) {
	_ = holder.Signal(unix.SIGSTOP) // It may have exited.
	// Its threads run on until one of them has taken the signal, so it must stay in Unlock until then.
	waitUntil(func() bool {
		process, isAlive := proc.Find(holder.Pid)
		return !isAlive || process.IsStopped
	})
	_ = f.set(unix.F_UNLCK, continuedBase+int64(holder.Pid))
	_ = holder.Release()
}

// waitUntil polls isDone for at most stopTimeout.
func waitUntil(isDone func() bool) {
	deadline := time.Now().Add(stopTimeout)
	for !isDone() && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}
