package session

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// Each byte of a session's file is a lock, far beyond its content too. The first is [locks.door].
const (
	// inUse is held by every run.
	inUse = 2
	// A run offers a namespace by holding one of these plus its descriptor.
	offersMount, offersNet = 1 << 32, 2 << 32
	// A run that relies on a stand-in holds this plus a hash of its path.
	reliesOn = 1 << 48
)

// locks are POSIX locks, which tell who holds them. They are all dropped when the
// process closes any descriptor of the file, so it must open that only once.
type locks struct{ fd int }

// door is held by one run at a time, while it joins or leaves.
func (l locks) door() proc.Lock { return proc.Lock{FD: l.fd} }

// enter opens the file of the session in dir, and takes the door.
// If the door's holder is stuck, it returns the open file without the door, and the reason as stuck.
func enter(dir string, create bool) (l locks, stuck, err error) {
	path, flags := dir+"/"+aboutFile, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_CREAT
	for {
		fd, err := unix.Open(path, flags, 0o600)
		if errors.Is(err, unix.ENOENT) && create {
			if err = os.MkdirAll(dir, 0o700); err == nil {
				continue
			}
			return locks{}, nil, err
		}
		if err != nil {
			return locks{}, nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		l := locks{fd}
		stuck := l.door().Take()
		if stuck != nil && !errors.Is(stuck, proc.ErrLockHeld) {
			l.close()
			return locks{}, nil, stuck
		}
		// The session may have been removed during the wait.
		var open, named unix.Stat_t
		if err := unix.Fstat(fd, &open); err != nil {
			l.close()
			return locks{}, nil, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		if unix.Lstat(path, &named) == nil && open.Ino == named.Ino {
			return l, stuck, nil
		}
		l.close()
	}
}

// hold takes a lock that other runs can hold too.
func (l locks) hold(at int64) error {
	for {
		err := unix.FcntlFlock(uintptr(l.fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1})
		if !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("lock", err)
		}
	}
}

// holder finds another process's lock in a range. If that cannot be told, it reports one of nobody's.
func (l locks) holder(start, length int64) (lock unix.Flock_t, found bool) { //nolint:unparam,nolintlint // only Linux needs the lock
	lock = unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: length}
	err := unix.FcntlFlock(uintptr(l.fd), unix.F_GETLK, &lock)
	return lock, err != nil || lock.Type != unix.F_UNLCK
}

func (l locks) heldByOther(at int64) bool {
	_, found := l.holder(at, 1)
	return found
}

// close drops every lock. The door comes last, so that the next run finds none of this one's offers.
func (l locks) close() {
	// A length of 0 reaches to the end. Closing the file releases whatever these calls fail to.
	_ = unix.FcntlFlock(uintptr(l.fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: inUse})
	_ = l.door().Release()
	_ = unix.Close(l.fd)
}
