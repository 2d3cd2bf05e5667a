package guard

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/supervise/checkouts"
	"cordon/internal/supervise/fileop"
	"cordon/internal/supervise/lostwork"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// followUpdate stops a git that meets a protected file while it updates a work tree, unless that change is held. It does
// so for the reasons that package checkouts gives.
func (g *Guard) followUpdate(r Request) (v Verdict, isAnswered bool) {
	path := r.At.Path
	if g.spec.Review || r.Change.Fails(r.At) {
		return Verdict{}, false
	}
	if filepath.Base(path) == checkouts.IndexLock {
		g.followIndexLock(r)
		return Verdict{}, false
	}
	update := g.updates.Of(r.Thread)
	if update == nil || r.Change == event.Adjust || !update.IsInWorkTree(path) || !g.isInWritableTree(path) {
		return Verdict{}, false
	}
	if update.IsStopped() {
		return Verdict{Errno: unix.ECANCELED}, true
	}
	rule, isProtected := g.spec.Protection(path)
	switch {
	case r.Kind == fileop.RemoveDir || rule.Masking != nil:
		// git tries to remove each directory that it may have emptied, and leaves a masked file alone.
	case isProtected && (!rule.Holds || !g.canHold()):
		return g.refusalOfUpdate(update, path, rule.Origin.String()), true
	case r.Kind == fileop.MakeDir:
	case isProtected:
		update.AddHeld(path, r.At.Exists)
	case r.Kind == fileop.Symlink && g.refuseMakingProtected(r.Change, r.At).Refuses():
		return g.refusalOfUpdate(update, path, "a symlink cannot be made on the way to a protected path"), true
	default:
		update.Add(path, r.At.Exists)
	}
	return Verdict{}, false
}

// stopIfNotHeld takes the verdict on a change that was to be held. If that is a refusal, it stops git's update.
func (g *Guard) stopIfNotHeld(r Request, v Verdict) Verdict {
	update := g.updates.Of(r.Thread)
	if update == nil || v.Denial.Reason != event.ReasonProtected || !update.IsInWorkTree(r.At.Path) {
		return v
	}
	return g.refusalOfUpdate(update, r.At.Path, v.Denial.Rule)
}

// refusalOfUpdate takes the rule that is shown to the user.
func (g *Guard) refusalOfUpdate(update *checkouts.Update, path, rule string) Verdict {
	top := workTreeAbove(path)
	v := verdict.Refusal(unix.EACCES, path, event.ReasonCheckout, rule)
	if update.IsFirst() {
		v.Denial.Reason, v.Denial.Detail = event.ReasonClone, checkouts.Finishing(top, g.spec.Dir)
	} else {
		v.Denial.Detail = update.Stop(top, g.spec.Dir)
	}
	return v
}

func (g *Guard) followIndexLock(r Request) {
	path := r.At.Path
	if r.Change == event.Remove {
		g.updates.End(path)
		return
	}
	if r.Change == event.Create && g.isWritable(path) && lostwork.IsProgram(r.Argv(), "git") {
		g.updates.Begin(r.Thread, path)
		if g.canHold() && checkouts.AppliesSeries(r.Argv()) {
			g.units.CopyFoldersAhead()
		}
	}
}

func (g *Guard) isInWritableTree(path string) bool {
	return g.isWritable(path) || g.spec.OuterWritable(path) != ""
}

// workTreeAbove returns the nearest directory above path that has a .git, or else the root.
func workTreeAbove(path string) string {
	dir := filepath.Dir(path)
	for dir != "/" && nofollow.KindOf(dir+"/"+gitrepo.DotGit) == 0 {
		dir = filepath.Dir(dir)
	}
	return dir
}
