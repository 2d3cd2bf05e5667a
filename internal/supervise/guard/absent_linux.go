package guard

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/hold"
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
	if at.Exists {
		// The file is checked before this refusal is recorded, which would count as evidence that the run made it.
		g.checkAbsent()
	}
	return refusal(unix.EACCES, at.Path, event.ReasonProtected, rule.Origin.String())
}

func (g *Guard) ruleAgainstMaking(change event.Change, path string) (rule policy.Rule, found bool) {
	// event.Make covers symlinks, and one in place of a parent directory would redirect the protected path.
	mayRedirect := func(rule policy.Rule) bool { return change == event.Make && hostfs.Within(rule.Path, path) }
	for _, rule := range g.spec.Absent {
		if mayRedirect(rule) || hostfs.Within(path, rule.Path) {
			return rule, true
		}
	}
	for _, rule := range g.readOnly {
		if mayRedirect(rule) {
			return rule, true
		}
	}
	return policy.Rule{}, false
}

// refuseMovingOntoProtected refuses a rename after which something in the moved tree would be at a protected path.
func (g *Guard) refuseMovingOntoProtected(from, to string) Verdict {
	for _, rule := range g.protected {
		if !hostfs.Within(rule.Path, to) || !g.isWritable(to) {
			continue
		}
		// A path that cannot be examined, as in a directory without search permission, may exist.
		found, err := findFileOrSymlinkAbove(from + strings.TrimPrefix(rule.Path, to))
		if found != "" || err != nil {
			return refusal(unix.EACCES, rule.Path, event.ReasonProtected, rule.Origin.String())
		}
	}
	return Verdict{}
}

// checkAbsent deals with the protected paths that have appeared since the last check.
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

// checkAbsentPath reports whether something has appeared at a rule's path and is left there.
func (g *Guard) checkAbsentPath(rule policy.Rule) bool {
	path := g.findOrFail(rule.Path)
	if path == "" || path == rule.Path && hold.IsOnlyMountPoint(path) {
		return false
	}
	if path == rule.Path && g.wasHeld(path) {
		if kindOf(path) != unix.S_IFLNK {
			g.narrowing = append(g.narrowing, rule)
		}
		return true
	}
	if isSetAside := g.setAsideOrReport(path, rule.Origin.String(), g.evidence.blamesRun(path)); isSetAside {
		return false
	}
	// The file may be the user's. From now on it gets a mount like any other protected file.
	if path == rule.Path && kindOf(path) != unix.S_IFLNK {
		g.narrowing = append(g.narrowing, rule)
	}
	return true
}

// findFileOrSymlinkAbove returns path if it exists, or else the first symlink among its parents, or else "".
func findFileOrSymlinkAbove(path string) (string, error) {
	fd, err := openPath(unix.AT_FDCWD, path)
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
