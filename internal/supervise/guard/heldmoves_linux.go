package guard

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/supervise/verdict"
)

// HoldRename is [Guard.Hold] for a rename.
func (g *Guard) HoldRename(from, to event.Place, flags uint) (v Verdict, isHeld bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeStaged()
	g.keeper.CommitAt(from.Path)
	if !g.canHold() {
		return Verdict{}, false
	}
	g.holder.UncoverExcludes(from.Path)
	g.holder.UncoverExcludes(to.Path)
	if from.Exists && flags&unix.RENAME_EXCHANGE == 0 {
		g.reviveConfig(to)
	}
	switch {
	case g.holder.LooksGone(from.Path):
		return Verdict{Errno: unix.ENOENT}, true
	case !from.Exists:
		return Verdict{}, false
	case g.holder.LooksGone(to.Path):
		return verdict.CopyInstead(), true
	case flags&unix.RENAME_EXCHANGE == 0 && g.commitsFile(from, to):
		return Verdict{}, false
	case g.isKept(from.Path) && g.keeper.HasCoverAt(from.Path), g.isKept(to.Path):
		return verdict.CopyInstead(), true
	}
	return g.units.Rename(from, to, flags)
}

// HoldLink is [Guard.Hold] for a hard link.
func (g *Guard) HoldLink(from, to event.Place) (v Verdict, isHeld bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeStaged()
	if !g.canHold() || !from.Exists {
		return Verdict{}, false
	}
	return g.units.Link(from, to)
}
