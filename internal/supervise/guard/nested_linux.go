package guard

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// Some paths that the policy lets a command write have a read-only mount: the hooks and the config of each nested
// repository, and a covered index. A command must still be able to delete such a repository, so the guard makes
// those changes on the host, where the mounts do not exist. It finds the mounts by looking at the view, because
// they move along when the repository is renamed.

// hasUnruledMount reports whether a writable path is a mount point although no rule names it.
func (g *Guard) hasUnruledMount(path string) bool {
	rule := g.spec.Decide(path)
	return rule.Access == policy.Writable && rule.Path != path && g.view.IsMountPoint(path)
}

// isMountedGitFile reports whether path is a nested repository's config, its hooks directory, or in that directory,
// and has the read-only mount.
func (g *Guard) isMountedGitFile(path string) bool {
	const hooks = "/" + gitrepo.HooksDir + "/"
	if len(g.spec.NestedGitFiles) == 0 || g.spec.Review {
		return false
	}
	if gitrepo.IsConfigName(filepath.Base(path)) && g.hasUnruledMount(path) {
		return true
	}
	// A rule that lies between the mount and the path would have a mount of its own.
	top := g.spec.Decide(path)
	if top.Access != policy.Writable {
		return false
	}
	for dir := path; len(dir) > len(top.Path) && strings.Contains(dir+"/", hooks); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == gitrepo.HooksDir && g.view.IsMountPoint(dir) {
			return true
		}
	}
	return false
}

// explainMount takes a change that the guard would allow, and gives it a note if one of these mounts refuses it.
func (g *Guard) explainMount(at event.Place) Verdict {
	if g.isCoveredIndex(at.Path) {
		return refusalOfIndex(at.Path, "it tracks a hidden file, so it can only be replaced by a rename, as git does")
	}
	if !g.isMountedGitFile(at.Path) {
		return Verdict{}
	}
	v := refusalInRepository(at)
	v.Errno = unix.EROFS
	return v
}

// explainMountsOfMove is explainMount for a rename. Programs answer EXDEV by copying and removing, which works.
func (g *Guard) explainMountsOfMove(from, to event.Place) Verdict {
	if v := g.explainMount(to); v.Refuses() {
		return v
	}
	if g.isMountedGitFile(from.Path) {
		return Verdict{Errno: unix.EXDEV}
	}
	return g.explainMount(from)
}

// removeUnderMount takes an unlinkat that the guard allows, and carries it out if one of these mounts would refuse it.
func (g *Guard) removeUnderMount(at event.Place, flags int) Verdict {
	if !at.Exists || !g.isMountedGitFile(at.Path) && !g.isCoveredIndex(at.Path) {
		return Verdict{}
	}
	dir, err := nofollow.Open(unix.AT_FDCWD, filepath.Dir(at.Path), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return verdict.Failure(err)
	}
	defer unix.Close(dir)
	if err := unix.Unlinkat(dir, filepath.Base(at.Path), flags); err != nil {
		return verdict.Failure(err)
	}
	return Verdict{Done: true}
}

// chmodUnderMount is removeUnderMount for a change of mode, as chmod -R makes to a whole repository.
func (g *Guard) chmodUnderMount(at event.Place, mode uint32) Verdict {
	if !at.Exists || !g.isMountedGitFile(at.Path) && !g.isCoveredIndex(at.Path) {
		return Verdict{}
	}
	fd, err := nofollow.OpenPath(unix.AT_FDCWD, at.Path)
	if err != nil {
		return verdict.Failure(err)
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return verdict.Failure(err)
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return Verdict{Errno: unix.EOPNOTSUPP}
	}
	if g.isCoveredIndex(at.Path) {
		mode |= stat.Mode & unix.S_IWUSR // The command has derived the mode from that of the read-only copy.
	}
	// fchmod does not take an O_PATH file descriptor.
	if err := unix.Chmod(nofollow.ProcPath(fd), mode&0o7777); err != nil {
		return verdict.Failure(err)
	}
	return Verdict{Done: true}
}
