package emulate

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

// Landlock does not govern a file's mode, owner, times or extended attributes, and an older one does not govern its
// length. So the emulator opens the file, checks that the command may write it, and changes that same open file.

func changesMetadata(op notify.Op) bool {
	switch op {
	case notify.SetMode, notify.SetOwner, notify.SetTimes, notify.SetAttribute, notify.RemoveAttribute, notify.Truncate:
		return true
	default:
		return false
	}
}

func (r request) changeMetadata() {
	file, err := openWithoutCapabilities(r.openFile)
	if err != nil {
		r.finish(err)
		return
	}
	defer file.Close()
	if !r.mayChangeMetadata(file) {
		r.run.Sink.Changed(r.call, event.Adjust, event.Place{Path: file.Path, Exists: true})
		r.call.Skip(unix.EACCES)
		return
	}
	r.finish(proc.WithoutCapabilities(func() error { return r.applyChange(file.Link()) }))
}

// openFile opens the file that the call names.
func (r request) openFile() (notify.File, error) {
	call, flags := r.call, r.call.Flags()
	switch {
	case flags&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0:
		return notify.File{}, unix.EINVAL
	case call.HasNullPath() && call.Descriptor() >= 0:
		return call.OpenDescriptor()
	case call.File.IsDescriptorOnly():
		return notify.File{}, unix.EBADF
	case flags&unix.AT_EMPTY_PATH != 0 && call.HasEmptyPath():
		return call.OpenDescriptor()
	}
	lookup, _ := call.Lookup() // A path that cannot be read is empty, and leads to no file.
	return call.Open(lookup)
}

func (e *Emulator) mayChangeMetadata(file notify.File) bool {
	if hasNoName(file) || e.terminals.owns(file.Path) {
		return true
	}
	access := e.run.View.Decide(file.Path).Access
	return access == policy.Writable || access == policy.Private
}

// hasNoName reports whether no path leads to a file, as for a pipe, a memfd or a file that has been deleted.
func hasNoName(file notify.File) bool {
	return !filepath.IsAbs(file.Path) || isUnlinked(file.FD)
}

func isUnlinked(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Nlink == 0
}

// applyChange makes the call's change to the file that link leads to.
func (r request) applyChange(link string) error {
	call := r.call
	switch call.Op {
	case notify.SetMode:
		return unix.Chmod(link, uint32(call.Operand(0)))
	case notify.SetOwner:
		return unix.Chown(link, call.IntOperand(0), call.IntOperand(1))
	case notify.Truncate:
		return unix.Truncate(link, int64(call.Operand(0)))
	case notify.SetTimes:
		times, err := call.Times()
		if err != nil {
			return err
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, link, times, 0)
	case notify.SetAttribute:
		return r.setAttribute(link)
	case notify.RemoveAttribute:
		return unix.Removexattr(link, r.attributeName())
	default:
		return unix.EPERM
	}
}

func (r request) setAttribute(link string) error {
	const maxSize = 64 << 10 // XATTR_SIZE_MAX
	address, size, flags := r.call.Operand(1), r.call.Operand(2), r.call.IntOperand(3)
	if size > maxSize {
		return unix.E2BIG
	}
	value := r.call.ReadBytes(address, int(size))
	if len(value) != int(size) {
		return unix.EFAULT
	}
	return unix.Setxattr(link, r.attributeName(), value, flags)
}

// attributeName returns "" for a name that cannot be read, and the kernel refuses that name.
func (r request) attributeName() string {
	name, _ := r.call.ReadString(r.call.Operand(0))
	return name
}
