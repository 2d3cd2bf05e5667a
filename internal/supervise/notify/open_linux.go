package notify

import (
	"strings"

	"golang.org/x/sys/unix"
)

// A File is held open by the supervisor. Whatever the command renames or replaces in the meantime, the file that is
// judged by its Path is the one that is then acted on through its Link.
type File struct {
	FD int
	// Path is where the kernel says that the file is. For a pipe or a socket it is not an absolute path.
	Path string
}

// Link returns a path that leads the supervisor to this very file, even if that is a symlink.
func (f File) Link() string { return ownLink(f.FD) }

// Close releases the file.
func (f File) Close() { _ = unix.Close(f.FD) }

// Open holds the file that a path leads to, for a call that the supervisor makes in the caller's place. Its errors are
// errnos that can be passed on to the caller.
//
// Unlike [Call.Resolve], it is not followed by a lookup of the kernel's that would refuse what the caller may not
// reach. So it walks strictly: see [walker.isStrict].
func (c *Call) Open(l Lookup) (File, error) {
	fd, err := c.openPath(l)
	return c.hold(fd, err)
}

// OpenDescriptor is [Call.Open] for the file behind the call's file descriptor.
func (c *Call) OpenDescriptor() (File, error) {
	fd, err := c.openDescriptor(c.Thread, c.Descriptor())
	return c.hold(fd, err)
}

// hold takes the result of opening a file, and adds that file's path.
func (c *Call) hold(fd int, err error) (File, error) {
	if err != nil {
		return File{FD: -1}, nearestErrno(err)
	}
	path, err := c.pathOf(fd)
	if err != nil {
		_ = unix.Close(fd)
		return File{FD: -1}, nearestErrno(err)
	}
	return File{FD: fd, Path: path}, nil
}

func (c *Call) openPath(l Lookup) (int, error) {
	if err := c.beginLookup(l); err != nil {
		return -1, err
	}
	w, err := c.newWalker(l)
	if err != nil {
		return -1, err
	}
	defer w.close()

	// The usual path has no symlink in it, and takes one system call.
	if !l.InRoot {
		if fd, err := openWithoutSymlinks(w.here, l.Path, l.Follow); err == nil {
			return fd, nil
		}
	}

	// The same path may have been resolved for this call already, and those steps must not count twice.
	c.steps = 0
	// A slash at the end makes the kernel follow a symlink there, and demand a directory.
	mustBeDirectory := strings.HasSuffix(l.Path, "/")
	w.followsLast = l.Follow || mustBeDirectory
	w.isStrict = true
	if err := w.walk(); err != nil {
		return -1, err
	}
	if mustBeDirectory && !isDirectory(w.here) {
		return -1, unix.ENOTDIR
	}
	return duplicate(w.here)
}

func isDirectory(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}
