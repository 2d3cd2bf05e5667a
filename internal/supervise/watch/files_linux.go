package watch

import (
	"errors"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/notify"
)

// Each function here that takes a call returns an error only if it cannot tell which file the call is for.

// change judges a call that changes files, other than by opening one.
func (w *watcher) change(call *notify.Call) error {
	switch call.Op {
	case notify.Create:
		return w.changeFile(call, event.Create)
	case notify.Truncate:
		return w.changeFile(call, event.Write)
	case notify.MakeNode:
		return w.changeFile(call, event.Make)
	case notify.MakeDirectory:
		return w.makeDirectory(call)
	case notify.Unlink, notify.RemoveDirectory:
		return w.remove(call)
	case notify.Rename:
		return w.rename(call)
	case notify.Link:
		return w.link(call)
	default:
		return w.changeMetadata(call)
	}
}

// resolveFile returns the file that a call is about to change.
func (w *watcher) resolveFile(call *notify.Call) (event.Place, error) {
	lookup, err := call.Lookup()
	if err != nil {
		return event.Place{}, err
	}
	return w.resolveForChange(call, lookup)
}

// resolveNewFile returns the name that a link or a rename is about to create.
func (w *watcher) resolveNewFile(call *notify.Call) (event.Place, error) {
	lookup, err := call.NewLookup()
	if err != nil {
		return event.Place{}, err
	}
	return w.resolveForChange(call, lookup)
}

func (w *watcher) resolveForChange(call *notify.Call, lookup notify.Lookup) (event.Place, error) {
	lookup.Prepare = w.prepareChange
	at, err := call.Resolve(lookup)
	if err == nil && at.Path == hostfs.Placeholder {
		w.Guard.FollowHeld()
		return call.Resolve(lookup)
	}
	return at, err
}

// apply carries out the guard's verdict on a change, and reports whether the call goes on to the kernel.
func (w *watcher) apply(call *notify.Call, verdict guard.Verdict, change event.Change) bool {
	denial := verdict.Denial
	switch {
	case denial.Reason == event.ReasonUnsaved:
		w.Sink.Unsaved(call, change, denial.Target)
	case denial.Kind != "":
		w.Sink.Guarded(call, denial)
		for _, other := range verdict.Others {
			w.Sink.Guarded(call, other)
		}
	case denial.Target != "":
		// The policy's own rule for this path is the reason, and the sink finds that from the attempt.
		if at, err := call.Resolve(notify.Lookup{Dir: unix.AT_FDCWD, Path: denial.Target}); err == nil {
			w.Sink.Changed(call, change, at)
		}
	}
	if verdict.Done || verdict.Errno != 0 {
		call.Skip(verdict.Errno)
		return false
	}
	return true
}

// applyAndReport carries out the guard's verdict on a change, and reports the attempt if it goes on to the kernel.
func (w *watcher) applyAndReport(call *notify.Call, verdict guard.Verdict, change event.Change, at event.Place) {
	if w.apply(call, verdict, change) {
		w.Sink.Changed(call, change, at)
	}
}

// judge asks the guard about a change for which it has no method of its own.
func (w *watcher) judge(call *notify.Call, change event.Change, at event.Place) {
	if !w.hold(call, change, at) {
		w.applyAndReport(call, w.Guard.Change(change, at), change, at)
	}
}

func (w *watcher) changeFile(call *notify.Call, change event.Change) error {
	at, err := w.resolveFile(call)
	if err != nil {
		return err
	}
	w.judge(call, change, at)
	return nil
}

func (w *watcher) makeDirectory(call *notify.Call) error {
	at, err := w.resolveFile(call)
	if err != nil {
		return err
	}
	if !w.hold(call, event.MakeFolder, at) {
		w.applyAndReport(call, w.Guard.MakeFolder(at, call.Argv), event.MakeFolder, at)
	}
	return nil
}

func (w *watcher) remove(call *notify.Call) error {
	at, err := w.resolveFile(call)
	if errors.Is(err, notify.ErrPathTooLong) {
		return nil // No protected path is so long, and rm must be able to clear such a tree.
	}
	if err != nil {
		return err
	}
	if w.hold(call, event.Remove, at) {
		return nil
	}
	judge := w.Guard.Remove
	if kindOf(call) == fileop.RemoveDir {
		judge = w.Guard.RemoveFolder
	}
	verdict := judge(at, call.Argv)
	if goesOn := w.apply(call, verdict, event.Remove); goesOn || verdict.Done {
		w.Sink.Changed(call, event.Remove, at)
	}
	return nil
}

func (w *watcher) rename(call *notify.Call) error {
	from, err := w.resolveFile(call)
	if err != nil {
		return err
	}
	to, err := w.resolveNewFile(call)
	if err != nil {
		return err
	}
	if verdict, isHeld := w.Guard.HoldRename(from, to, uint(call.Flags())); isHeld {
		w.apply(call, verdict, event.Replace)
		return nil
	}
	// The kernel fails this call. mv makes it to learn that its target exists, and then moves into that directory.
	if call.Flags()&unix.RENAME_NOREPLACE != 0 && to.Exists {
		return nil
	}
	w.Sink.Moving(call, from, to)
	verdict := w.Guard.Rename(from, to, call.Flags()&unix.RENAME_EXCHANGE != 0)
	goesOn := w.apply(call, verdict, event.Replace)
	if goesOn {
		w.Sink.Renamed(call, from, to)
	} else if verdict.Done {
		w.Sink.Moved(from, to)
	}
	return nil
}

func (w *watcher) link(call *notify.Call) error {
	from, err := w.resolveLinkSource(call)
	if err != nil {
		return err
	}
	to, err := w.resolveNewFile(call)
	if err != nil {
		return err
	}
	if verdict, isHeld := w.Guard.HoldLink(from, to); isHeld {
		w.apply(call, verdict, event.Make)
		return nil
	}
	// The source can be written through the new name, so linking it counts as writing it.
	if w.apply(call, w.Guard.Link(from, to), event.Write) {
		if from.Exists {
			w.Sink.Read(call, from, false)
		}
		w.applyAndReport(call, w.Guard.Change(event.Make, to), event.Make, to)
	}
	return nil
}

func (w *watcher) resolveLinkSource(call *notify.Call) (event.Place, error) {
	if call.NamesDescriptor() {
		return call.ResolveDescriptor()
	}
	return w.resolveFile(call)
}
