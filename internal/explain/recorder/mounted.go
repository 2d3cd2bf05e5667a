package recorder

import (
	"path/filepath"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// mountedFiles is the [fileModel] of a command that has a mount namespace. A hidden path is absent, or covered by an
// empty mask. A private directory is mounted at its usual path, so a write there looks as if it reached the host.
type mountedFiles struct{ *Recorder }

func (m mountedFiles) existsAtStart(path string, rule policy.Rule) bool {
	if !hidesHost(rule) {
		return existsOnHost(path)
	}
	isMask := rule.Path == path && m.view.Decide(filepath.Dir(path)).Access.ShowsHost()
	return isMask || m.view.LeadsSomewhere(path)
}

// takesAnyWrite is true for the terminal, which is put into the command's /dev without a rule of its own.
func (m mountedFiles) takesAnyWrite(at event.Place, rule policy.Rule) bool {
	return at.Exists && rule.Path == "/dev"
}

func (m mountedFiles) readHidden(by event.Process, at event.Place, rule policy.Rule, opens bool) {
	isPrivate := m.isPrivate(at.Path)
	if at.Exists {
		// Of the paths that exist, only masks and hidden worktrees keep anything back, and only from an open.
		isMask := rule.Path == at.Path && !isPrivate && rule.Path != "/" && rule.Path != "/dev"
		withholds := isMask || m.isHiddenWorktree(at.Path)
		if !withholds || !opens {
			return
		}
		// A glob such as deploy/* names a closed file, which ls shows like any other.
		if rule.Found && !rule.IsDir && !readsOperands(by.Argv()) {
			return
		}
	}
	if !isReadableOnHost(at.Path) {
		return
	}
	d := m.readDenial(by, at.Path, rule)
	if isPrivate {
		m.denyUnlessCreated(by, d, at.Path)
	} else {
		m.deny(by, d)
	}
}

// changedPrivate tells a tool that keeps its own files from a process that meant the host's.
func (m mountedFiles) changedPrivate(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if at.Exists {
		switch change {
		case event.Remove:
			m.denials.withdraw(event.KindWrite, at.Path) // it was a temporary file
			return
		case event.Adjust:
			return
		case event.Write:
			// An earlier command of the session may have made the file. It is still not the real one.
			change = event.Create
		default:
		}
	}
	if !change.NeedsFile() {
		m.denials.created(at.Path)
	}
	isInHome := rule.Path == m.view.Home || rule.Access == policy.Hidden && hostfs.Within(rule.Path, m.view.Home)
	if isInHome {
		m.changedInHome(by, change, at, rule)
	} else {
		m.changedOutsideHome(by, change, at, rule)
	}
}

func (m mountedFiles) changedInHome(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if !m.meansRealHome(at.Path) {
		return
	}
	// A process that writes to the name of a directory on the host means to write into it, as cp file ~/dir does.
	meansHostDir := change != event.MakeFolder && isDirOnHost(at.Path)
	if meansHostDir || !creationWorks(by, change, at) {
		m.denyMissing(by, change, at, rule)
		return
	}
	// mkdir -p makes a private copy of a directory that the host has. Only what is written into it matters.
	if change == event.MakeFolder && existsOnHost(at.Path) {
		return
	}
	m.deny(by, withReason(m.writeDenial(change, at.Path, rule), event.ReasonPrivate))
}

// changedOutsideHome is for a directory such as /tmp, in which a write that works needs no note.
func (m mountedFiles) changedOutsideHome(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if at.Exists && change != event.Replace {
		return
	}
	// Programs remove and probe fixed names there. That counts only if the caller has named the file.
	if change.NeedsFile() && !m.named[at.Path] {
		return
	}
	if !creationWorks(by, change, at) {
		m.denyMissing(by, change, at, rule)
	}
}

// creationWorks reports whether a change creates something, in a directory that exists for the process.
func creationWorks(by event.Process, change event.Change, at event.Place) bool {
	return !change.NeedsFile() && by.Find(filepath.Dir(at.Path)).Exists
}

// denyMissing records a change that needs a file or a directory which only the host has.
func (m mountedFiles) denyMissing(by event.Process, change event.Change, at event.Place, rule policy.Rule) {
	if !hostAllows(change, at) {
		return
	}
	missing := at.Path
	if !change.NeedsFile() {
		missing = filepath.Dir(at.Path)
	}
	m.denyUnlessCreated(by, m.writeDenial(change, at.Path, rule), missing)
}
