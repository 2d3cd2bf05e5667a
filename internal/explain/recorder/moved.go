package recorder

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// In the reduced tier a hidden file is there, and only opening it fails. The command's
// own home is elsewhere, and whoever misses a file in it may have meant the host's.

func (l *Recorder) readOnHost(by event.Process, at event.Place, rule policy.Rule, opens bool) {
	meant := l.spec.UsualPath(at.Path)
	isMissed := meant != at.Path && !at.Exists
	if isMissed {
		rule = l.spec.Decide(meant)
	}
	// A folder on the way to the command's own is more often named than read.
	isOnTheWay := l.spec.LeadsSomewhere(at.Path) && !l.isHiddenWorktree(at.Path)
	if rule.Access != policy.Hidden || !isMissed && (!opens || isOnTheWay) || unix.Access(meant, unix.R_OK) != nil {
		return
	}
	d := l.refusedPath(event.KindRead, meant, rule)
	d.Grant = l.grantToRead(by, meant)
	if isMissed {
		l.denyUnlessMade(by, d, at.Path)
	} else {
		l.deny(by, d)
	}
}

func (l *Recorder) changedMoved(by event.Process, change event.Change, at event.Place) {
	if !change.NeedsFile() {
		l.made(at.Path)
	}
	meant := l.spec.UsualPath(at.Path)
	if change == event.Remove && at.Exists {
		l.withdraw(denialKey{event.KindWrite, meant}) // it was a temporary file
		return
	}
	if meant == at.Path || !hostfs.Within(meant, l.spec.Home) || hostfs.Within(meant, l.spec.Workspace) ||
		l.spec.Decide(meant).Downloads || !l.meantForHost(meant) || change == event.Adjust && at.Exists {
		return
	}
	d := l.refusedChange(change, meant, l.spec.Decide(meant))
	switch folder := filepath.Dir(at.Path); {
	case onHost(folder) && (at.Exists || !change.NeedsFile()):
		if d.Reason != event.ReasonSecret {
			d.Reason = event.ReasonPrivate
		}
		if !isFolder(meant) {
			l.deny(by, d)
		}
	case hostAllows(change, event.Place{Path: meant, Exists: onHost(meant)}):
		l.denyUnlessMade(by, d, folder)
	}
}
