package watch

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/glob"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/guard"
	"cordon/internal/supervise/notify"
	"cordon/policies"
)

// changeMetadata judges a change of a file's mode, owner, times or extended attributes.
func (w *watcher) changeMetadata(call *notify.Call) error {
	if call.NamesDescriptor() {
		return w.changeMetadataOfOpenFile(call)
	}
	at, err := w.resolveFile(call)
	if err != nil {
		return err
	}
	if call.Name == "utimensat" && w.onlyMarksUse(call, at) {
		call.Skip(0)
		return nil
	}
	if !w.hold(call, event.Adjust, at) {
		w.applyAndReport(call, w.metadataVerdict(call, at), event.Adjust, at)
	}
	return nil
}

// changeMetadataOfOpenFile reports only a refusal. If the file was opened for writing, the sink has it already.
func (w *watcher) changeMetadataOfOpenFile(call *notify.Call) error {
	// A call such as fchmod does not take AT_FDCWD, which is negative, for the working directory.
	if call.File.IsDescriptorOnly() && call.Descriptor() < 0 {
		return unix.EBADF
	}
	at, err := call.ResolveDescriptor()
	if err != nil {
		return err
	}
	if !w.hold(call, event.Adjust, at) {
		w.apply(call, w.metadataVerdict(call, at), event.Adjust)
	}
	return nil
}

func (w *watcher) metadataVerdict(call *notify.Call, at event.Place) guard.Verdict {
	switch call.Op {
	case notify.SetMode:
		return w.Guard.Chmod(at, uint32(call.Operand(0)))
	case notify.SetAttribute:
		// An access control list is an extended attribute, and sets the mode too.
		return w.Guard.SetAttribute(at)
	default:
		return w.Guard.Change(event.Adjust, at)
	}
}

// onlyMarksUse reports whether a tool sets the time of a file in a cache only to keep it from being trimmed, while the
// host's copy is still too fresh for that. Such a call is skipped, since the overlay would copy the whole file for it.
func (w *watcher) onlyMarksUse(by event.Process, at event.Place) bool {
	const fresh = 3 * 24 * time.Hour // Go trims what it has not used for five days.
	if !at.Exists || w.View.Decide(at.Path).Access != policy.Cached {
		return false
	}
	info, err := os.Lstat(at.Path)
	if err != nil || time.Since(info.ModTime()) >= fresh {
		return false
	}
	return isUseMark(at.Path, by.Argv)
}

// isUseMark reports whether the built-in list marks.use names a path and the program that sets its time. Each entry
// reads "COMMAND LINE: PATH", and its path also covers what lies beneath. argv is called only if a path matches.
func isUseMark(path string, argv func() []string) bool {
	for _, entry := range policies.Notes.Marks.Use {
		commandPattern, pathPattern, _ := strings.Cut(entry.Value, ": ")
		if !glob.Match(pathPattern, "*", path) && !glob.Match(pathPattern+"/*", "*", path) {
			continue
		}
		words := argv()
		if len(words) > 0 && glob.Match(commandPattern, "*", filepath.Base(words[0])+" "+strings.Join(words[1:], " ")) {
			return true
		}
	}
	return false
}
