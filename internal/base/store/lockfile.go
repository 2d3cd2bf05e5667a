package store

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A LockFile is an open file on whose bytes this process takes POSIX record locks (fcntl). Each byte is a lock of
// its own, far beyond the end of the file too. Byte 0 is a mutex: see [LockFile.Lock].
//
// Unlike flock, these locks tell which process holds them. The kernel drops all of them when the process dies, but
// also when it closes any file descriptor of the file. So a process must have the file open only once.
type LockFile struct{ FD int }

// OpenLockFile opens path for reading and writing, and creates it if its directory exists. It follows no symlink there.
func OpenLockFile(path string) (LockFile, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return LockFile{FD: -1}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return LockFile{FD: fd}, nil
}

// Share takes a read lock on one byte, which other processes can hold as well. It lasts until [LockFile.Close].
func (f LockFile) Share(offset int64) error {
	return os.NewSyscallError("lock", f.set(unix.F_RDLCK, offset))
}

// A Holder is another process that has a lock.
type Holder struct {
	// PID is 0 or less if the process is in another pid namespace or on another machine, or is unknown.
	PID int
	// Offset is the first byte that it has locked.
	Offset int64
}

// FindHolder looks for another process that has a lock in a range of bytes. If the kernel cannot tell, it reports
// an unknown holder, so that nothing that may be in use is taken for unused.
func (f LockFile) FindHolder(start, length int64) (holder Holder, found bool) {
	holder, found, err := f.query(start, length)
	if err != nil {
		return Holder{Offset: start}, true
	}
	return holder, found
}

// IsHeldByOther is [LockFile.FindHolder] for one byte.
func (f LockFile) IsHeldByOther(offset int64) bool {
	_, found := f.FindHolder(offset, 1)
	return found
}

// Close drops every lock and closes the file. The mutex goes last, so that its next holder finds none of this
// process's other locks.
func (f LockFile) Close() {
	// A length of 0 means all bytes from Start on. Closing the file releases whatever these calls fail to.
	_ = unix.FcntlFlock(uintptr(f.FD), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: mutexByte + 1})
	_ = f.Unlock()
	_ = unix.Close(f.FD)
}

// set takes or releases the lock on one byte, without waiting.
func (f LockFile) set(kind int16, offset int64) error {
	for {
		err := unix.FcntlFlock(uintptr(f.FD), unix.F_SETLK, &unix.Flock_t{Type: kind, Start: offset, Len: 1})
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// query asks the kernel for a lock that would conflict with a write lock on the range.
func (f LockFile) query(start, length int64) (holder Holder, found bool, err error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: length}
	err = unix.FcntlFlock(uintptr(f.FD), unix.F_GETLK, &lock)
	if err != nil || lock.Type == unix.F_UNLCK {
		return Holder{}, false, err
	}
	return Holder{PID: int(lock.Pid), Offset: lock.Start}, true, nil
}
