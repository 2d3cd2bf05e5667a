package notify

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
)

const (
	// maxLinks is the kernel's limit on the symlinks in one path.
	maxLinks = 40
	// maxSteps bounds the names that are looked up one by one for a call, as all other calls wait meanwhile.
	maxSteps = 2000
	// procRootInode is the inode number of the top folder of every procfs.
	procRootInode = 1
)

var errTooManySteps = errors.New("its symlinks lead through more than " + strconv.Itoa(maxSteps) + " names")

// A walker follows a path one name at a time. The kernel cannot be left to follow a symlink,
// since it would start an absolute one at the supervisor's root, and take /proc/self for the supervisor.
type walker struct {
	*process
	// top is the folder that stands for "/", and here the file that the walk has reached.
	top, here int
	// rest is what is left of the path.
	rest       string
	links      int
	isReopened bool
}

func (p *process) walk(l lookup) (ending, error) {
	w := &walker{process: p, top: p.root, here: -1, rest: l.path}
	defer func() { _ = unix.Close(w.here) }()

	var err error
	if l.inRoot || !filepath.IsAbs(l.path) {
		w.here, err = p.openDescriptor(p.Thread, l.dir)
	} else {
		err = w.restart()
	}
	if err != nil {
		return ending{}, err
	}
	if l.inRoot {
		if w.top, err = unix.FcntlInt(uintptr(w.here), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return ending{}, err
		}
		defer unix.Close(w.top)
	}
	return w.finish(l.follow)
}

func (w *walker) finish(followLast bool) (ending, error) {
	for w.rest != "" {
		var name string
		name, w.rest, _ = strings.Cut(w.rest, "/")
		if name == "" {
			continue
		}
		w.steps++
		if w.steps > maxSteps {
			return ending{}, errTooManySteps
		}
		err := w.step(name, w.rest != "" || followLast)
		if hostfs.IsMissing(err) {
			dir, err := w.pathOf(w.here)
			return ending{Place: event.Place{Path: filepath.Join(dir, name, w.rest)}}, err
		}
		if err != nil {
			return ending{}, err
		}
	}
	path, err := w.pathOf(w.here)
	return ending{Place: event.Place{Path: path, Exists: true}, isReopened: w.isReopened}, err
}

// step moves on to one name in the current folder.
func (w *walker) step(name string, follow bool) error {
	w.isReopened = false
	if name == ".." {
		return w.leave()
	}
	if !follow {
		return w.enter(name, unix.O_NOFOLLOW)
	}
	if (name == "self" || name == "thread-self") && w.isInProc() {
		return w.enterSelf(name == "thread-self")
	}
	target, err := w.readlink(w.here, name)
	if errors.Is(err, unix.EINVAL) { // It is no symlink.
		return w.enter(name, unix.O_NOFOLLOW)
	}
	if w.isInProc() && !w.isAtProcRoot() {
		// A link such as cwd leads to a file, not to a path, so only the kernel can follow it.
		w.isReopened = true
		return w.enter(name, 0)
	}
	if err != nil {
		return err
	}
	return w.followLink(target)
}

func (w *walker) followLink(target string) error {
	w.links++
	if w.links > maxLinks {
		return unix.ELOOP
	}
	w.rest = strings.TrimSuffix(target+"/"+w.rest, "/")
	if filepath.IsAbs(target) {
		return w.restart()
	}
	return nil
}

// enterSelf follows /proc/self or /proc/thread-self as the caller would.
func (w *walker) enterSelf(isThread bool) error {
	owner := w.Thread
	if !isThread {
		owner = w.leader()
	}
	// The fd folder of a process that is not dumpable is closed to the supervisor, but not to that process.
	if after, isDescriptor := strings.CutPrefix(w.rest, "fd/"); isDescriptor {
		number, rest, _ := strings.Cut(after, "/")
		if fd, err := strconv.ParseUint(number, 10, 31); err == nil {
			opened, err := w.openDescriptor(owner, int32(fd))
			if errors.Is(err, unix.EBADF) {
				return unix.ENOENT
			}
			w.rest, w.isReopened = rest, true
			return w.moveTo(opened, err)
		}
	}
	process, thread, err := proc.InnermostIDs(w.Thread)
	if err != nil {
		return err
	}
	if isThread {
		return w.followLink(process + "/task/" + thread)
	}
	return w.followLink(process)
}

// leave follows "..", which leads nowhere from the top.
func (w *walker) leave() error {
	var here, top unix.Statx_t
	if err := errors.Join(identify(w.here, &here), identify(w.top, &top)); err != nil {
		return err
	}
	if here.Mnt_id == top.Mnt_id && here.Ino == top.Ino {
		return nil
	}
	return w.enter("..", 0)
}

func identify(fd int, stat *unix.Statx_t) error {
	return unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, stat)
}

func (w *walker) restart() error {
	return w.moveTo(unix.FcntlInt(uintptr(w.top), unix.F_DUPFD_CLOEXEC, 0))
}

func (w *walker) enter(name string, flags int) error {
	return w.moveTo(unix.Openat(w.here, name, unix.O_PATH|unix.O_CLOEXEC|flags, 0))
}

// moveTo takes the result of opening a file. After an error the walk stays where it is.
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
