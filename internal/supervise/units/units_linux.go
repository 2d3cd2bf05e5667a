// Package units says which changes to protected paths are held, and has package hold make them.
//
// Start at [Router.TargetAt], which finds the unit of a path. calls_linux.go has the calls that name one file, and
// moves_linux.go those that name two. A call that is not held gets the guard's own verdict.
package units

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// A Router routes the calls of one run. One goroutine at a time may use it. Its functions are the guard's.
type Router struct {
	Spec *policy.View
	// Holder is nil if the run holds no changes. Only [Router.CanCopyFor] may then be called.
	Holder *hold.Holder

	// Follow makes the view show the held changes as they are.
	Follow func()
	// UnitWithoutRule returns the unit for a writable path that [policy.Spec.Protection] does not know.
	UnitWithoutRule func(event.Change, event.Place) (hold.Unit, bool)
	// Judge, JudgeMove and JudgeRemoval have the refusals that apply to a change whether or not it is held.
	Judge        func(event.Change, event.Place) verdict.Verdict
	JudgeMove    func(from, to event.Place) verdict.Verdict
	JudgeRemoval func(at event.Place, argv func() []string) verdict.Verdict
	// KindOf returns the S_IFMT bits of what the command has at a path.
	KindOf       func(path string) uint32
	IsMountPoint func(path string) bool
	// HasCoverAt reports whether the command is shown a text of cordon's at or beneath a path.
	HasCoverAt func(path string) bool
	// IsIndex reports whether path is an index of git's that the guard checks.
	IsIndex func(path string) bool

	// movedRules has the rules whose paths the run has renamed, with the new ones.
	movedRules []policy.Rule
}

func (r *Router) isWritable(path string) bool { return r.Spec.Decide(path).Access == policy.Writable }

func (r *Router) isStored(path string) bool {
	_, isStored := r.Holder.UnitOf(path)
	return isStored
}

// TargetAt returns a path with the unit in which a change to it is held, if there is one.
func (r *Router) TargetAt(change event.Change, at event.Place) hold.Target {
	target := hold.Target{Path: at.Path}
	rule, isProtected := r.Spec.Protection(at.Path)
	if isProtected && !rule.Holds || !isProtected && !r.isWritable(at.Path) {
		return target
	}
	if isProtected {
		r.Follow()
	}
	if unit, isStored := r.Holder.UnitOf(at.Path); isStored {
		target.Unit = unit
		return target
	}
	// The changes to git's config are held by setting.
	if rule.GitConfig && change != event.Remove {
		return target
	}
	// Without the parent directory the kernel answers ENOENT.
	unit, ok := r.unitAt(change, at)
	if ok && nofollow.KindOf(filepath.Dir(unit.Path)) == unix.S_IFDIR && r.Holder.CanHold(unit.Path) {
		target.Unit = unit.Path
	}
	return target
}

// CopyFoldersAhead shows the stored copy of each protected directory that git may track, before anything changes in it.
//
// The files of a copy have other inodes than the index has. git compares their content once, at the start of a series of
// commits. If the copy came later, git would take each of those files for a local change, and stop.
func (r *Router) CopyFoldersAhead() {
	for _, rule := range r.Spec.Rules {
		if !rule.Holds || !rule.IsDir || strings.Contains(rule.Path+"/", "/"+gitrepo.DotGit+"/") {
			continue
		}
		target := r.TargetAt(event.Remove, event.Place{Path: rule.Path, Exists: true})
		if target.Unit != "" && !r.isStored(rule.Path) && nofollow.KindOf(rule.Path) == unix.S_IFDIR {
			r.Holder.CopyAhead(target)
		}
	}
}

// unitAt returns the unit that a path belongs in, whether or not that is stored.
func (r *Router) unitAt(change event.Change, at event.Place) (hold.Unit, bool) {
	if rule, isProtected := r.Spec.Protection(at.Path); isProtected {
		for {
			outer, isInside := r.Spec.Protection(filepath.Dir(rule.Path))
			if !isInside || !outer.Holds {
				return hold.Unit{Path: rule.Path, Governs: rule.Governs}, rule.Holds
			}
			rule = outer
		}
	}
	if unit, ok := r.UnitWithoutRule(change, at); ok {
		return unit, true
	}
	for _, rule := range r.movedRules {
		if hostfs.Within(at.Path, rule.Path) && (!rule.GitConfig || change == event.Remove) {
			return hold.Unit{Path: rule.Path, Governs: rule.Governs}, true
		}
	}
	return hold.Unit{}, false
}

// goesWith reports whether a unit's protection is pointless once the directory dir above it has gone or moved.
func (r *Router) goesWith(unit, dir string) bool {
	if rule := r.Spec.Decide(unit); rule.Path == unit && hold.IsRemovableSecret(rule) {
		return hostfs.Within(rule.Governs, dir)
	}
	found, ok := r.unitAt(event.Remove, event.Place{Path: unit, Exists: true})
	return ok && found.Governs != "" && hostfs.Within(found.Governs, dir)
}

// rulesBeneath returns the rules, of any kind, for the paths beneath a directory.
func (r *Router) rulesBeneath(dir string) (beneath []policy.Rule) {
	for _, rules := range [][]policy.Rule{r.Spec.Rules, r.Spec.Absent, r.Spec.ProtectedLinks, r.movedRules} {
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
func (r *Router) isAboveUnits(path string) bool {
	isPinned := slices.Contains(r.Spec.Unmovable, path)
	if !isPinned && len(r.Holder.Beneath(path)) == 0 && !r.HasCoverAt(path) {
		return false
	}
	rules := r.rulesBeneath(path)
	mustStay := func(rule policy.Rule) bool { return !rule.Holds && !hold.IsRemovableSecret(rule) }
	if isPinned && len(rules) == 0 || slices.ContainsFunc(rules, mustStay) {
		return false
	}
	return r.isPlainlyWritable(path) && nofollow.KindOf(path) == unix.S_IFDIR
}

// isPlainlyWritable reports whether the command has the host's file at path, with no rule and no mount of its own.
func (r *Router) isPlainlyWritable(path string) bool {
	rule := r.Spec.Decide(path)
	_, isProtected := r.Spec.Protection(path)
	return rule.Access == policy.Writable && rule.Path != path && !isProtected && !r.IsMountPoint(path)
}

// CanCopyFor reports whether the supervisor may read, replace and remove the host's file at path for the command.
func (r *Router) CanCopyFor(path string) bool {
	return r.isPlainlyWritable(path) && !slices.Contains(r.Spec.Unmovable, path) && !r.IsIndex(path)
}

// HasProtectionBeneath reports whether a rule or a unit lies beneath path.
func (r *Router) HasProtectionBeneath(path string) bool {
	return len(r.rulesBeneath(path))+len(r.Spec.ProtectedBeneath(path))+len(r.Holder.Beneath(path)) > 0
}
