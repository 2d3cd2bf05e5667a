package notify

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
)

// This file tells where a call's path leads, before the kernel follows it. The resolver opens files only with O_PATH,
// so a command cannot make the supervisor wait on a FIFO or open a device.

// A Scope tells the resolver which files matter, where a path cannot be judged in the usual way.
type Scope struct {
	// IsInWritable reports whether a path lies in a tree of the host's that the command may write.
	IsInWritable func(path string) bool
	// IsOnPrivateMount reports whether a file that the supervisor has open lies in one of the run's private mounts.
	IsOnPrivateMount func(fd int) bool
}

// A Lookup is a path as a call has given it, with all that decides where it leads.
type Lookup struct {
	// Dir is the caller's file descriptor of the directory at which a relative path starts, or AT_FDCWD.
	Dir  int32
	Path string
	// Follow is set if a symlink at the end of the path is followed.
	Follow bool
	// InRoot is openat2's RESOLVE_IN_ROOT, with which Dir also stands for "/".
	InRoot bool
	// Prepare, unless it is nil, is called by [Call.Resolve] before it follows the path. It gets the path made
	// absolute, with its symlinks unresolved, and may change the files along it. It is not called with InRoot.
	Prepare func(absolute string)
}

// irrelevant stands for a file that neither the guard nor the record is concerned with, such as a pipe.
var irrelevant = event.Place{Path: "/proc", Exists: true}

// Resolve returns where a path leads, whether or not a file is there. After an error nothing is known of that.
func (c *Call) Resolve(l Lookup) (event.Place, error) {
	end, err := c.locate(l)
	switch {
	case errors.Is(err, errDeepInPrivate):
		return irrelevant, nil
	case err != nil:
		return event.Place{}, err
	case end.isAlreadyOpen:
		return c.placeOfOpenFile(end.Path), nil
	default:
		return end.Place, nil
	}
}

// ResolveDescriptor returns the file behind the call's file descriptor. See [Call.NamesDescriptor].
func (c *Call) ResolveDescriptor() (event.Place, error) {
	path, err := c.pathOfDescriptor(c.Descriptor())
	switch {
	case errors.Is(err, errDeepInPrivate):
		return irrelevant, nil
	case err != nil:
		return event.Place{}, err
	default:
		return c.placeOfOpenFile(path), nil
	}
}

// placeOfOpenFile returns the place of a file that the command has open already. Outside the writable trees, that is
// a stream which the user has given it, or a file that was judged when it was opened.
func (c *Call) placeOfOpenFile(path string) event.Place {
	if !c.scope.IsInWritable(path) {
		return irrelevant
	}
	return event.Place{Path: path, Exists: true}
}

// Find looks up an absolute path among the command's files. It is for notes, and so does not report a failure.
func (c *Call) Find(path string) event.Place {
	at, err := c.Resolve(Lookup{Dir: unix.AT_FDCWD, Path: path, Follow: true})
	if err != nil {
		return irrelevant
	}
	return at
}

// ResolveProgram returns the absolute path by which an [Execute] call's program is known, and where that leads.
//
// That path keeps the symlinks that the caller has named, since many programs are symlinks to a file of another name.
// A program that is started through a file descriptor has no such name, so its file's path is used.
func (c *Call) ResolveProgram() (path string, at event.Place, err error) {
	if c.NamesDescriptor() {
		path, err = c.pathOfDescriptor(c.Descriptor())
		return path, event.Place{Path: path, Exists: true}, err
	}
	l, err := c.Lookup()
	if err != nil {
		return "", event.Place{}, err
	}
	end, err := c.locate(l)
	if err != nil || end.isAlreadyOpen {
		return end.Path, end.Place, err
	}
	path, err = c.absolute(l)
	if errors.Is(err, ErrPathTooLong) || errors.Is(err, errDeepInPrivate) {
		return end.Path, end.Place, nil
	}
	return path, end.Place, err
}

// A pathEnd is where following a path has ended.
type pathEnd struct {
	event.Place
	// isAlreadyOpen is set if the last step was a magic link in /proc, to a file that some process has open.
	isAlreadyOpen bool
}

func (c *Call) locate(l Lookup) (pathEnd, error) {
	if err := c.beginLookup(l); err != nil {
		return pathEnd{}, err
	}
	if at, isPlain := c.locatePlain(l); isPlain {
		return pathEnd{Place: at}, nil
	}

	w, err := c.newWalker(l)
	if err != nil {
		return pathEnd{}, err
	}
	defer w.close()
	err = w.walk()
	if hostfs.IsMissing(err) {
		dir, err := c.pathOf(w.here)
		return pathEnd{Place: event.Place{Path: filepath.Join(dir, w.name, w.rest)}}, err
	}
	if err != nil {
		return pathEnd{}, err
	}
	path, err := c.pathOf(w.here)
	return pathEnd{Place: event.Place{Path: path, Exists: true}, isAlreadyOpen: w.isAlreadyOpen}, err
}

// beginLookup makes the checks that come before following any path, and opens the command's root directory.
func (c *Call) beginLookup(l Lookup) error {
	if l.Path == "" {
		return unix.ENOENT
	}
	// The path was read by the caller's id, which may have passed to another thread. For a relative path, using the
	// caller's directory checks that.
	if filepath.IsAbs(l.Path) && !c.Waiting() {
		return unix.ESRCH
	}
	if c.root >= 0 {
		return nil
	}
	// Every process of the command has the same root, since the filter refuses chroot and pivot_root.
	root, err := c.openInProc("root")
	if err != nil {
		return err
	}
	c.root = root
	return nil
}

// locatePlain resolves the usual path, which has neither a symlink nor ".." in it, with one system call.
// It reports false for any other path, and whenever it is in doubt.
func (c *Call) locatePlain(l Lookup) (at event.Place, isPlain bool) {
	if l.InRoot {
		return event.Place{}, false
	}
	path, err := c.absolute(l)
	if err != nil {
		return event.Place{}, false
	}
	if l.Prepare != nil {
		l.Prepare(path)
	}
	if strings.Contains(path, "/..") {
		return event.Place{}, false
	}
	fd, err := openWithoutSymlinks(c.root, path, l.Follow)
	if err != nil {
		return event.Place{Path: filepath.Clean(path)}, hostfs.IsMissing(err)
	}
	_ = unix.Close(fd)
	return event.Place{Path: filepath.Clean(path), Exists: true}, true
}

// openWithoutSymlinks opens a path with O_PATH, and fails with ELOOP where a symlink would have to be followed.
// Unless follow is set, it opens a symlink at the end of the path. For an absolute path, dir stands for "/".
func openWithoutSymlinks(dir int, path string, follow bool) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if filepath.IsAbs(path) {
		how.Resolve |= unix.RESOLVE_IN_ROOT
	}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(dir, path, &how)
}

// absolute puts the directory at which a relative path starts before it. It resolves nothing.
func (c *Call) absolute(l Lookup) (string, error) {
	if filepath.IsAbs(l.Path) {
		return l.Path, nil
	}
	dir, err := c.pathOfDescriptor(l.Dir)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) { // The descriptor is a pipe or the like.
		return "", unix.ENOTDIR
	}
	return dir + "/" + l.Path, nil
}
