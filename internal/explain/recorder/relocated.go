package recorder

import (
	"path/filepath"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// relocatedFiles is the [fileModel] of a command that has no mount namespace. A hidden file exists, and only opening
// it fails. The private directories are at other paths, to which variables such as HOME point, so a process that
// misses a file in its home may have meant the one at the usual path on the host.
type relocatedFiles struct{ *Recorder }

func (f relocatedFiles) existsAtStart(path string, _ policy.Rule) bool { return existsOnHost(path) }

// takesAnyWrite is true for /proc and the terminals. They are the host's here, and hold no files to be granted.
func (f relocatedFiles) takesAnyWrite(at event.Place, _ policy.Rule) bool {
	return hostfs.Within(at.Path, "/proc") || hostfs.Within(at.Path, "/dev/pts")
}

func (f relocatedFiles) readHidden(by event.Process, at event.Place, rule policy.Rule, opens bool) {
	usual := f.view.UsualPath(at.Path)
	if usual != at.Path && !at.Exists {
		// The file is missing from a private directory. The host may have it.
		if rule := f.view.Decide(usual); rule.Access == policy.Hidden && isReadableOnHost(usual) {
			f.denyUnlessCreated(by, f.readDenial(by, usual, rule), at.Path)
		}
		return
	}
	// A directory above those that the command may use, such as /home, is more often named than read.
	isAncestor := f.view.LeadsSomewhere(at.Path) && !f.isHiddenWorktree(at.Path)
	if rule.Access == policy.Hidden && opens && !isAncestor && isReadableOnHost(usual) {
		f.deny(by, f.readDenial(by, usual, rule))
	}
}

func (f relocatedFiles) changedPrivate(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if rule.Access != policy.Private {
		// A hidden path inside a private directory is merely absent from it, as it is with mounts.
		mountedFiles(f).changedPrivate(by, change, at, rule)
		return
	}
	if !change.NeedsFile() {
		f.denials.created(at.Path)
	}
	usual := f.view.UsualPath(at.Path)
	if at.Exists && change == event.Remove {
		f.denials.withdraw(event.KindWrite, usual) // it was a temporary file
		return
	}
	if at.Exists && change == event.Adjust {
		return
	}
	if usual == at.Path || !f.isMeantForHost(usual) {
		return
	}

	d := f.writeDenial(change, usual, f.view.Decide(usual))
	parent := filepath.Dir(at.Path)
	works := existsOnHost(parent) && (at.Exists || !change.NeedsFile())
	switch {
	case works && isDirOnHost(usual):
		// mkdir -p makes a private copy of a directory that the host has. Only what is written into it matters.
	case works:
		f.deny(by, withReason(d, event.ReasonPrivate))
	case hostAllows(change, event.Place{Path: usual, Exists: existsOnHost(usual)}):
		f.denyUnlessCreated(by, d, parent)
	}
}

// isMeantForHost reports whether a write to the relocated copy of usual was surely meant for usual itself.
func (f relocatedFiles) isMeantForHost(usual string) bool {
	if !hostfs.Within(usual, f.view.Home) || hostfs.Within(usual, f.view.Workspace) {
		return false
	}
	// A cache of downloads is meant to be filled privately.
	return !f.view.Decide(usual).Downloads && f.meansRealHome(usual)
}
