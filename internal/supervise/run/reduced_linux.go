package run

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
	"cordon/landlock"
	"cordon/seccomp"
)

// The reduced tier has no namespaces. A reaper takes pid 1's place, Landlock alone
// hides and confines the host's files, and package mediate stands in for the rest.

// startReaper replaces the full tier's pid 1.
func (b *box) startReaper() error {
	b.discardGuess()
	return b.fork(func() (*spawn.Tree, error) { return spawn.StartReaper(settleReaper()) })
}

// settleReaper cannot empty the bounding set, which takes a capability. But with no_new_privs execve gives none back.
func settleReaper() []spawn.Step {
	return slices.Concat(concealInit(), forswearPrivileges(-1), dropCapabilities())
}

// moveFolders makes the command's own folders in its session, and changes spec to match.
func (b *box) moveFolders(spec *policy.View) error {
	m := &b.session
	moved, err := m.moved(spec)
	if err != nil {
		return err
	}
	if err := policy.Reduce(spec, moved); err != nil {
		return err
	}
	if err := m.Furnish(spec); err != nil {
		return err
	}
	return m.Ready()
}

func enterFolder(spec *policy.View) []spawn.Step {
	return slices.Concat(
		spawn.For("enter the working directory "+spec.Dir, spawn.Chdir(spec.Dir)),
		spawn.For("tie the command to the reaper", spawn.Prctl(unix.PR_SET_PDEATHSIG, spawn.Int(int(unix.SIGKILL)))))
}

func (c *caller) host() *seccomp.Host {
	abi := c.landlockABI
	return &seccomp.Host{
		ClosesTruncation: abi >= guarantee.ABITruncation, ClosesDevices: abi >= guarantee.ABIDevices,
		ClosesSignals: abi >= guarantee.ABIScopes, ClosesUnixSockets: abi >= guarantee.ABIUnixSockets,
	}
}

// hostRules are Landlock's, for the host's own files.
func hostRules(spec *policy.View) (rules []landlock.Rule, err error) {
	for _, rule := range spec.Rules {
		access := landlockAccess[rule.Access]
		if rule.Access == policy.Private {
			access |= landlock.Connect // the session's other runs may listen there
		}
		switch {
		case isCovered(rules, rule.Path, access):
		case rule.Access == policy.ReadOnly && rule.IsDir:
			if rules, err = carve(rules, rule.Path, spec.Holes(rule.Path)); err != nil {
				return nil, err
			}
		default:
			rules = append(rules, landlock.Rule{Path: rule.Path, IsDir: rule.IsDir, Access: access})
		}
	}
	return rules, nil
}

// carve lets a folder be read but for its holes. Landlock cannot take away, so it grants what lies beside each.
func carve(rules []landlock.Rule, dir string, holes []string) ([]landlock.Rule, error) {
	const mostRules = 20_000
	if len(holes) == 0 {
		return append(rules, landlock.Rule{Path: dir, IsDir: true, Access: readAccess}), nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsPermission(err) {
		return nil, fmt.Errorf("cannot hide %s: %w", holes[0], err)
	}
	if len(rules)+len(entries) > mostRules {
		return nil, fmt.Errorf("the reduced tier cannot hide %s among so many entries of %s", holes[0], dir)
	}
	rules = append(rules, landlock.Rule{Path: dir, IsDir: true, Access: landlock.List})
	for _, entry := range entries {
		path := strings.TrimSuffix(dir, "/") + "/" + entry.Name()
		beneath := slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !hostfs.Within(hole, path) })
		switch {
		case slices.Contains(beneath, path) || entry.Type()&^fs.ModeDir != 0:
		case len(beneath) > 0:
			if rules, err = carve(rules, path, beneath); err != nil {
				return nil, err
			}
		default:
			rules = append(rules, landlock.Rule{Path: path, IsDir: entry.IsDir(), Access: readAccess, Optional: true})
		}
	}
	return rules, nil
}
