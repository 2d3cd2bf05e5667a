package filetools

import (
	"cmp"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// hostPathInSession is [view.hostPath] for a path that may lead to a file which the session stores.
func (v *view) hostPathInSession(path string, writes bool) (string, error) {
	if v.layout == nil {
		layout, err := session.LayoutOf(&v.Spec)
		if err != nil {
			return "", err
		}
		v.layout = &layout
	}
	if v.isRelocated {
		return v.hostPathWithoutMounts(path, writes)
	}
	return v.hostPathWithMounts(path, writes)
}

// isInSession reports whether dir lies in the session's directory. Call it after [view.hostPath] has returned dir.
func (v *view) isInSession(dir string) bool {
	return v.layout != nil && hostfs.Within(dir, v.layout.Folder())
}

// hostPathWithMounts redirects a path in a private directory to the session's directory that is mounted there.
func (v *view) hostPathWithMounts(path string, writes bool) (string, error) {
	resolved, rule := v.ExplainIn(v.commandPath(path), v.storedPath)
	stored := v.storedPath(resolved)
	if rule.Access == policy.Cached && !writes {
		return stored, nil
	}
	if rule.Access != policy.Private {
		return resolved, v.checkHostFile(resolved, resolved, rule, writes)
	}
	if stored == resolved || v.meansHostFile(resolved, stored, rule, writes) {
		return "", &deniedError{resolved, rule}
	}
	if !writes {
		return stored, nil
	}
	// No command may have run in the session yet.
	private, _ := v.PrivateDir(resolved)
	return stored, v.withSession(func(s *session.Session) error {
		return s.MakeFolder(s.FolderFor(private), v.ModeOf(private))
	})
}

// meansHostFile reports whether the model, in naming a path in a private directory, most likely means the host's file.
// The call is then refused, because a redirection would make the model believe that it had used that file.
func (v *view) meansHostFile(path, stored string, rule policy.Rule, writes bool) bool {
	if writes && v.IsUserArea(path) {
		return true
	}
	if hostfs.Exists(stored) {
		return false
	}
	return rule.Path == v.Home || !writes && hostfs.Exists(path)
}

// storedPath returns where the session stores what commands see at path. It returns any other path unchanged.
func (v *view) storedPath(path string) string {
	rule := v.Decide(path)
	// A directory on the way to a granted path is left as it is, so that a path through it still reaches the host's file.
	isPrivate := rule.Access == policy.Private && (path == rule.Path || !v.LeadsSomewhere(path))
	isAddedToCache := rule.Access == policy.Cached && !hostfs.Exists(path)
	if v.Session.Ephemeral || !isPrivate && !isAddedToCache {
		return path
	}
	return cmp.Or(v.layout.StoredAt(path), path)
}

// commandPath is the inverse of [view.storedPath].
func (v *view) commandPath(path string) string {
	// A mount shows the session's directory source to commands at target.
	type mount struct{ source, target string }
	var mounts []mount
	for _, rule := range v.Rules {
		switch rule.Access {
		case policy.Private:
			mounts = append(mounts, mount{v.layout.FolderFor(rule), rule.Path})
		case policy.Cached:
			// One overlay covers the whole home where the kernel allows that. Otherwise each cache has its own.
			mounts = append(mounts, mount{v.layout.AddedTo(v.Home), v.Home})
			mounts = append(mounts, mount{v.layout.AddedTo(rule.Path), rule.Path})
		default:
		}
	}
	for _, m := range mounts {
		if hostfs.Within(path, m.source) {
			return m.target + strings.TrimPrefix(path, m.source)
		}
	}
	return path
}

// hostPathWithoutMounts is for a tier whose commands use their private directories by the host's paths, through $HOME
// and $TMPDIR. Nothing is redirected there. A path in /tmp is refused, with the path that commands can see instead.
func (v *view) hostPathWithoutMounts(path string, writes bool) (string, error) {
	relocation := v.layout.RelocatedDirs()
	resolved := hostfs.RealPath(path)
	if hostfs.Within(resolved, relocation.Temporary) || !writes && hostfs.Within(resolved, relocation.Mirror) {
		return resolved, nil
	}
	rule := v.Decide(resolved)
	if rule.Access != policy.Private {
		return resolved, v.checkHostFile(resolved, resolved, rule, writes)
	}
	meansHostFile := rule.Path == v.Home || !writes && hostfs.Exists(resolved)
	if meansHostFile || v.Session.Ephemeral {
		return "", &deniedError{resolved, rule}
	}
	// The directory that the refusal names must exist by the time that the model tries again.
	err := v.withSession(func(s *session.Session) error {
		s.Shorten(relocation)
		return s.MakeFolder(relocation.Temporary, 0o700)
	})
	if err != nil {
		return "", err
	}
	instead := relocation.TemporaryName + strings.TrimPrefix(resolved, rule.Path)
	return "", refusal("on this machine, commands cannot see " + rule.Path + "; use " + instead +
		", which is in their $TMPDIR")
}

// withSession calls do while the session is open, and so cannot be removed.
func (v *view) withSession(do func(*session.Session) error) error {
	s, err := session.Open(&v.Spec)
	if err != nil {
		return err
	}
	defer s.Close()
	return do(s)
}
