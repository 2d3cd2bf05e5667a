package run

import (
	"fmt"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A membership is a run's part in its session.
type membership struct {
	// Session is nil if nothing is kept.
	*session.Session
	// apart is set if the run has not been able to share it.
	apart bool
	notes []string
	// discard is set for a session that is to be deleted after the run.
	discard func() error
}

// open finds the run its place. Less sharing is not less confinement,
// so where that fails the run goes on by itself, and says so.
func (m *membership) open(spec *policy.View) {
	if spec.Session.Ephemeral {
		return
	}
	var err error
	if m.Session, err = session.Open(&spec.Spec); err != nil {
		m.note("nothing in the home, /tmp or a cache is kept from this run, as its session cannot be opened: %v", err)
	}
	if session.IsDiskFull(spec.StateDir, err) {
		m.note("%s", session.FreeSpaceHint)
	}
}

func (m *membership) note(format string, args ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

// moved returns the command's own folders, for a tier without mounts. Those need a session, if only for this run.
func (m *membership) moved(spec *policy.View) (moved *policy.Relocation, err error) {
	if m.Session == nil {
		if m.Session, m.discard, err = session.OpenEphemeral(&spec.Spec); err != nil {
			return nil, err
		}
		m.apart = true
	}
	moved = m.Moved()
	m.Shorten(moved)
	return moved, nil
}
