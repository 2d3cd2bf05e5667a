package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Needless reports whether setting a file's times would only cost a copy of it in a cache's layer.
func (l *Recorder) Needless(by event.Process, at event.Place) bool {
	const fresh = 3 * 24 * time.Hour // Go trims after five days
	if !at.Exists || l.spec.Decide(at.Path).Access != policy.Cached {
		return false
	}
	info, err := os.Lstat(at.Path)
	return err == nil && time.Since(info.ModTime()) < fresh && l.hints().MarksUse(at.Path, by.Argv)
}

// Moved takes a rename that is known to be allowed.
func (l *Recorder) Moved(from, to event.Place) {
	l.renamed.Add(event.Rename{From: from.Path, To: to.Path}, len(from.Path)+len(to.Path))
	l.written.Add(to.Path, len(to.Path))
}

// Changed takes an attempt to change a path.
func (l *Recorder) Changed(by event.Process, change event.Change, at event.Place) {
	if change == event.Remove && at.Exists {
		l.removing(at.Path)
	}
	switch {
	case change == event.Remove && l.spec.Decide(at.Path).Access.ShowsHost() && holdsFiles(at.Path): // git tries, to tidy up
	case !l.reachesHost(by, change, at):
	case change == event.Remove:
		l.removed.Add(at.Path, len(at.Path))
	default:
		l.written.Add(at.Path, len(at.Path))
	}
}

// Blocked takes an attempt to change a path that is known to have failed.
func (l *Recorder) Blocked(by event.Process, change event.Change, at event.Place) {
	l.reachesHost(by, change, at)
}

// Renamed takes an attempt to rename a path.
func (l *Recorder) Renamed(by event.Process, from, to event.Place) {
	left := l.reachesHost(by, event.Remove, from)
	if from.Exists && l.reachesHost(by, event.Replace, to) && left {
		l.Moved(from, to)
	}
}

// reachesHost reports whether a change is made to the host's files. If the policy
// keeps it from them, that becomes a denial.
func (l *Recorder) reachesHost(by event.Process, change event.Change, at event.Place) bool {
	if (change == event.Make || change == event.MakeFolder) && at.Exists {
		return false
	}
	rule := l.spec.Decide(at.Path)
	isPrivate := rule.Access != policy.Writable && l.isPrivate(at.Path)
	if isPrivate && change != event.Remove && change != event.Adjust && !change.Fails(at) {
		l.writingPrivately(by, at.Path)
	}
	switch {
	case rule.Access == policy.Writable:
		if change != event.Remove && change != event.Replace || !l.pinned(by, at, rule) {
			return at.Exists || !change.NeedsFile()
		}
	case rule.Access == policy.Cached || rule.Access == policy.Device || rule.Access == policy.Processes || rule.Access == policy.Terminals:
	case at.Exists && rule.Path == "/dev" && l.spec.HasMounts: // the terminal
	case !l.spec.HasMounts && (hostfs.Within(at.Path, "/proc") || hostfs.Within(at.Path, "/dev/pts")):
	case !l.spec.HasMounts && rule.Access == policy.Private:
		l.changedMoved(by, change, at)
	case isPrivate:
		l.changedPrivately(by, change, at, rule)
	case hostAllows(change, at):
		l.deny(by, l.refusedChange(change, at.Path, rule))
	}
	return false
}

// pinned reports whether a writable path cannot be renamed or removed, and makes that a denial.
func (l *Recorder) pinned(by event.Process, at event.Place, rule policy.Rule) bool {
	d := event.Denial{Kind: event.KindWrite, Target: at.Path, Reason: event.ReasonPinned, Rule: rule.Origin.String()}
	switch folder := filepath.Dir(at.Path); {
	case slices.Contains(l.spec.Pins, at.Path):
		if i := slices.IndexFunc(l.spec.Rules, func(r policy.Rule) bool { return r.Access != policy.Writable && hostfs.Within(r.Path, at.Path) }); i >= 0 {
			d.Rule = l.spec.Rules[i].Origin.String()
		}
	case rule.Path != at.Path || l.spec.Decide(folder).Access == policy.Writable:
		return false
	case !rule.IsDir:
		d.Grant = l.grantFor(policy.GrantWrite, folder)
	}
	if hostAllows(event.Remove, at) {
		l.deny(by, d)
	}
	return true
}

// changedPrivately tells a tool that keeps its own files from someone who meant the host's.
func (l *Recorder) changedPrivately(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if change == event.Write && at.Exists {
		change = event.Create // what an earlier command of the session made is no more the real one
	}
	if change.NeedsFile() && at.Exists {
		if change == event.Remove {
			l.withdraw(denialKey{event.KindWrite, at.Path}) // it was a temporary file
		}
		return
	}
	if !change.NeedsFile() {
		l.made(at.Path)
	}
	inHome := rule.Path == l.spec.Home || rule.Access == policy.Hidden && hostfs.Within(rule.Path, l.spec.Home)
	switch {
	case !inHome && at.Exists && change != event.Replace, inHome && !l.meantForHost(at.Path):
		return
	case !inHome && change.NeedsFile() && !l.named[at.Path]:
		return
	}
	folder := filepath.Dir(at.Path)
	// Whoever writes to the name of a folder of the host's means to write into it.
	lands := !change.NeedsFile() && by.Find(folder).Exists && (change == event.MakeFolder || !inHome || !isFolder(at.Path))
	switch {
	case lands && inHome && (change != event.MakeFolder || !onHost(at.Path)):
		d := l.refusedChange(change, at.Path, rule)
		if d.Reason != event.ReasonSecret {
			d.Reason = event.ReasonPrivate
		}
		l.deny(by, d)
	case !lands && hostAllows(change, at) && change.NeedsFile():
		l.denyUnlessMade(by, l.refusedChange(change, at.Path, rule), at.Path)
	case !lands && hostAllows(change, at):
		l.denyUnlessMade(by, l.refusedChange(change, at.Path, rule), folder)
	}
}

// meantForHost reports whether whoever writes path in the home surely means the real one.
// Tools keep their state in dotfiles, so there it takes more than the host having it.
func (l *Recorder) meantForHost(path string) bool {
	if strings.HasPrefix(hostfs.Shorten(path, l.spec.Home), "~/.") {
		return l.named[path] && onHost(path) || l.hints().IsSetting(path)
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(path, l.spec.Home+"/"), "/")
	return l.named[path] || l.named[filepath.Dir(path)] && filepath.Dir(path) == l.spec.Home || onHost(l.spec.Home+"/"+top)
}

func (l *Recorder) refusedChange(change event.Change, path string, rule policy.Rule) event.Denial {
	d := l.refusedPath(event.KindWrite, path, rule)
	if rule.Access == policy.Replaced || rule.Access.ShowsHost() {
		d.Reason = event.ReasonReadOnly
		if rule.Path == l.spec.Workspace || l.spec.Decide(filepath.Dir(rule.Path)).Access == policy.Writable {
			d.Reason = event.ReasonProtected
		}
	}
	// Making, removing and replacing are changes to the folder.
	needed := path
	if (change == event.Remove || change == event.Replace && !isFolder(path)) && l.spec.Decide(filepath.Dir(path)).Access != policy.Writable {
		needed = filepath.Dir(path)
	}
	if rule.Closed { // A worktree is of use only as a whole.
		needed = strings.TrimSuffix(rule.Path, "/.git")
	}
	for !onHost(needed) {
		needed = filepath.Dir(needed)
	}
	d.Grant = l.grantFor(policy.GrantWrite, needed)
	return d
}
