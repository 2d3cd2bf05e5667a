package tier

import (
	"fmt"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A Session is a run's handle on its session. A run that cannot use its session is confined no less,
// so it goes on by itself, and a note tells the user what it has had to do without.
type Session struct {
	// Session is nil if the run keeps nothing on disk.
	*session.Session
	// IsApart is set if the run shares no namespace and no cache with the session's other runs.
	IsApart bool
	Notes   []string
	// discard deletes a session that was made for this run alone. It is nil for any other.
	discard func() error
}

// OpenSession opens the session that spec names. The result must be closed.
func OpenSession(spec *policy.Spec) *Session {
	s := &Session{}
	if spec.Session.Ephemeral {
		return s
	}
	var err error
	s.Session, err = session.Open(spec)
	if err != nil {
		s.Note("nothing in the home, /tmp or a cache is kept from this run, as its session cannot be opened: %v", err)
	}
	if session.IsDiskFull(spec.StateDir, err) {
		s.Note("%s", session.FreeSpaceHint)
	}
	return s
}

// Note adds a note for the user.
func (s *Session) Note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// IsKept reports whether the session's files outlast the run.
func (s *Session) IsKept() bool { return s.Session != nil && s.discard == nil }

// IsShared reports whether the run can share namespaces and caches with the session's other runs.
func (s *Session) IsShared() bool { return s.Session != nil && !s.IsApart }

// Relocation returns where a tier without mounts is to keep the command's private directories.
// Those must be on disk, so a run with no session gets one here that ends with the run.
func (s *Session) Relocation(spec *policy.Spec) (*policy.Relocation, error) {
	if s.Session == nil {
		var err error
		s.Session, s.discard, err = session.OpenEphemeral(spec)
		if err != nil {
			return nil, err
		}
		s.IsApart = true
	}
	relocation := s.RelocatedDirs()
	s.Shorten(relocation)
	return relocation, nil
}

// Leave lets go of the session's namespaces. It must be called only after the command's last process is gone.
func (s *Session) Leave() {
	if s.Session != nil {
		s.Session.Leave()
	}
}

// Close must be called after Leave, and after the sandbox has been closed.
func (s *Session) Close() error {
	if s.Session != nil {
		s.Session.Close()
	}
	if s.discard != nil {
		return s.discard()
	}
	return nil
}
