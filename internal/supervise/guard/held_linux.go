package guard

import (
	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/units"
)

// This file offers each change to package units, which holds those to protected paths. The watch asks here first, and a
// call that is not held gets the verdicts of calls_linux.go. heldmoves_linux.go has the calls with two paths.

// A Request is a call that changes one file.
type Request = units.Request

func (g *Guard) newRouter() *units.Router {
	return &units.Router{
		Spec: g.spec, Follow: g.followHeld, UnitWithoutRule: g.unitWithoutRule,
		Judge: g.judge, JudgeMove: g.judgeMove, JudgeRemoval: g.refuseLosingWork,
		KindOf: g.view.kindOf, IsMountPoint: g.view.IsMountPoint, HasCoverAt: g.keeper.HasCoverAt,
		IsIndex: func(path string) bool { return g.checkouts[path] != nil },
	}
}

// HoldChanges lets the guard hold changes, if the policy does. Call it before [Guard.Begin], and only if the command has
// a mount namespace and a listener. root is a file descriptor of the command's root directory.
func (g *Guard) HoldChanges(root int, lay hold.LayFunc) {
	if g.spec.HoldsChanges {
		g.holder = hold.New(g.spec, root, lay)
		g.keeper.Holder, g.units.Holder = g.holder, g.holder
	}
}

func (g *Guard) canHold() bool { return g.holder != nil }

// followHeld makes the view show the held changes as they are.
func (g *Guard) followHeld() {
	if g.canHold() && g.holder.Follow() {
		g.view.restoreMounts(g.narrowing)
	}
	g.keeper.Follow(g.isKept)
}

// FollowHeld is for a call that has met a placeholder, which another run has just made.
func (g *Guard) FollowHeld() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.followHeld()
}

// prepareProgram is for a program that is about to start, and may be git.
func (g *Guard) prepareProgram() {
	g.followHeld()
	if g.canHold() {
		g.holder.ExcludeRemoved()
	}
}

// Entering is for a process that is about to make dir its working directory.
func (g *Guard) Entering(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.enter(dir)
}

func (g *Guard) enter(dir string) {
	if !g.canHold() {
		return
	}
	// The question is whether the creation of a hook in it would be held.
	target := g.units.TargetAt(event.Create, event.Place{Path: dir + "/pre-commit"})
	if target.Unit != "" && hostfs.Within(dir, target.Unit) {
		g.holder.Enter(target)
	}
}

// HasRemovals reports whether [Guard.LooksRemoved] holds for any path.
func (g *Guard) HasRemovals() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.canHold() && g.holder.HasRemovals()
}

// LooksRemoved reports whether path has a mount that makes it look missing.
func (g *Guard) LooksRemoved(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.canHold() && g.holder.LooksRemoved(path)
}

// ListingOf is [hold.Holder.ListingOf].
func (g *Guard) ListingOf(dir string) hold.Listing {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.canHold() {
		return nil
	}
	return g.holder.ListingOf(dir)
}

// SettleHeld returns what has become of the held changes. Call it once no process is left, after [Guard.Finish].
func (g *Guard) SettleHeld() (hold.Outcome, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.canHold() {
		return hold.Outcome{}, nil
	}
	holder := g.holder
	defer func() { g.holder = nil }()
	return holder.Finish(g.isHarmless)
}

// isUnderHeld reports whether the command finds a held version of a directory above path. No mount is needed there.
func (g *Guard) isUnderHeld(path string) bool {
	if !g.canHold() {
		return false
	}
	unit, isHeld := g.holder.UnitOf(path)
	return isHeld && unit != path
}

// wasHeld reports whether a file of the host's is a held version that any run, or the user, has applied.
// A run that holds nothing itself meets those too.
func (g *Guard) wasHeld(path string) bool {
	if g.canHold() {
		return g.holder.IsApplied(path)
	}
	return nofollow.KindOf(path) == unix.S_IFREG && held.Of(&g.spec.Spec).HasInstalled(path)
}

// Hold answers a call if its change is to be held or staged, or if it has to stop git. It reports whether it has.
func (g *Guard) Hold(r Request) (v Verdict, isAnswered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeStaged()
	if v, isAnswered := g.followUpdate(r); isAnswered {
		return v, true
	}
	if v, isKept := g.keep(r); isKept {
		return v, true
	}
	if g.canHold() {
		if v, isHeld := g.units.Change(r); isHeld {
			return g.stopIfNotHeld(r, v), true
		}
	}
	return g.judgeByContent(r)
}

func (g *Guard) isStored(path string) bool {
	_, isStored := g.holder.UnitOf(path)
	return isStored
}
