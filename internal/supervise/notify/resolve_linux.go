package notify

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// This file and walk_linux.go find the file that a call's path leads to, as the kernel is about to.
// They open nothing but O_PATH descriptors, so a command cannot make the supervisor wait on a FIFO.

// A lookup is a path as a call gave it.
type lookup struct {
	// dir is the caller's descriptor of the folder at which a relative path starts, or AT_FDCWD.
	dir  int32
	path string
	// follow is set if a symlink at the end of the path is followed.
	follow bool
	// inRoot is openat2's RESOLVE_IN_ROOT, with which dir also stands for "/".
	inRoot bool
}

// elsewhere stands for a file that neither the guard nor the record is concerned with, such as a pipe.
var elsewhere = event.Place{Path: "/proc", Exists: true}

// place resolves the path in a call's arguments.
func (p *process) place(n name, follow bool) (event.Place, error) {
	l, err := p.lookupOf(n, follow)
	if err != nil {
		return event.Place{}, err
	}
	return p.resolve(l)
}

func (p *process) lookupOf(n name, follow bool) (lookup, error) {
	l := lookup{dir: unix.AT_FDCWD, follow: follow}
	if n.dir != workingDirectory {
		l.dir = int32(p.Args[n.dir])
	}
	var err error
	l.path, err = p.text(p.Args[n.path])
	return l, err
}

// namesDescriptor reports whether a call has an empty path or none, and so acts on its descriptor if on anything.
func (p *process) namesDescriptor(n name) bool {
	if n.dir == workingDirectory {
		return false
	}
	if p.Args[n.path] == 0 {
		return true
	}
	first, err := p.read(p.Args[n.path], 1)
	return err == nil && first[0] == 0
}

// placeOfDescriptor returns the file that one of the caller's descriptors holds open.
func (p *process) placeOfDescriptor(fd int32) (event.Place, error) {
	path, err := p.pathOfDescriptor(fd)
	if errors.Is(err, errPrivate) {
		return elsewhere, nil
	}
	return p.reopened(path), err
}

// reopened returns the place of a file that the command has open already. Outside the writable
// folders that is a stream which the user gave it, or a file whose opening has been judged.
func (p *process) reopened(path string) event.Place {
	if !p.guard.IsInWritable(path) {
		return elsewhere
	}
	return event.Place{Path: path, Exists: true}
}

// Find looks up an absolute path among the command's files, for a note.
func (p *process) Find(path string) event.Place {
	at, err := p.resolve(lookup{dir: unix.AT_FDCWD, path: path, follow: true})
	if err != nil {
		return elsewhere
	}
	return at
}

// resolve returns where a path leads. After an error nothing is known of that.
func (p *process) resolve(l lookup) (event.Place, error) {
	end, err := p.follow(l)
	switch {
	case errors.Is(err, errPrivate):
		return elsewhere, nil
	case end.isReopened:
		return p.reopened(end.Path), err
	}
	return end.Place, err
}

// An ending is where a path ends.
type ending struct {
	event.Place
	// isReopened is set if its last step was a link in /proc to a file that a process has open.
	isReopened bool
}

func (p *process) follow(l lookup) (ending, error) {
	if l.path == "" {
		return ending{}, unix.ENOENT
	}
	// The path was read by the thread's id, which may have passed to another. Using a descriptor checks that too.
	if filepath.IsAbs(l.path) && !p.Waiting() {
		return ending{}, unix.ESRCH
	}
	if err := p.openRoot(); err != nil {
		return ending{}, err
	}
	if at, isPlain := p.followPlain(l); isPlain {
		return ending{Place: at}, nil
	}
	return p.walk(l)
}

// followPlain settles with one system call the usual path, which has neither a symlink nor ".." in it.
func (p *process) followPlain(l lookup) (at event.Place, isPlain bool) {
	if l.inRoot {
		return at, false
	}
	path, err := p.absolute(l)
	if err != nil {
		return at, false
	}
	if p.changes && p.mediator != nil {
		p.mediator.MakeWay(path)
	}
	if strings.Contains(path, "/..") {
		return at, false
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	if !l.follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(p.root, path, &how)
	if err == nil {
		_ = unix.Close(fd)
	}
	return event.Place{Path: filepath.Clean(path), Exists: err == nil}, err == nil || hostfs.IsMissing(err)
}

// absolute puts the folder at which a path starts before it, and resolves nothing.
func (p *process) absolute(l lookup) (string, error) {
	if filepath.IsAbs(l.path) {
		return l.path, nil
	}
	dir, err := p.pathOfDescriptor(l.dir)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) {
		return "", unix.ENOTDIR
	}
	return dir + "/" + l.path, nil
}

// openRoot opens the command's root folder. Every process has the same one, as chroot is refused.
func (p *process) openRoot() error {
	if p.root >= 0 {
		return nil
	}
	root, err := p.openProc("root")
	if err == nil {
		p.root = root
	}
	return err
}

// kernelsError returns the error with which a lookup has failed, if the caller's own is bound to fail in the same way.
func kernelsError(err error) (errno unix.Errno, isKernels bool) {
	errno, _ = errors.AsType[unix.Errno](err)
	switch errno {
	case unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ELOOP, unix.ENAMETOOLONG, unix.EBADF:
		return errno, true
	default:
		return 0, false
	}
}
