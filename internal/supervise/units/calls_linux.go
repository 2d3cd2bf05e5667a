package units

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/verdict"
)

// A Request is a call that changes one file.
type Request struct {
	Change event.Change
	Kind   fileop.Kind
	At     event.Place
	// Thread is the caller's id.
	Thread int
	// Decode reads the rest of the call, and Argv the caller's command line.
	Decode func() (fileop.Call, error)
	Argv   func() []string
}

// Change carries out a call if its change is to be held, and reports whether it is.
func (r *Router) Change(call Request) (v verdict.Verdict, isHeld bool) {
	path := call.At.Path
	r.Holder.UncoverExcludes(path)
	if r.Holder.LooksGone(path) {
		if call.Kind == fileop.MakeDir {
			return verdictOfHolding(path, r.Holder.RemakeFolder(path)), true
		}
		if !call.Change.NeedsFile() && !r.Holder.LooksGone(filepath.Dir(path)) {
			return verdictOfHolding(path, &hold.RefusedError{Cause: hold.ErrOtherType}), true
		}
		return verdict.Verdict{Errno: unix.ENOENT}, true
	}
	target := r.TargetAt(call.Change, call.At)
	if rule := r.Spec.Decide(path); call.Kind == fileop.Unlink && rule.Path == path && hold.IsRemovableSecret(rule) {
		target.Unit = path
	}
	removesFolder := target.Unit == "" && call.Kind == fileop.RemoveDir && r.isAboveUnits(path)
	if target.Unit == "" && !removesFolder {
		return verdict.Verdict{}, false
	}
	if call.Change == event.Remove && r.JudgeRemoval(call.At, call.Argv).Refuses() {
		return verdict.Verdict{}, false
	}
	decoded, err := call.Decode()
	switch {
	case err != nil:
		return verdict.Failure(err), true
	case removesFolder:
		mayGo := func(unit string) bool { return r.goesWith(unit, path) }
		return verdictOfHolding(path, r.Holder.RemoveFolder(path, mayGo)), true
	case !r.isStored(path) && call.Change.Fails(call.At):
		return failureWithoutChange(call.At), true
	}
	opened, err := r.Holder.Do(target, decoded)
	v = verdictOfHolding(path, err)
	v.Opened = opened
	return v, true
}

// failureWithoutChange answers a call that fails whatever the policy says. A read-only mount might answer EROFS.
func failureWithoutChange(at event.Place) verdict.Verdict {
	if at.Exists {
		return verdict.Verdict{Errno: unix.EEXIST}
	}
	return verdict.Verdict{Errno: unix.ENOENT}
}

func verdictOfHolding(path string, err error) verdict.Verdict {
	if refused, ok := errors.AsType[*hold.RefusedError](err); ok {
		return verdict.Refusal(unix.EACCES, path, event.ReasonProtected, refused.Error())
	}
	if err != nil {
		return verdict.Failure(err)
	}
	return verdict.Verdict{Done: true}
}
