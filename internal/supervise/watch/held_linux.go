package watch

import (
	"io"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/notify"
)

// hold offers the guard a call that changes one file, and reports whether that has carried it out or refused it.
func (w *watcher) hold(call *notify.Call, change event.Change, at event.Place) bool {
	kind := kindOf(call)
	verdict, isHeld := w.Guard.Hold(guard.Request{
		Change: change, Kind: kind, At: at, Thread: call.Thread, Argv: call.Argv,
		Decode: func() (fileop.Call, error) { return decode(call, kind) },
	})
	switch {
	case verdict.Opened != nil:
		defer verdict.Opened.Close()
		flags, _, _ := call.OpenFlags() // They have been read once, and a call that has none gives 0.
		fd, err := call.AddDescriptor(int(verdict.Opened.Fd()), flags&unix.O_CLOEXEC != 0)
		if err != nil {
			call.Skip(unix.EMFILE)
		}
		call.Return(fd)
	case isHeld:
		w.apply(call, verdict, change)
	}
	return isHeld
}

// followDirectory is for chdir. A process stays on the mount that it has entered, so a held version has to be there first.
func (w *watcher) followDirectory(call *notify.Call) {
	if !w.View.HoldsChanges || !w.View.HasMounts {
		return
	}
	lookup, err := call.Lookup()
	if err != nil {
		return
	}
	if at, err := call.Resolve(lookup); err == nil && at.Exists {
		w.Guard.Entering(at.Path)
	}
}

// hideRemoved fails an open with O_PATH of a path whose removal is held, and reports whether it has. The kernel would let
// it succeed, and cp and mv would then take the path for a directory.
func (w *watcher) hideRemoved(call *notify.Call, flags int, inRoot bool) bool {
	if !w.Guard.HasRemovals() {
		return false
	}
	lookup, err := lookupToOpen(call, flags, inRoot)
	if err != nil {
		return false
	}
	at, err := call.Resolve(lookup)
	if err != nil || !w.Guard.LooksRemoved(at.Path) {
		return false
	}
	call.Skip(unix.ENOENT)
	return true
}

// list reads a directory for the caller if a held change alters its entries. After any failure the kernel does it.
func (w *watcher) list(call *notify.Call) {
	dir, err := call.DescriptorPath()
	if err != nil {
		return
	}
	listing := w.Guard.ListingOf(dir)
	if len(listing) == 0 {
		return
	}
	// The copy shares its position with the caller's file descriptor.
	fd, err := call.CopyDescriptor(call.Descriptor())
	if err != nil {
		return
	}
	defer unix.Close(fd)
	if !call.Waiting() {
		return
	}
	position, err := unix.Seek(fd, 0, io.SeekCurrent)
	if err != nil {
		return
	}
	const largest = 64 << 10
	entries, err := readCorrected(fd, make([]byte, min(uint32(call.Operand(1)), largest)), listing)
	if err == nil && len(entries) > 0 {
		err = call.WriteBytes(call.Operand(0), entries)
	}
	if err != nil {
		_, _ = unix.Seek(fd, position, io.SeekStart) // The same call has just worked.
		return
	}
	call.Return(len(entries))
}

// readCorrected returns no entries only at the end of the directory.
func readCorrected(fd int, buffer []byte, listing hold.Listing) ([]byte, error) {
	for {
		n, err := unix.Getdents(fd, buffer)
		if err != nil || n == 0 {
			return nil, err
		}
		if entries := listing.Correct(buffer[:n]); len(entries) > 0 {
			return entries, nil
		}
	}
}

// kindOf is for a call that changes one file.
func kindOf(call *notify.Call) fileop.Kind {
	switch call.Op {
	case notify.Open, notify.OpenHow, notify.Create:
		return fileop.Open
	case notify.Truncate:
		return fileop.Truncate
	case notify.MakeDirectory:
		return fileop.MakeDir
	case notify.MakeNode:
		if strings.HasPrefix(call.Name, "symlink") {
			return fileop.Symlink
		}
		return fileop.MakeNode
	case notify.Unlink, notify.RemoveDirectory:
		if call.Op == notify.RemoveDirectory || call.Flags()&unix.AT_REMOVEDIR != 0 {
			return fileop.RemoveDir
		}
		return fileop.Unlink
	case notify.SetMode:
		return fileop.Chmod
	case notify.SetOwner:
		return fileop.Chown
	case notify.SetTimes:
		return fileop.SetTimes
	default:
		return fileop.ChangeAttribute
	}
}

// decode reads a call's operands. Its errors are the errnos with which the call must fail.
func decode(call *notify.Call, kind fileop.Kind) (decoded fileop.Call, err error) {
	decoded.Kind = kind
	if err := checkSpelling(call, kind); err != nil {
		return decoded, err
	}
	switch kind {
	case fileop.Open:
		decoded.Flags, decoded.Mode, err = call.OpenFlagsAndMode()
	case fileop.MakeDir, fileop.MakeNode, fileop.Chmod:
		decoded.Mode = uint32(call.Operand(0))
	case fileop.Symlink:
		decoded.Target, err = call.ReadString(call.Operand(0))
	case fileop.Truncate:
		decoded.Length = int64(call.Operand(0))
	case fileop.Chown:
		decoded.UID, decoded.GID = call.IntOperand(0), call.IntOperand(1)
	case fileop.SetTimes:
		decoded.Times, err = call.Times()
	default:
	}
	if decoded.Creates() {
		umask, parseErr := strconv.ParseUint(proc.Field(call.Thread, "Umask"), 8, 32)
		if parseErr != nil {
			return decoded, unix.ESRCH
		}
		decoded.Mode &^= uint32(umask)
	}
	// All this was read by the caller's id, which may have passed to another thread.
	if !call.Waiting() {
		return decoded, unix.ESRCH
	}
	return decoded, err
}

// checkSpelling fails where the kernel would for how a path ends, which its resolved form no longer shows.
func checkSpelling(call *notify.Call, kind fileop.Kind) error {
	if call.NamesDescriptor() {
		return nil
	}
	lookup, err := call.Lookup()
	if err != nil {
		return err
	}
	trimmed := "/" + strings.TrimRight(lookup.Path, "/")
	endsInSlash := strings.HasSuffix(lookup.Path, "/")
	switch {
	case kind == fileop.RemoveDir && strings.HasSuffix(trimmed, "/."):
		return unix.EINVAL
	case kind == fileop.RemoveDir && strings.HasSuffix(trimmed, "/.."):
		return unix.ENOTEMPTY
	case kind == fileop.Open && endsInSlash:
		return unix.EISDIR
	case (kind == fileop.Symlink || kind == fileop.MakeNode) && endsInSlash:
		return unix.ENOENT
	case (kind == fileop.Unlink || kind == fileop.Truncate) && endsInSlash:
		return unix.ENOTDIR
	}
	return nil
}
