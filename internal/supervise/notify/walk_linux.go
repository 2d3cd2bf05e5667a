package notify

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

const (
	// maxSymlinks is the kernel's limit on the symlinks in one path.
	maxSymlinks = 40
	// maxSteps bounds the names that are looked up one by one for a call, since all other calls wait meanwhile.
	maxSteps = 2000
	// procRootInode is the inode number of the top directory of every procfs.
	procRootInode = 1
	// stNoSymFollow is ST_NOSYMFOLLOW, the flag of a mount on which the kernel follows no symlink.
	stNoSymFollow = 0x2000
)

// A walker follows a path one name at a time, as the kernel would for the caller. The kernel cannot be left to follow
// a symlink: it would start an absolute one at the supervisor's root, and take /proc/self for the supervisor.
type walker struct {
	call *Call
	// top is the directory that stands for "/". ownsTop is set if that is not the command's root.
	top     int
	ownsTop bool
	// followsLast is set if a symlink at the end of the path is followed.
	followsLast bool
	// isStrict is set if the supervisor is going to act on the file. The walker then follows no symlink that the
	// kernel would refuse to follow. Of the magic links in /proc it follows only the caller's own /proc/self/fd/N,
	// because the supervisor can reach the open files of processes that Landlock keeps from the command.
	isStrict bool

	// here is the file that the walk has reached, name is being looked up in it, and rest is what follows name.
	here       int
	name, rest string
	// symlinks counts those that have been followed.
	symlinks int
	// isAlreadyOpen is set if the last step was a magic link.
	isAlreadyOpen bool
}

// newWalker returns a walker that stands at the start of a path. It must be closed.
func (c *Call) newWalker(l Lookup) (*walker, error) {
	w := &walker{call: c, top: c.root, followsLast: l.Follow, rest: l.Path}
	var err error
	if filepath.IsAbs(l.Path) && !l.InRoot {
		w.here, err = duplicate(c.root)
	} else {
		w.here, err = c.openDescriptor(c.Thread, l.Dir)
	}
	if err != nil {
		return nil, err
	}
	if l.InRoot {
		w.top, err = duplicate(w.here)
		if err != nil {
			w.close()
			return nil, err
		}
		w.ownsTop = true
	}
	return w, nil
}

func (w *walker) close() {
	_ = unix.Close(w.here)
	if w.ownsTop {
		_ = unix.Close(w.top)
	}
}

// walk follows the path to its end. After an error the walker stands before the name that has failed.
func (w *walker) walk() error {
	for w.rest != "" {
		w.name, w.rest, _ = strings.Cut(w.rest, "/")
		if w.name == "" {
			continue
		}
		w.call.steps++
		if w.call.steps > maxSteps {
			return errTooManySteps
		}
		if err := w.step(); err != nil {
			return err
		}
	}
	return nil
}

// step looks one name up.
func (w *walker) step() error {
	w.isAlreadyOpen = false
	if w.name == ".." {
		return w.enterParent()
	}
	if w.rest == "" && !w.followsLast {
		return w.enter(unix.O_NOFOLLOW)
	}
	if (w.name == "self" || w.name == "thread-self") && w.isInProc() {
		return w.enterSelf()
	}
	target, err := w.call.readlink(w.here, w.name)
	if errors.Is(err, unix.EINVAL) {
		return w.enterNonSymlink()
	}
	if w.isInProc() && !w.isAtProcRoot() {
		return w.enterMagicLink(err)
	}
	if err != nil {
		return err
	}
	if w.isStrict {
		if err := w.checkKernelWouldFollow(); err != nil {
			return err
		}
	}
	return w.followSymlink(target)
}

// enterNonSymlink moves on to a name that was no symlink a moment ago.
func (w *walker) enterNonSymlink() error {
	if !w.isStrict {
		return w.enter(unix.O_NOFOLLOW)
	}
	fd, err := openWithoutSymlinks(w.here, w.name, true)
	if errors.Is(err, unix.ELOOP) {
		// It has been replaced by a symlink since, so the name is looked up again.
		w.prepend(w.name)
		return nil
	}
	return w.moveTo(fd, err)
}

// enterMagicLink follows a link such as /proc/PID/cwd. That leads to an open file rather than to a path, so only the
// kernel can follow it. readErr is the error of reading the link, if there was one.
func (w *walker) enterMagicLink(readErr error) error {
	switch {
	case !w.isStrict:
		w.isAlreadyOpen = true
		return w.enter(0)
	case readErr != nil:
		return readErr
	default:
		return unix.ELOOP
	}
}

// checkKernelWouldFollow applies the kernel's two restrictions on following the symlink at the current name.
func (w *walker) checkKernelWouldFollow() error {
	var mount unix.Statfs_t
	if err := unix.Fstatfs(w.here, &mount); err != nil {
		return err
	}
	if mount.Flags&stNoSymFollow != 0 {
		return unix.ELOOP
	}
	// The sysctl fs.protected_symlinks applies to the last name of a path. The kernel checks it first, with EACCES,
	// even where it has been told to follow no symlink.
	if w.rest != "" {
		return nil
	}
	fd, err := openWithoutSymlinks(w.here, w.name, true)
	if err == nil {
		_ = unix.Close(fd)
	}
	if errors.Is(err, unix.EACCES) {
		return err
	}
	return nil
}

func (w *walker) followSymlink(target string) error {
	w.symlinks++
	if w.symlinks > maxSymlinks {
		return unix.ELOOP
	}
	w.prepend(target)
	if !filepath.IsAbs(target) {
		return nil
	}
	fd, err := duplicate(w.top)
	return w.moveTo(fd, err)
}

// prepend puts a path before what is left to follow.
func (w *walker) prepend(path string) { w.rest = strings.TrimSuffix(path+"/"+w.rest, "/") }

// enterSelf follows /proc/self or /proc/thread-self to the caller's directory.
func (w *walker) enterSelf() error {
	isThread := w.name == "thread-self"
	if fd, rest, isDescriptor := w.descriptorAhead(); isDescriptor {
		// This does not pass through the caller's fd directory. If the caller is not dumpable, it can still use that
		// directory, but the supervisor cannot.
		owner := w.call.Thread
		if !isThread {
			owner = w.call.PID()
		}
		opened, err := w.call.openDescriptor(owner, fd)
		if errors.Is(err, unix.EBADF) {
			return unix.ENOENT
		}
		w.rest = rest
		w.isAlreadyOpen = true
		return w.moveTo(opened, err)
	}
	// The command's /proc numbers processes as its own pid namespace does.
	process, thread, err := proc.InnermostIDs(w.call.Thread)
	if err != nil {
		return err
	}
	if isThread {
		return w.followSymlink(process + "/task/" + thread)
	}
	return w.followSymlink(process)
}

// descriptorAhead reports whether the rest of the path starts with a link "fd/N" that is to be followed.
// It returns N, and what comes after it.
func (w *walker) descriptorAhead() (fd int32, rest string, isDescriptor bool) {
	afterFD, hasPrefix := strings.CutPrefix(w.rest, "fd/")
	digits, rest, _ := strings.Cut(afterFD, "/")
	number, err := strconv.ParseUint(digits, 10, 31)
	if !hasPrefix || err != nil {
		return 0, "", false
	}
	// A call such as lchown must not be made on the file when it names the link.
	namesLinkItself := rest == "" && !w.followsLast
	if w.isStrict && namesLinkItself {
		return 0, "", false
	}
	return int32(number), rest, true
}

// enterParent follows "..", which at the top leads to the top again.
func (w *walker) enterParent() error {
	here, err := identify(w.here)
	if err != nil {
		return err
	}
	top, err := identify(w.top)
	if err != nil {
		return err
	}
	if here == top {
		return nil
	}
	return w.enter(0)
}

// A fileID tells a directory from every other, and from itself under another mount.
type fileID struct{ mount, inode uint64 }

func identify(fd int) (fileID, error) {
	var stat unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &stat)
	return fileID{mount: stat.Mnt_id, inode: stat.Ino}, err
}

// enter moves on to the current name.
func (w *walker) enter(flags int) error {
	fd, err := unix.Openat(w.here, w.name, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	return w.moveTo(fd, err)
}

// moveTo takes the result of opening a file. After an error the walker stays where it is.
func (w *walker) moveTo(fd int, err error) error {
	if err != nil {
		return err
	}
	_ = unix.Close(w.here)
	w.here = fd
	return nil
}

func (w *walker) isInProc() bool {
	var system unix.Statfs_t
	return unix.Fstatfs(w.here, &system) == nil && system.Type == unix.PROC_SUPER_MAGIC
}

func (w *walker) isAtProcRoot() bool {
	var stat unix.Stat_t
	return unix.Fstat(w.here, &stat) == nil && stat.Ino == procRootInode
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }
