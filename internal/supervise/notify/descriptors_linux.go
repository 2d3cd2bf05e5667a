package notify

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

var (
	errClosed = errors.New("the process is closed to inspection")
	// errTooDeep is for a file whose path is longer than the kernel will tell.
	errTooDeep = errors.New("its path is longer than " + strconv.Itoa(unix.PathMax-1) + " bytes")
	// errPrivate is for such a file in a private folder, where its name does not matter.
	errPrivate = errors.New("it lies deep in a private folder")
)

// pathOfDescriptor returns the path of one of the caller's descriptors, or with AT_FDCWD of its working directory.
// For a pipe or the like it returns the kernel's description, which is not absolute.
func (p *process) pathOfDescriptor(fd int32) (string, error) {
	links, name := &p.cwdLinks, "cwd"
	if fd != unix.AT_FDCWD {
		links, name = &p.fdLinks, strconv.Itoa(int(fd))
	}
	if path, err := links.read(p, name); err == nil {
		return path, nil
	}
	opened, err := p.openDescriptor(p.Thread, fd)
	if err != nil {
		return "", err
	}
	defer unix.Close(opened)
	return p.pathOf(opened)
}

// pathOf returns the path at which the command finds a file that the supervisor has open.
func (p *process) pathOf(fd int) (string, error) {
	path, err := p.readlink(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd))
	switch {
	case !errors.Is(err, unix.ENAMETOOLONG):
		return path, err
	case p.guard.IsOnPrivateMount(fd):
		return "", errPrivate
	}
	return "", errTooDeep
}

func (p *process) readlink(dir int, name string) (string, error) {
	n, err := unix.Readlinkat(dir, name, p.buffer)
	if err != nil {
		return "", err
	}
	return string(p.buffer[:n]), nil
}

// openDescriptor opens the file behind a descriptor of owner, which is the calling thread or its leader.
func (p *process) openDescriptor(owner int, fd int32) (int, error) {
	if fd == unix.AT_FDCWD {
		return p.openProc("cwd")
	}
	opened, err := unix.Open("/proc/"+strconv.Itoa(owner)+"/fd/"+strconv.Itoa(int(fd)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return -1, unix.EBADF
	}
	// A process that is not dumpable has a closed fd folder. A pidfd still reaches its leader's descriptors.
	if errors.Is(err, unix.EACCES) && sharesDescriptors(owner, p.leader()) {
		opened, err = copyDescriptor(p.leader(), int(fd))
	}
	return p.ifWaiting(opened, err)
}

func sharesDescriptors(thread, other int) bool {
	const kcmpFiles = 2
	if thread == other {
		return true
	}
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(thread), uintptr(other), kcmpFiles, 0, 0, 0)
	return errno == 0 && order == 0
}

// leader returns the id of the calling thread's process, or 0 if it is gone.
func (p *process) leader() int {
	pid, _ := strconv.Atoi(proc.Field(p.Thread, "Tgid"))
	return pid
}

// openProc opens an entry of the calling thread's folder in /proc.
func (p *process) openProc(entry string) (int, error) {
	return p.ifWaiting(unix.Open(p.proc(entry), unix.O_PATH|unix.O_CLOEXEC, 0))
}

// ifWaiting takes the result of opening something by the thread's id, which may have passed to another thread.
func (p *process) ifWaiting(fd int, err error) (int, error) {
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
		return -1, errClosed
	}
	if err != nil {
		return -1, err
	}
	if !p.Waiting() {
		_ = unix.Close(fd)
		return -1, unix.ESRCH
	}
	return fd, nil
}

// A procFolder keeps a folder of the last thread's in /proc open, as the next
// call is most often its too and looking it up costs more than all the rest.
type procFolder struct {
	name       string
	thread, fd int
}

func (f *procFolder) read(p *process, link string) (string, error) {
	if f.thread == p.Thread {
		if target, err := p.readlink(f.fd, link); err == nil {
			return target, nil
		}
	}
	f.close()
	fd, err := p.openProc(f.name)
	if err != nil {
		return "", err
	}
	f.thread, f.fd = p.Thread, fd
	return p.readlink(f.fd, link)
}

func (f *procFolder) close() {
	if f.thread != 0 {
		_ = unix.Close(f.fd)
	}
	f.thread = 0
}
