package notify

import (
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/supervise/guard"
)

// obey carries a verdict out, and reports whether the call goes on to the kernel.
func (p *process) obey(v guard.Verdict, change event.Change) bool {
	switch {
	case v.Denial.Reason == event.ReasonUnsaved:
		p.ledger.Unsaved(p, change, v.Denial.Target)
	case v.Denial.Kind != "":
		p.ledger.Guarded(p, v.Denial)
		for _, other := range v.Others {
			p.ledger.Guarded(p, other)
		}
	case v.Denial.Target != "":
		// The policy's own rule explains this refusal.
		if at, err := p.resolve(lookup{dir: unix.AT_FDCWD, path: v.Denial.Target}); err == nil {
			p.ledger.Changed(p, change, at)
		}
	}
	if v.Done || v.Errno != 0 {
		p.Skip(v.Errno)
		return false
	}
	return true
}

func (p *process) change(change event.Change, at event.Place) {
	if p.obey(p.guard.Change(change, at), change) {
		p.ledger.Changed(p, change, at)
	}
}

// refuseUnresolved fails a change that the guard cannot judge, as it is not known which file it is for.
func (p *process) refuseUnresolved(cause error) {
	if errno, isKernels := kernelsError(cause); isKernels {
		p.Skip(errno)
	} else if errors.Is(cause, unix.EFAULT) {
		p.Skip(unix.EFAULT) // A bad address needs no note.
	} else {
		p.ledger.Unresolved(p, p.Name, cause)
		p.Skip(unix.EACCES)
	}
}

func (p *process) open(n name, flags uint64, inRoot bool) error {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	p.changes = flags&writingFlags != 0 && flags&unix.O_PATH == 0
	if !p.changes && !p.watchesReads() || flags&unix.O_TMPFILE == unix.O_TMPFILE {
		return nil
	}
	l, err := p.lookupOf(n, false)
	if err != nil {
		return err
	}
	// No file can be made by a name that ends in a slash.
	mustBeNew := flags&exclusive == exclusive && !strings.HasSuffix(l.path, "/")
	l.follow, l.inRoot = flags&unix.O_NOFOLLOW == 0 && !mustBeNew, inRoot
	at, err := p.resolve(l)
	switch {
	case err != nil:
		return err
	case !p.changes:
		p.ledger.Read(p, at, flags&(unix.O_PATH|unix.O_DIRECTORY) == 0)
	case mustBeNew && at.Exists:
	case flags&unix.O_CREAT != 0:
		p.change(event.Create, at)
	default:
		p.change(event.Write, at)
	}
	return nil
}

// openHow is openat2, whose struct open_how has three words: the flags, the mode and how to resolve the path.
func (p *process) openHow() error {
	how, err := p.read(p.Args[2], unix.SizeofOpenHow)
	if err != nil {
		return err
	}
	if len(how) < unix.SizeofOpenHow {
		return unix.EFAULT
	}
	flags, resolve := binary.NativeEndian.Uint64(how), binary.NativeEndian.Uint64(how[16:])
	return p.open(at0, flags, resolve&unix.RESOLVE_IN_ROOT != 0)
}

func (p *process) makeFolder(n name) error {
	at, err := p.place(n, false)
	if err != nil {
		return err
	}
	if p.obey(p.guard.MakeFolder(at, p.Argv), event.MakeFolder) {
		p.ledger.Changed(p, event.MakeFolder, at)
	}
	return nil
}

func (p *process) remove(n name) error {
	at, err := p.place(n, false)
	if errors.Is(err, errTooDeep) {
		return nil // No protected path is so long, and rm must be able to clear such a tree.
	}
	if err != nil {
		return err
	}
	if p.obey(p.guard.Remove(at, p.Argv), event.Remove) {
		p.ledger.Changed(p, event.Remove, at)
	}
	return nil
}

func (p *process) rename(source, target name, flags uint64) error {
	from, err := p.place(source, false)
	if err != nil {
		return err
	}
	to, err := p.place(target, false)
	if err != nil {
		return err
	}
	// mv first tries whether its target is free, and then moves into the folder.
	if flags&unix.RENAME_NOREPLACE != 0 && to.Exists {
		return nil
	}
	p.ledger.Moving(p, from, to)
	v := p.guard.Rename(from, to, flags&unix.RENAME_EXCHANGE != 0)
	if p.obey(v, event.Replace) {
		p.ledger.Renamed(p, from, to)
	} else if v.Done {
		p.ledger.Moved(from, to)
	}
	return nil
}

func (p *process) link(source, target name, flags uint64) error {
	var from event.Place
	var err error
	if p.namesDescriptor(source) {
		from, err = p.placeOfDescriptor(int32(p.Args[source.dir]))
	} else {
		from, err = p.place(source, flags&unix.AT_SYMLINK_FOLLOW != 0)
	}
	if err != nil {
		return err
	}
	to, err := p.place(target, false)
	if err != nil {
		return err
	}
	if p.obey(p.guard.Link(from, to), event.Write) {
		p.change(event.Make, to)
	}
	return nil
}
