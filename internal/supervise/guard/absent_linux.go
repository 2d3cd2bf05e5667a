package guard

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
	"cordon/internal/supervise/nofollow"
	"cordon/internal/supervise/verdict"
)

// A mount can protect only a path that exists. This file keeps a command from creating a protected path that is
// absent, either because it never existed or because the host has removed it during the run.

// refuseMakingProtected refuses to create a protected path, or a symlink on the way to one.
func (g *Guard) refuseMakingProtected(change event.Change, at event.Place) Verdict {
	rule, isProtected := g.ruleAgainstMaking(change, at.Path)
	if !isProtected {
		return Verdict{}
	}
	// Without the parent directory the kernel answers ENOENT. Under review the parent may exist only in the copy.
	if !g.spec.Review && !mayExist(filepath.Dir(at.Path)) {
		return Verdict{}
	}
	g.watchAbsent(rule)
	return verdict.Refusal(unix.EACCES, at.Path, event.ReasonProtected, rule.Origin.String())
}

func (g *Guard) ruleAgainstMaking(change event.Change, path string) (rule policy.Rule, found bool) {
	// Under review the settings in a subfolder may be written to the copy, and are checked when that is applied.
	isAbsent := func(rule policy.Rule) bool { return hostfs.Within(path, rule.Path) }
	rule, isProtected := g.spec.Protection(path)
	if isProtected && (!g.spec.Review || slices.ContainsFunc(g.spec.Absent, isAbsent)) {
		return rule, true
	}
	// event.Make covers symlinks, and one in place of a parent directory would redirect the protected path.
	if change != event.Make {
		return policy.Rule{}, false
	}
	if rules := g.protectedWithin(path); len(rules) > 0 {
		return rules[0], true
	}
	return policy.Rule{}, false
}

// protectedWithin returns the rules for the protected paths at and beneath path.
func (g *Guard) protectedWithin(path string) (rules []policy.Rule) {
	for _, rule := range g.protected {
		if hostfs.Within(rule.Path, path) {
			rules = append(rules, rule)
		}
	}
	if g.spec.Review {
		return rules
	}
	return append(rules, g.spec.ProtectedBeneath(path)...)
}

// watchAbsent adds a path that is protected by its name to those that are checked. A command that races for one is
// refused on most of its tries.
func (g *Guard) watchAbsent(rule policy.Rule) {
	const maxAbsent = 2000
	isListed := func(other policy.Rule) bool { return other.Path == rule.Path }
	if g.spec.Review || len(g.absent) >= maxAbsent || slices.ContainsFunc(g.protected, isListed) {
		return
	}
	if !slices.ContainsFunc(g.absent, isListed) && g.findOrFail(rule.Path) == "" {
		g.absent = append(g.absent, rule)
	}
}

// refuseMovingOntoProtected refuses a rename after which something in the moved tree would be at a protected path.
func (g *Guard) refuseMovingOntoProtected(from, to string) Verdict {
	if !g.isWritable(to) {
		return Verdict{}
	}
	for _, rule := range g.protectedWithin(to) {
		// A path that cannot be examined, as in a directory without search permission, may exist.
		found, err := findFileOrSymlinkAbove(from + strings.TrimPrefix(rule.Path, to))
		if found != "" || err != nil {
			return verdict.Refusal(unix.EACCES, rule.Path, event.ReasonProtected, rule.Origin.String())
		}
	}
	if g.spec.Review || nofollow.KindOf(from) != unix.S_IFDIR || !g.spec.MoveMayProtect(from, to) {
		return Verdict{}
	}
	budget := 100_000
	if rule, found := g.findNewlyProtected(from, to, &budget); found {
		return g.refusalOrCopy(verdict.Refusal(unix.EACCES, rule.Path, event.ReasonProtected, rule.Origin.String()))
	}
	if budget <= 0 {
		return verdict.CopyInstead()
	}
	return Verdict{}
}

// findNewlyProtected returns the rule for a path that is free in the tree at from, and protected at to. budget is the
// number of entries that it may still look at. It uses that up if it cannot list a directory.
func (g *Guard) findNewlyProtected(from, to string, budget *int) (rule policy.Rule, found bool) {
	names, err := nofollow.ListDir(from, *budget)
	*budget -= len(names)
	if err != nil {
		*budget = 0
	}
	for _, name := range names {
		source, target := from+"/"+name, to+"/"+name
		if _, wasProtected := g.spec.Protection(source); wasProtected || *budget <= 0 {
			continue
		}
		if rule, isProtected := g.spec.Protection(target); isProtected {
			return rule, true
		}
		kind, beneath := nofollow.KindOf(source), g.spec.ProtectedBeneath(target)
		if kind == unix.S_IFLNK && len(beneath) > 0 {
			return beneath[0], true
		}
		if kind != unix.S_IFDIR || len(beneath) == 0 && !g.spec.MoveMayProtect(source, target) {
			continue
		}
		if rule, found := g.findNewlyProtected(source, target, budget); found {
			return rule, true
		}
	}
	return policy.Rule{}, false
}

// checkAbsent reports the protected paths that have appeared since the last check.
func (g *Guard) checkAbsent() {
	stillAbsent := g.absent[:0]
	// Most of the paths share a parent that is absent too, so one lookup answers for them all.
	isAbsent := map[string]bool{}
	for _, rule := range g.absent {
		parent := filepath.Dir(rule.Path)
		if _, isKnown := isAbsent[parent]; !isKnown {
			found, err := findFileOrSymlinkAbove(parent)
			isAbsent[parent] = found == "" && err == nil
		}
		hasAppeared := !isAbsent[parent] && g.checkAbsentPath(rule)
		if !hasAppeared {
			stillAbsent = append(stillAbsent, rule)
		}
	}
	g.absent = stillAbsent
}

// checkAbsentPath reports whether something has appeared at a rule's path.
func (g *Guard) checkAbsentPath(rule policy.Rule) bool {
	path := g.findOrFail(rule.Path)
	if path == "" || path == rule.Path && hold.IsOnlyMountPoint(path) {
		return false
	}
	if path != rule.Path || !g.wasHeld(path) {
		g.report(path, event.ReasonAppeared, rule.Origin.String())
	}
	// The file may be the user's. From now on it gets a mount like any other protected file.
	if path == rule.Path && nofollow.KindOf(path) != unix.S_IFLNK {
		g.narrowing = append(g.narrowing, rule)
	}
	return true
}

// findFileOrSymlinkAbove returns path if it exists, or else the first symlink among its parents, or else "".
func findFileOrSymlinkAbove(path string) (string, error) {
	fd, err := nofollow.OpenPath(unix.AT_FDCWD, path)
	switch {
	case err == nil:
		_ = unix.Close(fd)
		return path, nil
	case errors.Is(err, unix.ELOOP):
		return findFileOrSymlinkAbove(filepath.Dir(path))
	case hostfs.IsMissing(err):
		return "", nil
	}
	return "", err
}

// findOrFail is findFileOrSymlinkAbove for the checks, and ends the run if it cannot tell. EACCES and ENAMETOOLONG
// count as "nothing there": the host's programs cannot use such a path either, and the next run does not let a
// command open up a directory that has no search permission.
func (g *Guard) findOrFail(path string) string {
	found, err := findFileOrSymlinkAbove(path)
	if err != nil && !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ENAMETOOLONG) {
		g.fail("check", path, err)
	}
	return found
}
