package session

import (
	"os"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// StoredAt takes a path as a command sees it in a tier with mounts, and returns where that file is on the host.
// It works for a path in a private directory, and for a file that commands have added to a cache.
// For anything that the session does not store it returns "".
func (l Layout) StoredAt(path string) string {
	if rule, isPrivate := l.spec.PrivateDir(path); isPrivate && l.FolderFor(rule) != "" {
		return l.FolderFor(rule) + strings.TrimPrefix(path, rule.Path)
	}
	cache := l.spec.Decide(path)
	if cache.Access != policy.Cached {
		return ""
	}
	// One overlay covers the whole home where the kernel allows that. Otherwise each cache has its own.
	for _, lower := range []string{l.spec.Home, cache.Path} {
		added := l.AddedTo(lower) + strings.TrimPrefix(path, lower)
		if hostfs.Within(path, lower) && hostfs.Exists(added) {
			return added
		}
	}
	return ""
}

// StoredByAny is like [Layout.StoredAt], but looks in all of the user's sessions. It returns the paths that exist.
func StoredByAny(spec *policy.Spec, path string) (stored []string) {
	own, err := LayoutOf(spec)
	if err != nil {
		return nil
	}
	inSession, isStored := strings.CutPrefix(own.StoredAt(path), own.dir)
	if !isStored {
		return nil
	}
	sessions, _ := os.ReadDir(sessionsDir(spec.StateDir)) // Without the directory there is no session.
	for _, other := range sessions {
		if candidate := sessionDir(spec.StateDir, other.Name()) + inSession; hostfs.Exists(candidate) {
			stored = append(stored, candidate)
		}
	}
	return stored
}
