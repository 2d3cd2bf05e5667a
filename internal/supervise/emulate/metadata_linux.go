package emulate

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A target finds the file that a call is for. It also returns the number of the next argument.
type target func(*request) (f file, next int, err error)

func byDescriptor(r *request) (file, int, error) {
	if r.number(0) < 0 {
		return file{}, 0, unix.EBADF
	}
	f, err := r.descriptor(r.number(0))
	return f, 1, err
}

func byPath(follow bool) target {
	return func(r *request) (file, int, error) {
		f, err := r.open(unix.AT_FDCWD, r.Text(r.Args[0]), follow)
		return f, 1, err
	}
}

const noFlags = -1

func byPathAt(flagsAt int) target {
	return func(r *request) (f file, next int, err error) {
		flags := 0
		if flagsAt != noFlags {
			flags = r.number(flagsAt)
		}
		switch path := r.Text(r.Args[1]); {
		case flags&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0:
			err = unix.EINVAL
		case r.Args[1] == 0 && r.number(0) >= 0, flags&unix.AT_EMPTY_PATH != 0 && string(r.Memory(r.Args[1], 1)) == "\x00":
			f, err = r.descriptor(r.number(0))
		default:
			f, err = r.open(r.number(0), path, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
		}
		return f, 2, err
	}
}

type adjustment struct {
	find target
	make func(r *request, f file, first int) error
}

func adjustmentOf(call string) adjustment {
	switch call {
	case "chmod", "chown", "utime", "utimes", "setxattr", "removexattr", "truncate":
		return adjustment{byPath(true), changeOf(call)}
	case "lchown", "lsetxattr", "lremovexattr":
		return adjustment{byPath(false), changeOf(call[1:])}
	case "fchmod", "fchown", "fsetxattr", "fremovexattr":
		return adjustment{byDescriptor, changeOf(call[1:])}
	case "fchmodat":
		return adjustment{byPathAt(noFlags), changeOf("chmod")}
	case "fchmodat2":
		return adjustment{byPathAt(3), changeOf("chmod")}
	case "fchownat":
		return adjustment{byPathAt(4), changeOf("chown")}
	case "futimesat":
		return adjustment{byPathAt(noFlags), changeOf("utimes")}
	case "utimensat":
		return adjustment{byPathAt(3), changeOf(call)}
	}
	return adjustment{}
}

func changeOf(call string) func(r *request, f file, first int) error {
	switch call {
	case "chmod":
		return func(r *request, f file, i int) error { return unix.Chmod(f.name(), uint32(r.Args[i])) }
	case "chown":
		return func(r *request, f file, i int) error { return unix.Chown(f.name(), r.number(i), r.number(i+1)) }
	case "truncate":
		return func(r *request, f file, i int) error { return unix.Truncate(f.name(), int64(r.Args[i])) }
	case "removexattr":
		return func(r *request, f file, i int) error { return unix.Removexattr(f.name(), r.Text(r.Args[i])) }
	case "setxattr":
		return (*request).setAttribute
	}
	return (*request).setTimes
}

// adjust changes the metadata of a file, if the command may write that.
func (r *request) adjust() {
	a := adjustmentOf(r.Name)
	if a.find == nil {
		return
	}
	var f file
	var next int
	err := unprivileged(func() (err error) {
		f, next, err = a.find(r)
		return err
	})
	if err != nil {
		r.finish(err)
		return
	}
	defer f.close()
	if !r.mayAdjust(f) {
		r.Ledger.Changed(r, event.Adjust, event.Place{Path: f.path, Exists: true})
		r.Skip(unix.EACCES)
		return
	}
	r.finish(unprivileged(func() error { return a.make(r, f, next) }))
}

func (r *request) mayAdjust(f file) bool {
	var stat unix.Stat_t
	isNameless := !strings.HasPrefix(f.path, "/") || unix.Fstat(f.fd, &stat) == nil && stat.Nlink == 0
	access := r.Spec.Decide(f.path).Access
	return isNameless || access == policy.Writable || access == policy.Private || r.isOwnTerminal(f)
}

func (r *request) setAttribute(f file, first int) error {
	const largest = 64 << 10
	size := r.Args[first+2]
	if size > largest {
		return unix.E2BIG
	}
	value := r.Memory(r.Args[first+1], int(size))
	if len(value) != int(size) {
		return unix.EFAULT
	}
	return unix.Setxattr(f.name(), r.Text(r.Args[first]), value, r.number(first+3))
}

// setTimes reads two times: in seconds for utime, with nanoseconds for utimensat, and otherwise with microseconds.
func (r *request) setTimes(f file, first int) error {
	const word = 8
	if r.Args[first] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, f.name(), nil, 0)
	}
	each, unit := 2*word, int64(1000)
	switch r.Name {
	case "utime":
		each, unit = word, 0
	case "utimensat":
		unit = 1
	}
	raw, times := r.Memory(r.Args[first], 2*each), make([]unix.Timespec, 2)
	if len(raw) != 2*each {
		return unix.EFAULT
	}
	for i := range times {
		times[i].Sec = int64(binary.NativeEndian.Uint64(raw[i*each:]))
		times[i].Nsec = unit * int64(binary.NativeEndian.Uint64(raw[(i+1)*each-word:]))
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, f.name(), times, 0)
}
