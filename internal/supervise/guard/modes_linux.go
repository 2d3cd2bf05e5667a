package guard

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
)

// Chmod judges a change of mode.
func (g *Guard) Chmod(at event.Place, mode uint32) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spec.Decide(at.Path).GitConfig && g.isConfig(at.Path) && flipOwnersBit(at.Path, mode) {
		return Verdict{Done: true}
	}
	return g.adjust(at, mode&0o111 != 0)
}

// SetAttribute judges the setting of an extended attribute. That may be an access control list, which sets the mode.
func (g *Guard) SetAttribute(at event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.adjust(at, true)
}

func (g *Guard) adjust(at event.Place, mayMakeExecutable bool) Verdict {
	v := g.change(event.Adjust, at)
	if v.Errno == 0 && mayMakeExecutable && g.isIdleHook(at.Path) {
		v = refuseInRepository(at)
	}
	return g.settle(v, event.Adjust, at)
}

// isIdleHook reports whether path may be a hook of the user's that only lacks the right to be executed.
func (g *Guard) isIdleHook(path string) bool {
	if g.spec.Review || filepath.Base(filepath.Dir(path)) != gitrepo.HooksDir || !mayExist(path) {
		return false
	}
	if kindOf(path) == unix.S_IFDIR || unix.Access(path, unix.X_OK) == nil {
		return false
	}
	repo := g.obeyedIn(path)
	return repo != nil && !repo.created
}

// flipOwnersBit makes the one change of a config's mode that git init tries. It
// would otherwise conclude that the disk keeps no modes.
func flipOwnersBit(path string, mode uint32) bool {
	file, _, err := openRegular(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	var stat unix.Stat_t
	fd := int(file.Fd())
	return unix.Fstat(fd, &stat) == nil && (stat.Mode^mode)&0o7777&^unix.S_IXUSR == 0 && unix.Fchmod(fd, mode&0o7777) == nil
}
