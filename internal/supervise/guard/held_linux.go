package guard

import (
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/hold"
)

// This file says which changes to protected paths are held, and has package hold make them. The watch asks here first.
// A call that is not held gets the verdicts of calls_linux.go. heldmoves_linux.go has the calls with two paths.

// HoldChanges lets the guard hold changes, if the policy does. Call it before [Guard.Begin], and only if the command has
// a mount namespace and a listener. root is a file descriptor of the command's root directory.
func (g *Guard) HoldChanges(root int, lay hold.LayFunc) {
	if g.spec.HoldsChanges {
		g.holder = hold.New(g.spec, root, lay)
		g.keeper.Holder = g.holder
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
	target := g.targetAt(event.Create, event.Place{Path: dir + "/pre-commit"})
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
func (g *Guard) wasHeld(path string) bool { return g.canHold() && g.holder.IsApplied(path) }

// A Request is a call that changes one file.
type Request struct {
	Change event.Change
	Kind   fileop.Kind
	At     event.Place
	// Thread is the caller's id.
	Thread int
	// Decode reads the rest of the call, and Argv the caller's command line.
	Decode func() (fileop.Call, error)
	Argv   func() []string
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
	if v, isHeld := g.holdChange(r); isHeld {
		return v, true
	}
	return g.judgeByContent(r)
}

func (g *Guard) holdChange(r Request) (v Verdict, isHeld bool) {
	if !g.canHold() {
		return Verdict{}, false
	}
	path := r.At.Path
	g.holder.UncoverExcludes(path)
	if g.holder.LooksGone(path) {
		if r.Kind == fileop.MakeDir {
			return g.verdictOfHolding(path, g.holder.RemakeFolder(path)), true
		}
		return Verdict{Errno: unix.ENOENT}, true
	}
	target := g.targetAt(r.Change, r.At)
	if rule := g.spec.Decide(path); r.Kind == fileop.Unlink && rule.Path == path && hold.IsRemovableSecret(rule) {
		target.Unit = path
	}
	removesFolder := target.Unit == "" && r.Kind == fileop.RemoveDir && g.isAboveUnits(path)
	if target.Unit == "" && !removesFolder {
		return Verdict{}, false
	}
	if r.Change == event.Remove && (g.refuseRemovingSource(path).refuses() || g.refuseMisledRemoval(r.At, r.Argv).refuses()) {
		return Verdict{}, false
	}
	call, err := r.Decode()
	switch {
	case err != nil:
		return failure(err), true
	case removesFolder:
		mayGo := func(unit string) bool { return g.goesWith(unit, path) }
		return g.verdictOfHolding(path, g.holder.RemoveFolder(path, mayGo)), true
	case !g.isStored(path) && r.Change.Fails(r.At):
		return failureWithoutChange(r.At), true
	}
	opened, err := g.holder.Do(target, call)
	v = g.verdictOfHolding(path, err)
	v.Opened = opened
	return v, true
}

// failureWithoutChange answers a call that fails whatever the policy says. A read-only mount might answer EROFS.
func failureWithoutChange(at event.Place) Verdict {
	if at.Exists {
		return Verdict{Errno: unix.EEXIST}
	}
	return Verdict{Errno: unix.ENOENT}
}

func (g *Guard) verdictOfHolding(path string, err error) Verdict {
	if refused, ok := errors.AsType[*hold.RefusedError](err); ok {
		return refusal(unix.EACCES, path, event.ReasonProtected, refused.Error())
	}
	if err != nil {
		return failure(err)
	}
	return Verdict{Done: true}
}

func (g *Guard) isStored(path string) bool {
	_, isStored := g.holder.UnitOf(path)
	return isStored
}

// targetAt returns a path with the unit in which a change to it is held, if there is one.
func (g *Guard) targetAt(change event.Change, at event.Place) hold.Target {
	target := hold.Target{Path: at.Path}
	rule, isProtected := g.spec.Protection(at.Path)
	if isProtected && !rule.Holds || !isProtected && !g.isWritable(at.Path) {
		return target
	}
	if isProtected {
		g.followHeld()
	}
	if unit, isStored := g.holder.UnitOf(at.Path); isStored {
		target.Unit = unit
		return target
	}
	// The changes to git's config are held by setting.
	if rule.GitConfig && change != event.Remove {
		return target
	}
	// Without the parent directory the kernel answers ENOENT.
	if unit, ok := g.unitAt(change, at); ok && kindOf(filepath.Dir(unit.Path)) == unix.S_IFDIR && g.holder.CanHold(unit.Path) {
		target.Unit = unit.Path
	}
	return target
}

// unitAt returns the unit that a path belongs in, whether or not that is stored.
func (g *Guard) unitAt(change event.Change, at event.Place) (hold.Unit, bool) {
	if rule, isProtected := g.spec.Protection(at.Path); isProtected {
		for {
			outer, isInside := g.spec.Protection(filepath.Dir(rule.Path))
			if !isInside || !outer.Holds {
				return hold.Unit{Path: rule.Path, Governs: rule.Governs}, rule.Holds
			}
			rule = outer
		}
	}
	if unit, ok := g.unitWithoutRule(change, at); ok {
		return unit, true
	}
	for _, rule := range g.movedRules {
		if hostfs.Within(at.Path, rule.Path) && (!rule.GitConfig || change == event.Remove) {
			return hold.Unit{Path: rule.Path, Governs: rule.Governs}, true
		}
	}
	return hold.Unit{}, false
}

// goesWith reports whether a unit's protection is pointless once the directory dir above it has gone or moved.
func (g *Guard) goesWith(unit, dir string) bool {
	if rule := g.spec.Decide(unit); rule.Path == unit && hold.IsRemovableSecret(rule) {
		return hostfs.Within(rule.Governs, dir)
	}
	found, ok := g.unitAt(event.Remove, event.Place{Path: unit, Exists: true})
	return ok && found.Governs != "" && hostfs.Within(found.Governs, dir)
}

// rulesBeneath returns the rules, of any kind, for the paths beneath a directory.
func (g *Guard) rulesBeneath(dir string) (beneath []policy.Rule) {
	for _, rules := range [][]policy.Rule{g.spec.Rules, g.spec.Absent, g.spec.ProtectedLinks, g.movedRules} {
		for i := range rules {
			if rules[i].Path != dir && hostfs.Within(rules[i].Path, dir) {
				beneath = append(beneath, rules[i])
			}
		}
	}
	return beneath
}

func refusesChanges(rule policy.Rule) bool { return !rule.Holds }

// isAboveUnits reports whether path is a plain directory of the host's that only units keep from being removed or renamed.
func (g *Guard) isAboveUnits(path string) bool {
	isPinned := slices.Contains(g.spec.Unmovable, path)
	if !isPinned && len(g.holder.Beneath(path)) == 0 && !g.keeper.HasCoverAt(path) {
		return false
	}
	rules := g.rulesBeneath(path)
	mustStay := func(rule policy.Rule) bool { return !rule.Holds && !hold.IsRemovableSecret(rule) }
	if isPinned && len(rules) == 0 || slices.ContainsFunc(rules, mustStay) {
		return false
	}
	return g.isPlainlyWritable(path) && kindOf(path) == unix.S_IFDIR
}

// isPlainlyWritable reports whether the command has the host's file at path, with no rule and no mount of its own.
func (g *Guard) isPlainlyWritable(path string) bool {
	rule := g.spec.Decide(path)
	_, isProtected := g.spec.Protection(path)
	return rule.Access == policy.Writable && rule.Path != path && !isProtected && !g.view.IsMountPoint(path)
}
