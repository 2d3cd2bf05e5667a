package notify

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// DescriptorLink returns the link in /proc that leads to the file behind one of the caller's file descriptors.
func (c *Call) DescriptorLink(fd int32) string { return c.ProcPath("fd/" + strconv.Itoa(int(fd))) }

// WorkingDirectory returns the path of the caller's working directory.
func (c *Call) WorkingDirectory() (string, error) { return c.pathOfDescriptor(unix.AT_FDCWD) }

// DescriptorPath returns the path of the file behind the call's file descriptor.
func (c *Call) DescriptorPath() (string, error) { return c.pathOfDescriptor(c.Descriptor()) }

// pathOfDescriptor returns the path of one of the caller's file descriptors, or for AT_FDCWD that of its working
// directory. For a pipe or a socket it returns the kernel's description, which is not an absolute path.
func (c *Call) pathOfDescriptor(fd int32) (string, error) {
	dir, link := &c.threadDir, "cwd"
	if fd != unix.AT_FDCWD {
		dir, link = &c.fdDir, strconv.Itoa(int(fd))
	}
	if path, err := dir.readlink(c, link); err == nil {
		return path, nil
	}
	// The slower way works for more callers, and tells the reasons for a failure apart.
	opened, err := c.openDescriptor(c.Thread, fd)
	if err != nil {
		return "", err
	}
	defer unix.Close(opened)
	return c.pathOf(opened)
}

// pathOf returns the path at which the command finds a file that the supervisor has open.
func (in *inspector) pathOf(fd int) (string, error) {
	path, err := in.readlink(unix.AT_FDCWD, ownLink(fd))
	if !errors.Is(err, unix.ENAMETOOLONG) {
		return path, err
	}
	if in.scope.IsOnPrivateMount(fd) {
		return "", errDeepInPrivate
	}
	return "", ErrPathTooLong
}

// ownLink returns the link in /proc that leads to the file behind one of the supervisor's file descriptors.
func ownLink(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (in *inspector) readlink(dir int, name string) (string, error) {
	n, err := unix.Readlinkat(dir, name, in.buffer)
	if err != nil {
		return "", err
	}
	return string(in.buffer[:n]), nil
}

// openDescriptor opens the file behind a file descriptor of owner, which is the calling thread or its process.
// For AT_FDCWD it opens the caller's working directory.
func (c *Call) openDescriptor(owner int, fd int32) (int, error) {
	if fd == unix.AT_FDCWD {
		return c.openInProc("cwd")
	}
	link := proc.Path(owner, "fd/"+strconv.Itoa(int(fd)))
	opened, err := unix.Open(link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return -1, unix.EBADF
	}
	// The fd directory of a process that is not dumpable belongs to root. A pidfd may still reach its descriptors,
	// but only those of the main thread, which another thread need not share.
	if errors.Is(err, unix.EACCES) && sharesDescriptors(owner, c.PID()) {
		opened, err = copyDescriptor(c.PID(), int(fd))
	}
	return c.confirmOpened(opened, err)
}

// sharesDescriptors reports whether two threads have the same table of file descriptors.
func sharesDescriptors(thread, other int) bool {
	const kcmpFiles = 2 // KCMP_FILES
	if thread == other {
		return true
	}
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(thread), uintptr(other), kcmpFiles, 0, 0, 0)
	return errno == 0 && order == 0
}

// openInProc opens an entry of the calling thread's directory in /proc, with O_PATH.
func (c *Call) openInProc(entry string) (int, error) {
	fd, err := unix.Open(c.ProcPath(entry), unix.O_PATH|unix.O_CLOEXEC, 0)
	return c.confirmOpened(fd, err)
}

// confirmOpened takes the result of opening something by the caller's id. It fails if the caller no longer waits,
// since the id may then belong to another thread.
func (c *Call) confirmOpened(fd int, err error) (int, error) {
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
		return -1, errNotDumpable
	}
	if err != nil {
		return -1, err
	}
	if !c.Waiting() {
		_ = unix.Close(fd)
		return -1, unix.ESRCH
	}
	return fd, nil
}

// CopyDescriptor returns a duplicate of one of the caller's file descriptors. Before acting on it, check that the
// caller still waits.
func (c *Call) CopyDescriptor(fd int32) (int, error) {
	copied, err := copyDescriptor(c.Thread, int(fd))
	if err != nil {
		// Only the main thread of a process can be opened as a pidfd in this way.
		return copyDescriptor(c.PID(), int(fd))
	}
	return copied, nil
}

// CanCopyDescriptors reports whether [Call.CopyDescriptor] can work. Docker's seccomp filter refuses pidfd_getfd.
func CanCopyDescriptors() bool {
	_, err := copyDescriptor(unix.Getpid(), -1)
	return errors.Is(err, unix.EBADF)
}

func copyDescriptor(pid, fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// A procDir keeps a directory of the last calling thread open in /proc. The next call most often comes from the same
// thread, and looking the directory up costs more than the rest of a call's handling. The open directory stays tied
// to that thread, even if its id is reused.
type procDir struct {
	// entry is the directory's path below /proc/TID.
	entry string
	// thread is 0 if no directory is open.
	thread, fd int
}

// readlink reads a link in the calling thread's directory.
func (d *procDir) readlink(c *Call, link string) (string, error) {
	if d.thread == c.Thread {
		if target, err := c.readlink(d.fd, link); err == nil {
			return target, nil
		}
	}
	d.close()
	fd, err := c.openInProc(d.entry)
	if err != nil {
		return "", err
	}
	d.thread, d.fd = c.Thread, fd
	return c.readlink(d.fd, link)
}

func (d *procDir) close() {
	if d.thread != 0 {
		_ = unix.Close(d.fd)
	}
	d.thread = 0
}
