package units

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// Rename is [Router.Change] for a rename whose source exists.
func (r *Router) Rename(from, to event.Place, flags uint) (v verdict.Verdict, isHeld bool) {
	source, target := r.TargetAt(event.Remove, from), r.TargetAt(event.Replace, to)
	_, isProtected := r.Spec.Protection(from.Path)
	if source.Unit == "" && !isProtected && target.Unit != "" && hostfs.Within(from.Path, target.Unit) {
		source.Unit = target.Unit // A sample is becoming a hook.
	}
	if source.Unit == "" && target.Unit == "" {
		return r.holdFolderMove(from, to, flags)
	}
	if slices.ContainsFunc(slices.Concat(r.rulesBeneath(from.Path), r.rulesBeneath(to.Path)), refusesChanges) {
		return verdict.Verdict{}, false
	}
	onHost, change := from, event.Remove
	if source.Unit != "" {
		onHost, change = to, event.Replace
	}
	if source.Unit == "" || target.Unit == "" {
		if !r.CanCopyFor(onHost.Path) {
			return verdict.Verdict{}, false
		}
		// A .git file is judged by its text, which the guard sees when the program writes it.
		makesDotGit := target.Unit == "" && filepath.Base(to.Path) == gitrepo.DotGit
		if makesDotGit || r.HasProtectionBeneath(onHost.Path) {
			return verdict.CopyInstead(), true
		}
		if v := r.Judge(change, onHost); v.Refuses() {
			return v, true
		}
	}
	mayHold := func(name string) bool {
		path := onHost.Path + "/" + name
		_, isProtected := r.Spec.Protection(path)
		return !isProtected && !gitrepo.IsSignificantName(name) && len(r.Spec.ProtectedBeneath(path)) == 0
	}
	return verdictOfHolding(to.Path, r.Holder.Rename(source, target, flags, mayHold)), true
}

// Link is [Router.Change] for a hard link whose source exists.
func (r *Router) Link(from, to event.Place) (v verdict.Verdict, isHeld bool) {
	source, target := hold.Target{Path: from.Path}, r.TargetAt(event.Make, to)
	source.Unit, _ = r.Holder.UnitOf(from.Path)
	switch {
	case target.Unit == "" && source.Unit == "":
		return verdict.Verdict{}, false
	case target.Unit == "" || source.Unit == "" && !r.CanCopyFor(from.Path):
		return verdict.CopyInstead(), true
	}
	return verdictOfHolding(to.Path, r.Holder.Link(source, target)), true
}

// holdFolderMove is for a rename of which neither side is in a unit. There may be units beneath either.
func (r *Router) holdFolderMove(from, to event.Place, flags uint) (v verdict.Verdict, isHeld bool) {
	if r.wouldFillUnit(from.Path, to.Path) {
		return r.copyFolderInstead(from.Path)
	}
	if !r.isAboveUnits(from.Path) || flags&unix.RENAME_NOREPLACE != 0 && to.Exists {
		return verdict.Verdict{}, false
	}
	rules := r.rulesBeneath(from.Path)
	isMasked := func(rule policy.Rule) bool { return rule.Masking != nil }
	if slices.ContainsFunc(rules, refusesChanges) || slices.ContainsFunc(rules, isMasked) {
		return verdict.Verdict{}, false // The next run might not find a secret file at its new path.
	}
	units := r.Holder.Beneath(from.Path)
	for _, rule := range rules {
		if nofollow.KindOf(rule.Path) != 0 {
			units = append(units, rule.Path)
		}
	}
	mustStay := func(unit string) bool { return !r.goesWith(unit, from.Path) }
	// A directory that becomes .claude, say, would put what it has at other protected paths.
	isFreeName := r.CanCopyFor(to.Path) && len(r.Spec.ProtectedBeneath(to.Path)) == 0 &&
		!slices.ContainsFunc(r.rulesBeneath(to.Path), refusesChanges)
	if flags&^unix.RENAME_NOREPLACE != 0 || !isFreeName || slices.ContainsFunc(units, mustStay) {
		return r.copyFolderInstead(from.Path)
	}
	if v := r.JudgeMove(from, to); v.Refuses() {
		return v, true
	}
	if err := r.Holder.RenameFolder(from.Path, to.Path, flags); err != nil {
		return verdictOfHolding(from.Path, err), true
	}
	// The rules' mounts have moved along.
	for _, rule := range rules {
		if hostfs.Within(rule.Governs, from.Path) {
			rule.Path, rule.Governs = to.Path+rule.Path[len(from.Path):], to.Path+rule.Governs[len(from.Path):]
			r.movedRules = append(r.movedRules, rule)
		}
	}
	return verdict.Verdict{Done: true}, true
}

// copyFolderInstead tells a program to copy a directory that cannot be renamed, unless a repository relies on its place.
// mv would remove the objects and the refs after copying them, and leave the host half a repository. Such a rename goes
// on to the kernel, which answers EBUSY because each unmovable path is a mount point.
func (r *Router) copyFolderInstead(dir string) (v verdict.Verdict, isHeld bool) {
	isStayingGitDir := func(gitDir string) bool {
		if hostfs.Within(dir, gitDir) {
			return true
		}
		return hostfs.Within(gitDir, dir) && !r.goesWith(gitDir+"/"+gitrepo.HooksDir, dir)
	}
	isNeeded := filepath.Base(dir) == gitrepo.DotGit || slices.ContainsFunc(r.Spec.GitDirs, isStayingGitDir)
	if isNeeded && slices.Contains(r.Spec.Unmovable, dir) {
		return verdict.Verdict{}, false
	}
	return verdict.CopyInstead(), true
}

// wouldFillUnit reports whether renaming a directory would put one of its files at a path whose changes are held.
func (r *Router) wouldFillUnit(from, to string) bool {
	if !r.isWritable(to) || from == to {
		return false
	}
	for _, rule := range slices.Concat(r.rulesBeneath(to), r.Spec.ProtectedBeneath(to)) {
		if rule.Holds && r.KindOf(from) == unix.S_IFDIR && r.KindOf(from+rule.Path[len(to):]) != 0 {
			return true
		}
	}
	return false
}
