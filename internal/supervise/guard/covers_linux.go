package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// When the host replaces a file, as editors and git do, the kernel drops the
// mount on it. covers puts that back.
type covers struct {
	// view is a descriptor of the command's root folder.
	view  int
	cover func(rule policy.Rule, folder int) error
	rules []policy.Rule
}

// KeepCovered gives the guard the command's root folder, before any call is judged.
// cover mounts a rule anew, in the folder of the view that a descriptor names.
func (g *Guard) KeepCovered(view int, cover func(rule policy.Rule, folder int) error) {
	g.covers.view, g.covers.cover = view, cover
}

// coveredRules lists the rules that only a mount enforces, as they take from a tree that is granted.
func coveredRules(spec *policy.View) []policy.Rule {
	return slices.DeleteFunc(slices.Clone(spec.Rules), func(rule policy.Rule) bool {
		under := spec.Decide(filepath.Dir(rule.Path)).Access
		hides := rule.Access == policy.Hidden || rule.Access == policy.Replaced
		protects := rule.Access == policy.ReadOnly || rule.Access == policy.Cached
		covered := hides && under.ShowsHost() || protects && under == policy.Writable
		return !covered
	})
}

// Executing is told that a program is about to start, which must not find a file uncovered.
// After an error that must not happen, and the run must end.
func (g *Guard) Executing() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Root has many rules in /etc. They rarely need it, and can wait for the next check.
	g.mend(slices.DeleteFunc(slices.Clone(g.covers.rules), func(rule policy.Rule) bool { return hostfs.Within(rule.Path, "/etc") }))
	return g.err
}

// mendBefore sees to it that the kernel refuses the change to path that is about to be tried.
func (g *Guard) mendBefore(path string) Verdict {
	if !slices.ContainsFunc(g.covers.rules, func(rule policy.Rule) bool { return hostfs.Within(path, rule.Path) }) {
		return Verdict{}
	}
	g.mend(g.covers.rules)
	// There is nothing to mount on while the host has it removed.
	if rule := g.spec.Decide(path); rule.Access == policy.ReadOnly && kindOf(rule.Path) == 0 || g.err != nil {
		return refusal(unix.EACCES, path, event.ReasonProtected, rule.Origin.String())
	}
	return Verdict{}
}

func (g *Guard) mend(rules []policy.Rule) {
	if !g.spec.HasMounts {
		return
	}
	for _, rule := range rules {
		if g.err == nil {
			g.mendOne(rule)
		}
	}
}

func (g *Guard) mendOne(rule policy.Rule) {
	const tries = 5 // The host may be replacing it again.
	var cause error
	for try := 0; ; try++ {
		kind, covered, err := g.inView(rule.Path)
		if err != nil {
			g.fail("check", rule.Path, err)
			return
		}
		if covered {
			return
		}
		if try == tries {
			g.err = fmt.Errorf("ended the run: %s was replaced, and cannot be made %v again: %w",
				hostfs.Shorten(rule.Path, g.spec.Home), rule.Access, cause)
			return
		}
		rule.IsDir = kind == unix.S_IFDIR
		if cause = g.coverAgain(rule, kind); cause != nil {
			continue
		}
		cause = errors.New("it keeps changing")
		if !rule.Routine {
			g.report(rule.Path, event.ReasonReplaced, rule.Origin.String(), "")
		}
	}
}

// inView reports whether the command finds a mount at path, or nothing at all.
func (g *Guard) inView(path string) (kind uint32, covered bool, err error) {
	fd, err := locate(g.covers.view, path[1:])
	switch {
	case errors.Is(err, unix.ELOOP):
		return unix.S_IFLNK, false, nil
	case hostfs.IsMissing(err) || errors.Is(err, unix.EACCES):
		// Through a closed folder nothing is reached for now, and the next check looks again.
		return 0, true, nil
	case err != nil:
		return 0, false, err
	}
	defer unix.Close(fd)
	var stat unix.Statx_t
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &stat)
	return uint32(stat.Mode) & unix.S_IFMT, stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err
}

func (g *Guard) coverAgain(rule policy.Rule, kind uint32) error {
	switch {
	case kind == unix.S_IFLNK:
		return errors.New("it is now reached through a symlink")
	case rule.Access == policy.Cached:
		return errors.New("it is a cache")
	}
	dir := filepath.Dir(rule.Path)
	folder, err := locate(g.covers.view, "."+dir)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	var inside, outside unix.Stat_t
	if unix.Fstat(folder, &inside) != nil || unix.Lstat(dir, &outside) != nil || inside.Dev != outside.Dev || inside.Ino != outside.Ino {
		return errors.New("its folder has been moved")
	}
	return g.covers.cover(rule, folder)
}
