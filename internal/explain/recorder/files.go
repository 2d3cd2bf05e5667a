package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Read records an attempt to open a path. If opens is false, the process only looked at it, as stat does.
func (r *Recorder) Read(by event.Process, at event.Place, opens bool) {
	if rule := r.view.Decide(at.Path); hidesHost(rule) {
		r.files.readHidden(by, at, rule, opens)
	}
}

// hidesHost reports whether a rule gives the command nothing of what the host has at a path.
func hidesHost(rule policy.Rule) bool {
	return rule.Access == policy.Hidden || rule.Access == policy.Private
}

// Changed records an attempt to change a path, before its result is known.
func (r *Recorder) Changed(by event.Process, change event.Change, at event.Place) {
	if change == event.Remove {
		r.recordRemoval(by, at)
		return
	}
	if r.recordAttempt(by, change, at) {
		r.written.Add(at.Path, len(at.Path))
	}
}

func (r *Recorder) recordRemoval(by event.Process, at event.Place) {
	if at.Exists {
		r.updateMovesAfterRemoval(at.Path)
	}
	// git tidies up by calling rmdir on directories that may not be empty. That fails outside the sandbox too.
	if r.view.Decide(at.Path).Access.ShowsHost() && isNonEmptyDirOnHost(at.Path) {
		return
	}
	if r.recordAttempt(by, event.Remove, at) {
		r.removed.Add(at.Path, len(at.Path))
	}
}

// Blocked records an attempt to change a path that is known to have failed.
func (r *Recorder) Blocked(by event.Process, change event.Change, at event.Place) {
	r.recordAttempt(by, change, at)
}

// Renamed records an attempt to rename a path, before its result is known.
func (r *Recorder) Renamed(by event.Process, from, to event.Place) {
	removesSource := r.recordAttempt(by, event.Remove, from)
	if !from.Exists {
		return
	}
	replacesTarget := r.recordAttempt(by, event.Replace, to)
	if removesSource && replacesTarget {
		r.Moved(from, to)
	}
}

// Moved records a rename among the host's files that is known to be allowed.
func (r *Recorder) Moved(from, to event.Place) {
	r.renamed.Add(event.Rename{From: from.Path, To: to.Path}, len(from.Path)+len(to.Path))
	r.written.Add(to.Path, len(to.Path))
}

// Unsaved records a change that the guard refused because it would have gone to a private directory.
// path is the one on the host that the command meant.
func (r *Recorder) Unsaved(by event.Process, change event.Change, path string) {
	d := r.writeDenial(change, path, r.view.Decide(path))
	if d.Reason != event.ReasonSecret {
		d.Reason = event.ReasonUnsaved
		d.Rule = defaultRule
		d.IsRenameTarget = change == event.Replace
	}
	r.deny(by, d)
}

// recordAttempt records a denial if the policy keeps a change from the host's files. It reports whether the change
// does reach them.
func (r *Recorder) recordAttempt(by event.Process, change event.Change, at event.Place) (reachesHost bool) {
	if change.NeedsFreeName() && at.Exists {
		return false
	}
	rule := r.view.Decide(at.Path)
	if rule.Access == policy.Writable {
		if change == event.Remove || change == event.Replace {
			if d, isFixed := r.fixedPathDenial(at.Path, rule); isFixed {
				r.denyIfHostAllows(by, d, event.Remove, at)
				return false
			}
		}
		return !change.Fails(at)
	}

	isPrivate := r.isPrivate(at.Path)
	leavesContent := change != event.Remove && change != event.Adjust && !change.Fails(at)
	if isPrivate && leavesContent {
		r.trackLeftover(by, at.Path)
	}
	switch {
	case keepsWritesInside(rule.Access) || r.files.takesAnyWrite(at, rule):
		// It works, and there is nothing to report.
	case isPrivate:
		r.files.changedPrivate(by, change, at, rule)
	case hostAllows(change, at):
		r.deny(by, r.writeDenial(change, at.Path, rule))
	}
	return false
}

func (r *Recorder) denyIfHostAllows(by event.Process, d event.Denial, change event.Change, at event.Place) {
	if hostAllows(change, at) {
		r.deny(by, d)
	}
}

// keepsWritesInside reports whether writes to a path work without changing any file of the host's.
func keepsWritesInside(access policy.Access) bool {
	switch access {
	case policy.Cached, policy.Device, policy.Processes, policy.Terminals:
		return true
	default:
		return false
	}
}

// fixedPathDenial returns the denial for a path that is writable but cannot be renamed or removed. Either another
// rule relies on its place, or it was granted without the directory that holds it.
func (r *Recorder) fixedPathDenial(path string, rule policy.Rule) (d event.Denial, isFixed bool) {
	d = event.Denial{Kind: event.KindWrite, Target: path, Reason: event.ReasonPinned}
	if slices.Contains(r.view.Unmovable, path) && !hasBecomeAFile(path) {
		// The rule to name is the one that protects something beneath the path.
		for _, inner := range r.view.Rules {
			if inner.Access != policy.Writable && hostfs.Within(inner.Path, path) {
				rule = inner
				break
			}
		}
		d.Rule = rule.Origin.String()
		return d, true
	}
	parent := filepath.Dir(path)
	if rule.Path != path || r.isWritable(parent) {
		return event.Denial{}, false
	}
	d.Rule = rule.Origin.String()
	if !rule.IsDir {
		d.Grant = r.grantFor(policy.GrantWrite, parent)
	}
	return d, true
}

// meansRealHome reports whether a process that writes path in the private home surely meant the real home.
func (r *Recorder) meansRealHome(path string) bool {
	home := r.view.Home
	// Tools keep their own state in dotfiles, so it is not enough that the host has one of that name.
	if strings.HasPrefix(hostfs.Shorten(path, home), "~/.") {
		return r.named[path] && existsOnHost(path) || r.hints.IsSetting(path)
	}
	isInNamedHome := filepath.Dir(path) == home && r.named[home] // as in cp file ~
	topName, _, _ := strings.Cut(strings.TrimPrefix(path, home+"/"), "/")
	return r.named[path] || isInNamedHome || existsOnHost(home+"/"+topName)
}

// hasBecomeAFile is for a directory that a command may have removed, together with the protected files in it.
func hasBecomeAFile(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.Mode().IsRegular()
}
