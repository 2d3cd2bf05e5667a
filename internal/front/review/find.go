package review

import (
	"crypto/sha256"
	"fmt"
	"os"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/session"
)

const reviewsDir = "/reviews/"

// List returns every review that has pending changes.
func List(stateDir string) []Entry {
	var entries []Entry
	dirs, _ := os.ReadDir(stateDir + reviewsDir) // It is missing until the first review.
	for _, dir := range dirs {
		if entry, err := readEntry(stateDir, dir.Name()); err == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Of returns the review of the session that spec names. It follows a project that was moved.
func Of(spec *policy.Spec) *Review {
	r := &Review{spec: spec, command: Command(spec.Session.Name), lock: notOpen}
	isTaken := map[string]bool{}
	for _, entry := range List(spec.StateDir) {
		isTaken[entry.ID] = true
		if entry.Session != spec.Session.Name || !entry.BelongsTo(spec.Workspace) {
			continue
		}
		// If two reviews match, the one that was made at this path wins.
		if r.dir == "" || entry.Project == spec.Workspace {
			r.dir = entry.dir
		}
	}
	if r.dir == "" {
		// The session's id may be taken by the changes of an earlier directory at this path.
		id := session.ID(spec.Session.Project, spec.Session.Name)
		for isTaken[id] {
			sum := sha256.Sum256([]byte(id))
			id = fmt.Sprintf("%x", sum[:8])
		}
		r.dir = spec.StateDir + reviewsDir + id
	}
	return r
}

// On returns the review, to be compared with spec's workspace and applied there. That may be any directory.
func (e Entry) On(spec *policy.Spec) *Review {
	return &Review{spec: spec, dir: e.dir, command: e.Command(), isForeign: !e.BelongsTo(spec.Workspace), lock: notOpen}
}

// Command returns the command line that lists the review's changes from anywhere.
func (e Entry) Command() string { return "cordon review --id " + shell.Quote(e.ID) }

// Command returns the command line that lists a session's changes in its project.
func Command(sessionName string) string {
	if sessionName == policy.DefaultSession {
		return "cordon review"
	}
	return "cordon review --session " + shell.Quote(sessionName)
}

// StrayNotes returns a line for each pending review whose project was moved or deleted, unless it was moved here.
func StrayNotes(here *policy.Spec) []string {
	var notes []string
	for _, entry := range List(here.StateDir) {
		if entry.IsStray() && !entry.BelongsTo(here.Workspace) {
			project := hostfs.Shorten(entry.Project, here.Home)
			notes = append(notes, project+" was moved or deleted with changes pending; see: "+entry.Command())
		}
	}
	return notes
}
