package session

import (
	"os"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// StoredAt returns where the host keeps what the full tier's commands have at a path
// in a private folder, or have added to a cache. It returns "" if the session does not keep that.
func (s Layout) StoredAt(path string) string {
	if rule, isPrivate := s.spec.PrivateFolder(path); isPrivate && s.FolderFor(rule) != "" {
		return s.FolderFor(rule) + strings.TrimPrefix(path, rule.Path)
	}
	cache := s.spec.Decide(path)
	if cache.Access != policy.Cached {
		return ""
	}
	// One layer lies over the whole home if it can, and otherwise one over each cache.
	for _, lower := range []string{s.spec.Home, cache.Path} {
		added := s.AddedTo(lower) + strings.TrimPrefix(path, lower)
		if hostfs.Within(path, lower) && hostfs.Exists(added) {
			return added
		}
	}
	return ""
}

// StoredByAny is [Layout.StoredAt] for all of the user's sessions. It returns the paths that exist.
func StoredByAny(spec *policy.Spec, path string) (stored []string) {
	own, err := LayoutOf(spec)
	if err != nil {
		return nil
	}
	inner, isKept := strings.CutPrefix(own.StoredAt(path), own.dir)
	if !isKept {
		return nil
	}
	sessions, _ := os.ReadDir(folderOf(spec.StateDir, "")) // Without the folder there is no session.
	for _, other := range sessions {
		if candidate := folderOf(spec.StateDir, other.Name()) + inner; hostfs.Exists(candidate) {
			stored = append(stored, candidate)
		}
	}
	return stored
}
