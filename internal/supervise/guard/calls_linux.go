package guard

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/filetree"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// This file has a method for each kind of system call that the guard judges. Each tries the possible refusals in
// order, and the first one is the verdict. The paths are the command's, with their symlinks resolved.

// Change judges an attempt to change a path, where no other method is more specific.
func (g *Guard) Change(change event.Change, at event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.judgeAndExplain(change, at)
}

// MakeFolder judges mkdir. argv returns the caller's command line.
func (g *Guard) MakeFolder(at event.Place, argv func() []string) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lostWork.IsCopyMeantForHost(at, argv) {
		return g.lostWork.UnsavedWrite(at.Path)
	}
	if v := g.refuseRebaseWithExec(at, argv); v.Refuses() {
		return v
	}
	return g.judgeAndExplain(event.MakeFolder, at)
}

// Remove judges unlink. argv returns the caller's command line.
func (g *Guard) Remove(at event.Place, argv func() []string) Verdict { return g.remove(at, argv, 0) }

// RemoveFolder judges rmdir.
func (g *Guard) RemoveFolder(at event.Place, argv func() []string) Verdict {
	return g.remove(at, argv, unix.AT_REMOVEDIR)
}

// remove takes the flags of unlinkat.
func (g *Guard) remove(at event.Place, argv func() []string, flags int) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if v := g.refuseLosingWork(at, argv); v.Refuses() {
		return v
	}
	v := g.judge(event.Remove, at)
	if !v.Refuses() {
		v = g.removeUnderMount(at, flags)
	}
	return v
}

func (g *Guard) refuseLosingWork(removed event.Place, argv func() []string) Verdict {
	if v := g.lostWork.RefuseRemovingSource(removed.Path); v.Refuses() {
		return v
	}
	return g.lostWork.RefuseMisledRemoval(removed, argv)
}

// Rename judges a rename. swaps is set for RENAME_EXCHANGE.
func (g *Guard) Rename(from, to event.Place, swaps bool) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !from.Exists {
		return Verdict{}
	}
	if v := g.lostWork.RefuseUnsavedMove(from, to); v.Refuses() {
		return v
	}
	if g.view.needsEXDEV(from, to) {
		return Verdict{Errno: unix.EXDEV}
	}
	if !swaps && g.commitsFile(from, to) {
		return g.verdictOfKeeping(to.Path, g.keeper.Replace(from.Path, to.Path))
	}
	if g.updates.End(from.Path) {
		return Verdict{Errno: unix.ECANCELED}
	}
	v := g.judgeMove(from, to)
	if swaps && !v.Refuses() {
		v = g.judgeMove(to, from)
	}
	if !swaps && !v.Refuses() {
		v = g.commitIndex(from.Path, to.Path)
	}
	if !v.Refuses() && !v.Done {
		v = g.explainMountsOfMove(from, to)
	}
	return v
}

// Link judges the source of a hard link. The file could be written through its new name, which no rule protects.
func (g *Guard) Link(source, target event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.view.isOnlyGuarded(source.Path) || g.view.needsEXDEV(source, target) {
		return Verdict{Errno: unix.EXDEV}
	}
	if !g.spec.Review && filepath.Base(target.Path) == gitrepo.DotGit && g.isWritable(target.Path) {
		return refusalOfPointer(target.Path)
	}
	if g.isPrivate(source.Path) {
		return Verdict{}
	}
	if g.isMasked(source.Path) {
		return g.refuseUnlessMounted(source.Path) // The kernel answers EXDEV, which programs take as a cue to copy.
	}
	return g.judge(event.Write, source)
}

// Chmod judges a change of mode.
func (g *Guard) Chmod(at event.Place, mode uint32) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spec.Decide(at.Path).GitConfig && g.isGuardedConfig(at.Path) {
		chmod := chmodConfig
		if g.isMasked(at.Path) {
			chmod = g.chmodMaskedConfig
		}
		if isDone := chmod(at.Path, mode); isDone {
			return Verdict{Done: true}
		}
	}
	v := g.judgeModeChange(at, mode&0o111 != 0)
	if !v.Refuses() {
		v = g.chmodUnderMount(at, mode)
	}
	return v
}

// SetAttribute judges setxattr. The attribute may be an access control list, which also sets the mode.
func (g *Guard) SetAttribute(at event.Place) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	v := g.judgeModeChange(at, true)
	if !v.Refuses() {
		v = g.explainMount(at)
	}
	return v
}

// Executing restores lost mounts before an execve, so that the new program finds no file unmasked. After an error
// the program must not start, and the run must end.
func (g *Guard) Executing() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A run as root has many rules in /etc. Those files are rarely replaced, so they wait for the next Check.
	isInEtc := func(rule policy.Rule) bool { return hostfs.Within(rule.Path, "/etc") }
	g.takeStaged()
	g.prepareProgram()
	g.view.restoreMounts(slices.DeleteFunc(slices.Clone(g.narrowing), isInEtc))
	g.refreshCopies()
	return g.err
}

// judge has the refusals that apply to every kind of change.
func (g *Guard) judge(change event.Change, at event.Place) Verdict {
	if v := g.view.refuseAsMountWould(change, at); v.Refuses() {
		return v
	}
	if !g.isWritable(at.Path) {
		if v := g.lostWork.RefuseUnsaved(change, at); v.Refuses() {
			return v
		}
		if v := g.refuseUnlessMounted(at.Path); v.Refuses() {
			return v
		}
		return g.refuseChangingCopy(change, at)
	}
	if v := g.refuseScratchFile(change, at); v.Refuses() {
		return v
	}
	if change.Fails(at) {
		return Verdict{} // The kernel answers ENOENT or EEXIST.
	}
	if v := g.lostWork.RefuseMisledLock(change, at); v.Refuses() {
		return v
	}
	if change == event.Create {
		g.refreshBeforeLock(at.Path)
	}
	if v := g.refuseRemoteFile(change, at); v.Refuses() {
		return v
	}
	if v := g.refuseInRebase(change, at); v.Refuses() {
		return v
	}
	if v := g.refuseStoringCopy(change, at); v.Refuses() {
		return v
	}
	if v := g.refuseMakingProtected(change, at); v.Refuses() {
		return v
	}
	if g.spec.Review {
		return Verdict{} // The repositories are checked when the changes are applied.
	}
	return g.judgeInRepository(change, at)
}

// refuseScratchFile keeps a command from the file that cordon fills and then renames to a protected path. That may
// happen in another process at any moment, so it does not matter whether the file is there yet.
func (g *Guard) refuseScratchFile(change event.Change, at event.Place) Verdict {
	if g.spec.Review || change == event.Remove || filepath.Base(at.Path) != filetree.ScratchName {
		return Verdict{}
	}
	return verdict.Refusal(unix.EACCES, at.Path, event.ReasonProtected, "cordon applies changes under that name")
}

// refuseUnlessMounted is for a path that the policy does not let the command write. It makes sure that the mount
// with which the kernel will refuse the change is in place, and refuses the change itself if there can be none.
func (g *Guard) refuseUnlessMounted(path string) Verdict {
	if !slices.ContainsFunc(g.narrowing, func(rule policy.Rule) bool { return hostfs.Within(path, rule.Path) }) {
		return Verdict{}
	}
	g.view.restoreMounts(g.narrowing)
	rule := g.spec.Decide(path)
	wasRemovedByHost := isProtecting(rule) && nofollow.KindOf(rule.Path) == 0
	if wasRemovedByHost || g.err != nil {
		return verdict.Refusal(unix.EACCES, path, event.ReasonProtected, rule.Origin.String())
	}
	return Verdict{}
}

// judgeMove judges a rename, or one direction of an exchange.
func (g *Guard) judgeMove(from, to event.Place) Verdict {
	if v := g.refuseMovingMountPoints(from.Path); v.Refuses() {
		return v
	}
	if v := g.judge(event.Remove, from); v.Refuses() {
		return v
	}
	if v := g.refuseMovingOntoProtected(from.Path, to.Path); v.Refuses() {
		return v
	}
	if v := g.judge(event.Replace, to); v.Refuses() {
		return v
	}
	return g.judgeRepositoryMove(from.Path, to.Path)
}

// refuseMovingMountPoints refuses to rename a private directory that has a writable directory of the host's mounted
// below it. The kernel would move the mount along, and the policy's paths would then no longer describe it.
func (g *Guard) refuseMovingMountPoints(dir string) Verdict {
	if g.spec.Decide(dir).Access != policy.Private {
		return Verdict{}
	}
	for _, rule := range g.spec.Rules {
		if rule.Access == policy.Writable && hostfs.Within(rule.Path, dir) {
			return verdict.Refusal(unix.EBUSY, dir, event.ReasonPinned, rule.Origin.String())
		}
	}
	return Verdict{}
}

func (g *Guard) judgeModeChange(at event.Place, mayMakeExecutable bool) Verdict {
	v := g.judge(event.Adjust, at)
	if !v.Refuses() && mayMakeExecutable && g.isDisabledHook(at.Path) {
		v = refusalInRepository(at)
	}
	return v
}

func (g *Guard) judgeAndExplain(change event.Change, at event.Place) Verdict {
	v := g.judge(change, at)
	if !v.Refuses() && !change.Fails(at) {
		v = g.explainMount(at)
	}
	return v
}
