package guard

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/supervise/hold"
)

// copyInstead answers a rename or a link that cannot be made. Programs then copy, and each step of that can be held.
var copyInstead = Verdict{Errno: unix.EXDEV}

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
	switch {
	case g.holder.LooksGone(from.Path):
		return Verdict{Errno: unix.ENOENT}, true
	case !from.Exists:
		return Verdict{}, false
	case g.holder.LooksGone(to.Path):
		return copyInstead, true
	case flags&unix.RENAME_EXCHANGE == 0 && g.commitsFile(from, to):
		return Verdict{}, false
	case g.isKept(from.Path) && g.keeper.HasCoverAt(from.Path), g.isKept(to.Path):
		return copyInstead, true
	}
	source, target := g.targetAt(event.Remove, from), g.targetAt(event.Replace, to)
	if source.Unit == "" && target.Unit != "" && hostfs.Within(from.Path, target.Unit) {
		source.Unit = target.Unit // A sample is becoming a hook.
	}
	if source.Unit == "" && target.Unit == "" {
		return g.holdFolderMove(from, to, flags)
	}
	if slices.ContainsFunc(slices.Concat(g.rulesBeneath(from.Path), g.rulesBeneath(to.Path)), refusesChanges) {
		return Verdict{}, false
	}
	onHost, change := from, event.Remove
	if source.Unit != "" {
		onHost, change = to, event.Replace
	}
	if source.Unit == "" || target.Unit == "" {
		if !g.canCopyFor(onHost.Path) {
			return Verdict{}, false
		}
		if g.hasProtectionBeneath(onHost.Path) {
			return copyInstead, true
		}
		if v := g.judge(change, onHost); v.refuses() {
			return v, true
		}
	}
	mayHold := func(name string) bool {
		path := onHost.Path + "/" + name
		_, isProtected := g.spec.Protection(path)
		return !isProtected && !gitrepo.IsSignificantName(name) && len(g.spec.ProtectedBeneath(path)) == 0
	}
	return g.verdictOfHolding(to.Path, g.holder.Rename(source, target, flags, mayHold)), true
}

// HoldLink is [Guard.Hold] for a hard link.
func (g *Guard) HoldLink(from, to event.Place) (v Verdict, isHeld bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.takeStaged()
	if !g.canHold() || !from.Exists {
		return Verdict{}, false
	}
	source, target := hold.Target{Path: from.Path}, g.targetAt(event.Make, to)
	source.Unit, _ = g.holder.UnitOf(from.Path)
	switch {
	case target.Unit == "" && source.Unit == "":
		return Verdict{}, false
	case target.Unit == "" || source.Unit == "" && !g.canCopyFor(from.Path):
		return copyInstead, true
	}
	return g.verdictOfHolding(to.Path, g.holder.Link(source, target)), true
}

// canCopyFor reports whether the supervisor may read, replace and remove the host's file at path for the command.
func (g *Guard) canCopyFor(path string) bool {
	return g.isPlainlyWritable(path) && !slices.Contains(g.spec.Unmovable, path) && g.checkouts[path] == nil
}

func (g *Guard) hasProtectionBeneath(path string) bool {
	return len(g.rulesBeneath(path))+len(g.spec.ProtectedBeneath(path))+len(g.holder.Beneath(path)) > 0
}

// holdFolderMove is for a rename of which neither side is in a unit. There may be units beneath either.
func (g *Guard) holdFolderMove(from, to event.Place, flags uint) (v Verdict, isHeld bool) {
	if g.wouldFillUnit(from.Path, to.Path) {
		return copyInstead, true
	}
	if !g.isAboveUnits(from.Path) || flags&unix.RENAME_NOREPLACE != 0 && to.Exists {
		return Verdict{}, false
	}
	rules := g.rulesBeneath(from.Path)
	if slices.ContainsFunc(rules, refusesChanges) {
		return Verdict{}, false // The next run might not find a secret file at its new path.
	}
	units := g.holder.Beneath(from.Path)
	for _, rule := range rules {
		if kindOf(rule.Path) != 0 {
			units = append(units, rule.Path)
		}
	}
	mustStay := func(unit string) bool { return !g.goesWith(unit, from.Path) }
	// A directory that becomes .claude, say, would put what it has at other protected paths.
	isFreeName := g.canCopyFor(to.Path) && len(g.spec.ProtectedBeneath(to.Path)) == 0 &&
		!slices.ContainsFunc(g.rulesBeneath(to.Path), refusesChanges)
	if flags&^unix.RENAME_NOREPLACE != 0 || !isFreeName || slices.ContainsFunc(units, mustStay) {
		return copyInstead, true
	}
	if v := g.judgeMove(from, to); v.refuses() {
		return v, true
	}
	if err := g.holder.RenameFolder(from.Path, to.Path, flags); err != nil {
		return g.verdictOfHolding(from.Path, err), true
	}
	// The rules' mounts have moved along.
	for _, rule := range rules {
		if hostfs.Within(rule.Governs, from.Path) {
			rule.Path, rule.Governs = to.Path+rule.Path[len(from.Path):], to.Path+rule.Governs[len(from.Path):]
			g.movedRules = append(g.movedRules, rule)
		}
	}
	return Verdict{Done: true}, true
}

// wouldFillUnit reports whether renaming a directory would put one of its files at a path whose changes are held.
func (g *Guard) wouldFillUnit(from, to string) bool {
	if !g.isWritable(to) || from == to {
		return false
	}
	for _, rule := range slices.Concat(g.rulesBeneath(to), g.spec.ProtectedBeneath(to)) {
		if rule.Holds && g.view.kindOf(from) == unix.S_IFDIR && g.view.kindOf(from+rule.Path[len(to):]) != 0 {
			return true
		}
	}
	return false
}
