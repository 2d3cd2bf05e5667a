package emulate

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A file is held open, so that what is judged is what is acted on.
type file struct {
	fd int
	// path is where the kernel says that it is.
	path string
}

// name leads this process to the very file, even if that is a symlink.
func (f file) name() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

func (f file) close() { _ = unix.Close(f.fd) }

// descriptor opens what one of the caller's stands for, or with AT_FDCWD its working directory.
func (r *request) descriptor(fd int) (file, error) {
	entry := "fd/" + strconv.Itoa(fd)
	if fd == unix.AT_FDCWD {
		entry = "cwd"
	}
	own, err := unix.Open(r.proc(entry), unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	if err != nil {
		return file{}, err
	}
	return r.identify(own)
}

func (r *request) identify(fd int) (f file, err error) {
	f.fd = fd
	if f.path, err = os.Readlink(f.name()); err == nil && !r.Waiting() {
		err = unix.ESRCH
	}
	if err != nil {
		f.close()
	}
	return f, err
}

// open finds a path as the caller would, from its descriptor dir.
func (r *request) open(dir int, path string, follow bool) (file, error) {
	for _, prefix := range []string{"/proc/self/fd/", "/dev/fd/"} {
		rest, isOwn := strings.CutPrefix(path, prefix)
		number, rest, _ := strings.Cut(rest, "/")
		if fd, err := strconv.Atoi(number); isOwn && err == nil && rest != "" {
			dir, path = fd, rest
		} else if isOwn && err == nil && follow {
			return r.descriptor(fd)
		}
	}
	start := file{fd: -1}
	if !strings.HasPrefix(path, "/") {
		var err error
		if start, err = r.descriptor(dir); err != nil {
			return file{}, err
		}
		defer start.close()
	}
	// Any other link in /proc would lead to this process's files.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(start.fd, path, &how)
	if err != nil {
		return file{}, err
	}
	return r.identify(fd)
}
