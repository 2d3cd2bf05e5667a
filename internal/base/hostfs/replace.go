package hostfs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// temporaryPrefix starts the name that a new file has until it is renamed into place. Its writer holds an flock on it
// all that time, so a file with such a name and no lock is one that a killed writer has left.
const temporaryPrefix = ".cordon-new-"

// Replace writes a file atomically: a reader sees all of the old content or all of the new. Only the user can read
// the file. It creates the directories above it as needed.
func Replace(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return ReplaceAs(path, content, 0o600)
}

// ReplaceAs writes a file atomically, with the given mode, in a directory that exists.
func ReplaceAs(path string, content []byte, mode fs.FileMode) error {
	return replace(path, content, func(file *os.File) error { return file.Chmod(mode) })
}

// ReplaceDated is ReplaceAs for a file that must have the given mtime from the start.
func ReplaceDated(path string, content []byte, mode fs.FileMode, modified time.Time) error {
	return replace(path, content, func(file *os.File) error {
		if err := file.Chmod(mode); err != nil {
			return err
		}
		at := unix.NsecToTimeval(modified.Truncate(time.Microsecond).UnixNano())
		return unix.Futimes(int(file.Fd()), []unix.Timeval{at, at})
	})
}

// Rewrite atomically writes a file that belongs to the user rather than to cordon. The file keeps its mode and its
// owner, and is synced so that it survives a crash. path must not be a symlink, which would be replaced.
func Rewrite(path string, content []byte) error {
	old := unix.Stat_t{Mode: 0o644, Uid: uint32(os.Geteuid())} // These hold for a new file.
	err := unix.Stat(path, &old)
	if err == nil {
		// A rename would succeed even if the user has made the file read-only.
		err = unix.Access(path, unix.W_OK)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "write", Path: path, Err: fs.ErrPermission}
	}
	return replace(path, content, func(file *os.File) error {
		if int(old.Uid) != os.Geteuid() {
			if err := file.Chown(int(old.Uid), int(old.Gid)); err != nil {
				return err
			}
		}
		if err := file.Chmod(fs.FileMode(old.Mode).Perm()); err != nil {
			return err
		}
		return file.Sync()
	})
}

// replace writes content to a new file, calls finish on that, and puts it at path.
func replace(path string, content []byte, finish func(*os.File) error) error {
	RemoveLeftovers(filepath.Dir(path))
	fill := func(file *os.File) error {
		if _, err := file.Write(content); err != nil {
			return err
		}
		return finish(file)
	}
	err := replaceFromUnnamed(path, fill)
	if errors.Is(err, errors.ErrUnsupported) {
		return replaceFromNamed(path, fill)
	}
	return err
}

// replaceFromNamed works on any file system, but leaves the temporary file if the process is killed.
func replaceFromNamed(path string, fill func(*os.File) error) error {
	file, err := createLocked(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer file.Close()
	err = fill(file)
	if err == nil {
		err = flush(file)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return renameOrRemove(file.Name(), path)
}

// createLocked makes a temporary file in dir, and locks it.
func createLocked(dir string) (*os.File, error) {
	for {
		file, err := os.OpenFile(temporaryName(dir), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, err
		}
		isLocked := lock(file)
		if isLocked && Exists(file.Name()) {
			return file, nil
		}
		// Another process took the file for a leftover in the moment before it was locked.
		_ = os.Remove(file.Name())
		_ = file.Close()
	}
}

func temporaryName(dir string) string { return filepath.Join(dir, temporaryPrefix+rand.Text()) }

// lock marks a temporary file as in use, and reports false if another process has locked it first.
// A file system without locks counts as success, because RemoveLeftovers removes nothing there.
func lock(file *os.File) bool {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	return !errors.Is(err, unix.EWOULDBLOCK)
}

// flush returns the write errors that NFS reports only at a close. It closes a duplicate of the file
// descriptor, so that the lock stays held.
func flush(file *os.File) error {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.Close(fd)
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: file.Name(), Err: err}
	}
	return nil
}

func renameOrRemove(temporary, path string) error {
	if err := os.Rename(temporary, path); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}

// RemoveLeftovers removes the temporary files that killed writers have left in dir. Every write begins with it,
// so what cannot be removed now is tried again by the next.
func RemoveLeftovers(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), temporaryPrefix) {
			removeUnlessLocked(filepath.Join(dir, entry.Name()))
		}
	}
}

func removeUnlessLocked(path string) {
	file, err := Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}
