package loader

import (
	"fmt"
	"os"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// ownFolders lists cordon's folders, both those in use and their usual places,
// which a run with other XDG variables would use. Settings may be read; state may not.
func (h *host) ownFolders() map[string]effect {
	usual := func(base string) string { return hostfs.Join(h.HomeName, base+"/cordon") }
	return map[string]effect{
		h.ConfigDir: protects, usual(config.UsualConfigDir): protects,
		h.StateDir: decides, usual(config.UsualStateDir): decides,
		h.CacheDir: decides, usual(config.UsualCacheDir): decides,
	}
}

func (h *host) isOwn(path string) bool {
	for dir := range h.ownFolders() {
		if hostfs.Within(path, h.Resolve(dir).Path) {
			return true
		}
	}
	return false
}

// isShown reports whether path lies under a claim that shows the host's files.
func (r *resolver) isShown(path string) bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.Access.ShowsHost() && hostfs.Within(path, c.Path) })
}

// claimOwnFiles keeps cordon's binary, settings and state out of reach,
// whatever the policy says.
func (r *resolver) claimOwnFiles() error {
	origin := policy.Origin{Source: "cordon's own files"}
	for dir, how := range r.ownFolders() {
		at := r.Resolve(dir)
		// What does not exist cannot be covered. The command could make it and fill
		// it, or read it once the log or a session has been put there.
		// Even an ephemeral run without a log may put its private folders there.
		isNeeded := dir == r.StateDir && (r.spec.Log || !r.spec.Session.Ephemeral || r.isShown(at.Path))
		if at.IsMissing() && (r.isWritable(at.Path) || isNeeded) {
			if err := os.MkdirAll(at.Path, 0o700); err != nil && r.isWritable(at.Path) {
				return fmt.Errorf("cannot keep %s from the command: %w", r.Short(dir), err)
			}
			clear(r.Nodes)
			at = r.Resolve(dir)
		}
		r.narrow(at, claim{effect: how, rank: rankOwn}, origin)
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	r.narrow(r.Resolve(binary), claim{effect: protects, rank: rankOwn}, origin)
	return nil
}
