package session

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/store"
)

// These are the bytes of the session file on which runs take shared locks. Byte 0 is the session's mutex, which one
// run at a time holds while it joins or leaves. Runs of different releases share a session, so none may change.
const (
	// Every run holds inUseByte from Open to Close.
	inUseByte = 2

	// A run offers a namespace to later runs by locking one of these bytes plus the number of its file descriptor.
	// The lock's holder and offset then give the path /proc/PID/fd/N.
	mountOffers = 1 << 32
	netOffers   = 2 << 32
	// offerRange is the length of each of those two ranges.
	offerRange = 1 << 32

	// A run that needs a mount point locks this byte plus a 32-bit hash of the mount point's path.
	mountPointLocks = 1 << 48
)

// isOffered reports whether another run offers a namespace in mountOffers or netOffers.
func isOffered(file store.LockFile, offers int64) bool {
	_, found := file.FindHolder(offers, offerRange)
	return found
}

// lockOrCreate is like [lockSession], but creates the session's directory if that does not exist.
func lockOrCreate(dir string) (file store.LockFile, mutexErr, err error) {
	for {
		file, mutexErr, err = lockSession(dir)
		if !errors.Is(err, fs.ErrNotExist) {
			return file, mutexErr, err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return store.LockFile{}, nil, err
		}
	}
}

// lockSession opens the session file in dir, and takes its mutex. If another process holds the mutex and does not
// release it, lockSession returns the open file without the mutex, and the reason as mutexErr.
func lockSession(dir string) (file store.LockFile, mutexErr, err error) {
	path := sessionFile(dir)
	for {
		file, err = store.OpenLockFile(path)
		if err != nil {
			return store.LockFile{}, nil, err
		}
		mutexErr = file.Lock()
		if mutexErr != nil && !errors.Is(mutexErr, store.ErrLockHeld) {
			file.Close()
			return store.LockFile{}, nil, mutexErr
		}
		var opened, named unix.Stat_t
		if err := unix.Fstat(file.FD, &opened); err != nil {
			file.Close()
			return store.LockFile{}, nil, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		if unix.Lstat(path, &named) == nil && opened.Ino == named.Ino {
			return file, mutexErr, nil
		}
		// The session was removed during the wait, so this file is no longer the one that other runs lock.
		file.Close()
	}
}
