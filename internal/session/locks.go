package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Each byte of a session's file is a lock, far beyond its content too.
const (
	// door is held by one run at a time, while it joins or leaves.
	door = 0
	// inUse is held by every run.
	inUse = 2
	// A run offers a namespace by holding one of these plus its descriptor.
	offersMount, offersNet = 1 << 32, 2 << 32
	// A run that relies on a stand-in holds this plus a hash of its path.
	reliesOn = 1 << 48
)

// patience is how long a run waits at the door. Only a stopped cordon stays there for long.
const patience = 10 * time.Second

// locks are POSIX locks, which tell who holds them. They are all dropped when the
// process closes any descriptor of the file, so it must open that only once.
type locks struct{ fd int }

// enter opens the file of the session in dir, and takes the door.
func enter(dir string, create bool) (locks, error) {
	path, flags := dir+"/"+aboutFile, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_CREAT
	for {
		fd, err := unix.Open(path, flags, 0o600)
		if errors.Is(err, unix.ENOENT) && create {
			if err = os.MkdirAll(dir, 0o700); err == nil {
				continue
			}
			return locks{}, err
		}
		if err != nil {
			return locks{}, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		l := locks{fd}
		if err := l.take(door); err != nil {
			l.close()
			return locks{}, err
		}
		// The session may have been removed during the wait.
		var open, named unix.Stat_t
		if err := unix.Fstat(fd, &open); err != nil {
			l.close()
			return locks{}, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		if unix.Lstat(path, &named) == nil && open.Ino == named.Ino {
			return l, nil
		}
		l.close()
	}
}

func (l locks) set(command int, kind int16, at int64) error {
	for {
		err := unix.FcntlFlock(uintptr(l.fd), command, &unix.Flock_t{Type: kind, Start: at, Len: 1})
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("lock", err)
		}
	}
}

// take gets a lock for this process alone. After an error it must call close.
func (l locks) take(at int64) error {
	if err := l.set(unix.F_SETLK, unix.F_WRLCK, at); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
		return err
	}
	taken := make(chan error, 1)
	go func() { taken <- l.set(unix.F_SETLKW, unix.F_WRLCK, at) }()
	select {
	case err := <-taken:
		return err
	case <-time.After(patience):
		holder, _ := l.holder(at, 1)
		return fmt.Errorf("process %d has kept it locked for %v", holder.Pid, patience)
	}
}

func (l locks) hold(at int64) error    { return l.set(unix.F_SETLK, unix.F_RDLCK, at) }
func (l locks) release(at int64) error { return l.set(unix.F_SETLK, unix.F_UNLCK, at) }

// holder finds another process's lock in a range. If that cannot be told, it reports one of nobody's.
func (l locks) holder(start, length int64) (lock unix.Flock_t, found bool) {
	lock = unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: length}
	err := unix.FcntlFlock(uintptr(l.fd), unix.F_GETLK, &lock)
	return lock, err != nil || lock.Type != unix.F_UNLCK
}

func (l locks) heldByOther(at int64) bool {
	_, found := l.holder(at, 1)
	return found
}

func (l locks) close() { _ = unix.Close(l.fd) }
