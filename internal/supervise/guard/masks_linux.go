package guard

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/indexes"
	"cordon/internal/supervise/verdict"
)

// A masked copy must never take the place of the real file. This file keeps the copies unchanged and current, and
// keeps git from recording them. Package copies makes them, and package indexes covers git's index.

// Begin finishes the view. Call it after [Guard.KeepCovered], and before the command starts. After an error the
// command must not start.
func (g *Guard) Begin(hasListener bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.spec.HasMounts {
		return nil
	}
	if !hasListener || g.spec.Watch < policy.WatchFull {
		g.seesNoChanges = true
		g.mountCopiesUnguarded()
		return g.err
	}
	// Under review the index is in an overlay, where the guard cannot replace it.
	if g.spec.Review {
		return nil
	}
	for _, checkout := range g.spec.Checkouts {
		path := checkout.GitDir + "/" + indexes.Name
		rule := g.spec.Decide(path)
		isHostsOwn := rule.Access == policy.Writable || rule.Access == policy.ReadOnly
		if isHostsOwn && rule.Path != path && g.checkouts[path] == nil {
			g.checkouts[path] = indexes.New(checkout, g.view)
			g.checkouts[path].Refresh()
		}
	}
	for _, gitDir := range g.spec.GitDirs {
		g.showRebase(gitDir)
	}
	g.prepareProgram()
	g.enter(g.spec.Dir)
	return g.err
}

// mountCopiesUnguarded is for a run in which the guard hears of no change to a file.
func (g *Guard) mountCopiesUnguarded() {
	for _, rule := range g.narrowing {
		if rule.Masking == nil || (!rule.Masking.RecordsReads && !rule.Masking.IsTracked) {
			continue
		}
		if err := g.view.Mount(unguarded(rule)); err != nil {
			g.fail("protect", rule.Path, err)
			return
		}
	}
}

// unguarded returns the rule of a masked copy for such a run. Only a read-only mount can then refuse a write. And
// git commit -a would record the copy of a tracked file, so that is closed instead.
func unguarded(rule policy.Rule) policy.Rule {
	if rule.Masking.IsTracked {
		rule.Access, rule.Content, rule.Masking = policy.Hidden, "", nil
		return rule
	}
	return withRecordsReads(rule, false)
}

// withRecordsReads returns the rule of a masked copy, for a writable mount or for a read-only one.
func withRecordsReads(rule policy.Rule, recordsReads bool) policy.Rule {
	masking := *rule.Masking
	masking.RecordsReads = recordsReads
	rule.Masking = &masking
	return rule
}

// mountCurrent mounts a rule again. For a masked file it makes the copy anew.
func (g *Guard) mountCurrent(rule policy.Rule) error {
	current, isMasked := g.copies.Remake(rule)
	if !isMasked {
		return g.view.Mount(rule)
	}
	current.Rule.IsDir = rule.IsDir
	if g.seesNoChanges && current.Rule.Masking != nil {
		current.Rule = unguarded(current.Rule)
	}
	// Mounts pile up, so none is added for a change that does not show.
	shown, _ := g.copies.Shown(rule.Path)
	isSame := shown.Access == current.Rule.Access && shown.Content == current.Rule.Content
	if !isSame || !g.view.IsMountPoint(rule.Path) {
		if err := g.view.Mount(current.Rule); err != nil {
			return err
		}
	}
	g.copies.SetShown(current)
	return nil
}

// refreshCopies catches up with the host's changes to masked files and to indexes.
func (g *Guard) refreshCopies() {
	if g.spec.Review {
		return // The command works on the files as they were.
	}
	for _, path := range g.copies.Stale() {
		g.refreshCopy(path)
	}
	for _, checkout := range g.checkouts {
		checkout.Refresh()
	}
}

// refreshCopy is for a masked file that has changed in place, and so still has the old copy mounted on it.
func (g *Guard) refreshCopy(path string) {
	if shown, isMasked := g.copies.Shown(path); isMasked && g.view.IsMountPoint(path) {
		_ = g.mountCurrent(shown) // The old copy shows no secret either, and the next check tries again.
	}
}

// refreshBeforeLock is for the creation of a lock file, after which git reads the file that it is going to rewrite.
func (g *Guard) refreshBeforeLock(path string) {
	locked, isLock := strings.CutSuffix(path, gitrepo.LockSuffix)
	if !isLock || g.spec.Review {
		return
	}
	if filepath.Base(locked) == indexes.Name {
		g.showRebase(filepath.Dir(locked)) // git rebase --continue locks the index before it reads its list.
	}
	if checkout := g.checkouts[locked]; checkout != nil {
		checkout.Refresh()
	} else if gitrepo.IsConfigName(filepath.Base(locked)) {
		g.keeper.CommitAt(locked)
		g.keeper.Protect(locked)
		g.followHeld()
	}
}

func (g *Guard) isMasked(path string) bool {
	_, isMasked := g.copies.Shown(path)
	return isMasked
}

// refuseChangingCopy refuses what a read-only mount would, because that of a masked copy may be writable.
func (g *Guard) refuseChangingCopy(change event.Change, at event.Place) Verdict {
	changesFile := change == event.Write || change == event.Create || change == event.Adjust
	if changesFile && at.Exists && g.isMasked(at.Path) {
		return verdict.ByPolicy(unix.EROFS, at.Path)
	}
	return Verdict{}
}

// refuseStoringCopy refuses to create the loose object of a masked copy. It holds for every way in which git can come
// to store one: from an untracked file, from a file of another name, or through an index that is not covered.
func (g *Guard) refuseStoringCopy(change event.Change, at event.Place) Verdict {
	if change != event.Create && change != event.Make && change != event.Replace {
		return Verdict{}
	}
	if rule, isCopy := g.copies.StoredAt(at.Path); isCopy {
		return refusalOfRecording(rule)
	}
	return Verdict{}
}

func refusalOfRecording(rule policy.Rule) Verdict {
	return verdict.Refusal(unix.EPERM, rule.Path, event.ReasonMaskObject, rule.Origin.String())
}

// commitIndex takes a rename that the guard allows, and carries it out if it replaces an index with covered entries.
func (g *Guard) commitIndex(from, to string) Verdict {
	checkout := g.checkouts[to]
	if checkout == nil || from == to || !g.isWritable(to) {
		return Verdict{}
	}
	// The guard would read and remove the host's file, so the command must have that very file, free to rename.
	if rule := g.spec.Decide(from); rule.Access != policy.Writable || rule.Path == from || g.view.IsMountPoint(from) {
		return Verdict{}
	}
	isDone, err := checkout.Commit(from, g.copies.Named)
	if masked, ok := errors.AsType[*indexes.MaskedError](err); ok {
		return refusalOfRecording(masked.Rule)
	}
	if untracked, ok := errors.AsType[*indexes.UntrackedError](err); ok {
		path := checkout.Path + "/" + untracked.Name
		name := strings.TrimPrefix(path, g.spec.Workspace+"/")
		return refusalOfIndex(to, "git would begin to track "+hostfs.Shorten(name, g.spec.Home)+
			", which is hidden or masked, and a later git reset --hard would overwrite the real file")
	}
	if errors.Is(err, indexes.ErrUnchecked) {
		return refusalOfIndex(to, "cordon cannot read the old index or the new one, to check it for hidden files")
	}
	if err != nil {
		return verdict.Failure(err)
	}
	return Verdict{Done: isDone}
}

// indexRule names the rule in the denial of a change to an index.
const indexRule = "git must not record a hidden file"

func refusalOfIndex(path, why string) Verdict {
	v := verdict.Refusal(unix.EPERM, path, event.ReasonIndex, indexRule)
	v.Denial.Detail = why
	return v
}

// isCoveredIndex reports whether a copy is mounted on the index at a writable path. The mount stays on it when its
// git directory is renamed.
func (g *Guard) isCoveredIndex(path string) bool {
	return len(g.checkouts) > 0 && filepath.Base(path) == indexes.Name && g.hasUnruledMount(path)
}
