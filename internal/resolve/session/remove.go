package session

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"cordon/internal/base/store"
)

var errInUse = errors.New("a command is running in it")

// Remove deletes a session in which no command is running, also on a full disk.
// This process must not have the session open, since a process does not see its own locks.
func Remove(stateDir, id string) error {
	dir := sessionDir(stateDir, id)
	file, err := lockUnused(dir)
	if err != nil {
		return err
	}
	trashed, err := store.MoveToTrash(stateDir, dir)
	if store.IsNoSpace(err) {
		defer file.Close()
		return removeInPlace(dir)
	}
	file.Close()
	if err != nil {
		return err
	}
	return store.RemoveTree(context.Background(), trashed)
}

// Retire is like [Remove], for a caller that cannot wait: it only moves the session to the trash, which later runs
// empty. A session that does not exist is no error.
func Retire(stateDir, id string) error {
	dir := sessionDir(stateDir, id)
	file, err := lockUnused(dir)
	if err != nil {
		return ignoreNotExist(err)
	}
	defer file.Close()
	_, err = store.MoveToTrash(stateDir, dir)
	return ignoreNotExist(err)
}

// lockUnused takes the mutex of a session. It fails if a command is running in the session.
func lockUnused(dir string) (store.LockFile, error) {
	file, mutexErr, err := lockSession(dir)
	if err != nil {
		return store.LockFile{}, err
	}
	if mutexErr != nil {
		file.Close()
		return store.LockFile{}, mutexErr
	}
	if file.IsHeldByOther(inUseByte) {
		file.Close()
		return store.LockFile{}, errInUse
	}
	return file, nil
}

// removeInPlace deletes a session when the disk has no room for the trash directory. The caller holds the mutex.
// The session file goes last, so that no run enters meanwhile and an interrupted removal can be repeated.
func removeInPlace(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if entry.IsDir() {
			// A command can make its home unreadable with chmod.
			chmodErr := os.Chmod(path, 0o700) //nolint:gosec // It is a directory.
			err = errors.Join(chmodErr, store.RemoveTree(context.Background(), path))
		} else if path != sessionFile(dir) {
			err = os.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	if err := os.Remove(sessionFile(dir)); err != nil {
		return err
	}
	_ = unix.Rmdir(dir) // A new run may have begun to use the directory.
	return nil
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
