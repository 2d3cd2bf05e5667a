package watch

import (
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/notify"
)

// open judges a call that opens a file for writing, and reports one that opens it for reading.
func (w *watcher) open(call *notify.Call) {
	flags, inRoot, err := call.OpenFlags()
	switch {
	case err != nil:
		w.refuseOnError(call, err) // The flags might be for writing.
	case flags&unix.O_TMPFILE == unix.O_TMPFILE:
		// The new file has no name. Linking it to one is judged.
	case flags&writingFlags != 0 && flags&unix.O_PATH == 0:
		w.refuseOnError(call, w.openToWrite(call, flags, inRoot))
	case flags&unix.O_PATH != 0 && w.hideRemoved(call, flags, inRoot):
	case w.View.Watch >= policy.WatchReads:
		w.countOnError(call, w.openToRead(call, flags, inRoot))
	}
}

func (w *watcher) openToWrite(call *notify.Call, flags int, inRoot bool) error {
	lookup, err := lookupToOpen(call, flags, inRoot)
	if err != nil {
		return err
	}
	at, err := w.resolveForChange(call, lookup)
	switch {
	case err != nil:
		return err
	case at.Exists && mustBeNew(lookup.Path, flags):
		// The kernel fails the call with EEXIST, unless the file's removal is held.
		w.hold(call, event.Make, at)
	case flags&unix.O_CREAT != 0:
		w.judge(call, event.Create, at)
	default:
		w.judge(call, event.Write, at)
	}
	return nil
}

func (w *watcher) openToRead(call *notify.Call, flags int, inRoot bool) error {
	lookup, err := lookupToOpen(call, flags, inRoot)
	if err != nil {
		return err
	}
	at, err := call.Resolve(lookup)
	if err != nil {
		return err
	}
	readsContent := flags&(unix.O_PATH|unix.O_DIRECTORY) == 0
	w.Sink.Read(call, at, readsContent)
	return nil
}

// lookupToOpen reads the path of a call that opens a file with these flags.
func lookupToOpen(call *notify.Call, flags int, inRoot bool) (notify.Lookup, error) {
	lookup, err := call.Lookup()
	lookup.Follow = flags&unix.O_NOFOLLOW == 0 && !mustBeNew(lookup.Path, flags)
	lookup.InRoot = inRoot
	return lookup, err
}

// mustBeNew reports whether opening a path fails if anything is there, even a symlink. A path that ends in a slash is
// left out, since no file can be created by it.
func mustBeNew(path string, flags int) bool {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	return flags&exclusive == exclusive && !strings.HasSuffix(path, "/")
}

// lookAt reports a call that looks a file up without opening it.
func (w *watcher) lookAt(call *notify.Call) error {
	lookup, err := call.Lookup()
	if err != nil {
		return err
	}
	at, err := call.Resolve(lookup)
	if err != nil {
		return err
	}
	w.Sink.Read(call, at, false)
	return nil
}
