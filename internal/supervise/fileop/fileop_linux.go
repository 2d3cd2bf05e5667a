// Package fileop carries out a command's system call on a file in another place than the one that the command has
// named. It makes the real call there, so the errno is the kernel's own.
//
// The caller is not confined and the input is hostile. So nothing here follows a symlink or crosses a mount, every
// call is made without capabilities, and no device, FIFO, socket or setuid file is ever made.
//
// Start at [Entry.Do]. move_linux.go has the calls that name two files.
package fileop

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/proc"
)

// A Kind is what a [Call] does.
type Kind uint8

// The kinds of call.
const (
	Open Kind = iota
	Truncate
	MakeDir
	Symlink
	// MakeNode is mknod, which is refused for all but a regular file.
	MakeNode
	Unlink
	RemoveDir
	Chmod
	Chown
	SetTimes
	// ChangeAttribute sets or removes an extended attribute, which is refused as by a file system that has none.
	ChangeAttribute
)

// A Call is a system call that changes one file, without the path of that. Each kind uses only some of the fields.
type Call struct {
	Kind Kind
	// Flags are those of open.
	Flags int
	// Mode has the caller's umask applied already, if the call creates a file.
	Mode uint32
	// Target is the text of a symlink.
	Target   string
	Length   int64
	UID, GID int
	// Times is nil for the present time.
	Times []unix.Timespec
}

// Creates reports whether the call makes a file if none is there.
func (c Call) Creates() bool {
	return c.Kind == MakeDir || c.Kind == Symlink || c.Kind == MakeNode || c.Kind == Open && c.Flags&unix.O_CREAT != 0
}

// permissions are the bits of a mode that a call can set.
const permissions = 0o777

// An Entry is a name in an open directory. There need be no file of that name.
type Entry struct {
	dir  int
	name string
}

// Locate returns the entry at a clean relative path beneath the directory top. It must be closed.
func Locate(top int, path string) (Entry, error) {
	entry := Entry{dir: -1, name: filepath.Base(path)}
	if !filepath.IsLocal(path) || entry.name == "." {
		return entry, unix.EINVAL
	}
	err := proc.WithoutCapabilities(func() (err error) {
		entry.dir, err = unix.Openat2(top, filepath.Dir(path), &unix.OpenHow{
			Flags:   unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC,
			Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
		})
		return err
	})
	return entry, err
}

// Close releases the entry's directory.
func (e Entry) Close() { _ = unix.Close(e.dir) }

// Type returns the S_IFMT bits of the entry's file, or 0 if there is none.
func (e Entry) Type() uint32 {
	var stat unix.Stat_t
	if unix.Fstatat(e.dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// Do carries out a call. It returns a file only for [Open], and the caller must close that.
func (e Entry) Do(call Call) (opened *os.File, err error) {
	err = proc.WithoutCapabilities(func() (err error) {
		if call.Kind == Open {
			opened, err = e.openRegular(call.Flags, call.Mode)
			return err
		}
		return e.change(call)
	})
	return opened, err
}

func (e Entry) change(call Call) error {
	switch call.Kind {
	case Truncate:
		return e.truncate(call.Length)
	case MakeDir:
		if err := unix.Mkdirat(e.dir, e.name, call.Mode&permissions); err != nil {
			return err
		}
		return e.chmod(call.Mode) // This process has a umask of its own.
	case Symlink:
		return unix.Symlinkat(call.Target, e.dir, e.name)
	case MakeNode:
		return e.makeNode(call.Mode)
	case Unlink:
		return unix.Unlinkat(e.dir, e.name, 0)
	case RemoveDir:
		return unix.Unlinkat(e.dir, e.name, unix.AT_REMOVEDIR)
	case Chmod:
		return e.chmod(call.Mode)
	case Chown:
		return e.chown(call.UID, call.GID)
	case SetTimes:
		return unix.UtimesNanoAt(e.dir, e.name, call.Times, unix.AT_SYMLINK_NOFOLLOW)
	default:
		return unix.EOPNOTSUPP
	}
}

// open is openat. It fails with ELOOP at a symlink, and with EXDEV at a mount point.
func (e Entry) open(flags int, mode uint32) (int, error) {
	return unix.Openat2(e.dir, e.name, &unix.OpenHow{
		Flags:   uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
}

// pin opens the entry with O_PATH, so that what is examined is also what is then used.
func (e Entry) pin() (fd int, stat unix.Stat_t, err error) {
	fd, err = e.open(unix.O_PATH, 0)
	if err != nil {
		return -1, stat, err
	}
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return -1, stat, err
	}
	return fd, stat, nil
}

// linkTo returns the path in /proc that leads to the file behind a file descriptor.
func linkTo(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// openRegular never opens a directory, from which the command could reach the files around it.
func (e Entry) openRegular(flags int, mode uint32) (*os.File, error) {
	const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_TRUNC | unix.O_NONBLOCK | unix.O_SYNC | unix.O_DSYNC
	pinned, stat, err := e.pin()
	if err != nil && flags&unix.O_CREAT != 0 && flags&unix.O_DIRECTORY == 0 {
		return e.create(flags&kept, mode)
	}
	if err != nil {
		return nil, err
	}
	defer unix.Close(pinned)
	const exclusive = unix.O_CREAT | unix.O_EXCL
	switch kind := stat.Mode & unix.S_IFMT; {
	case flags&exclusive == exclusive:
		return nil, unix.EEXIST
	case kind == unix.S_IFDIR:
		return nil, unix.EISDIR
	case flags&unix.O_DIRECTORY != 0:
		return nil, unix.ENOTDIR
	case kind == unix.S_IFLNK:
		return nil, unix.ELOOP
	case kind != unix.S_IFREG:
		return nil, unix.EPERM
	}
	fd, err := unix.Open(linkTo(pinned), flags&kept|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

func (e Entry) create(flags int, mode uint32) (*os.File, error) {
	fd, err := e.open(flags|unix.O_CREAT|unix.O_EXCL, mode&permissions)
	if err != nil {
		return nil, err
	}
	// This process has a umask of its own.
	if err := unix.Fchmod(fd, mode&permissions); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

func (e Entry) truncate(length int64) error {
	file, err := e.openRegular(unix.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Truncate(length)
}

func (e Entry) makeNode(mode uint32) error {
	if kind := mode & unix.S_IFMT; kind != 0 && kind != unix.S_IFREG {
		return unix.EPERM
	}
	file, err := e.create(unix.O_RDONLY, mode)
	if err != nil {
		return err
	}
	return file.Close()
}

func (e Entry) chmod(mode uint32) error {
	fd, stat, err := e.pin()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return unix.Chmod(linkTo(fd), mode&permissions) // fchmod does not take an O_PATH file descriptor.
}

// chown accepts only the ids that the command's user namespace maps.
func (e Entry) chown(uid, gid int) error {
	const unchanged = -1
	if uid != unchanged && uid != os.Geteuid() || gid != unchanged && gid != os.Getegid() {
		return unix.EINVAL
	}
	return unix.Fchownat(e.dir, e.name, uid, gid, unix.AT_SYMLINK_NOFOLLOW)
}
