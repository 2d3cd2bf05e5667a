package run

import (
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A store answers for the guard and the ledger what becomes of the files in a run's private folders and caches.
type store struct {
	spec    *policy.View
	session *membership
	// cachesLast is set if what is added to every cache is kept in the session.
	cachesLast bool
}

func (b *box) newStore(spec *policy.View) store {
	return store{spec, &b.session, len(b.caches.inMemory) == 0}
}

// Keeps reports whether a file at this path of the command's outlasts the run.
func (s store) Keeps(path string) bool {
	switch {
	case s.session.Session == nil || s.session.discard != nil || s.spec.IsSharedMemory(path):
		return false
	case !s.spec.HasMounts:
		return true
	case s.spec.Decide(path).Access == policy.Cached:
		return s.cachesLast
	}
	return s.session.StoredAt(path) != ""
}

// HostPath returns the real path of a file that it keeps.
func (s store) HostPath(path string) string {
	if !s.spec.HasMounts {
		return path
	}
	return s.session.StoredAt(path)
}

// InAnySession returns the real paths of the files that the user's sessions have at a path in a private folder.
func (s store) InAnySession(path string) []string { return session.StoredByAny(&s.spec.Spec, path) }
