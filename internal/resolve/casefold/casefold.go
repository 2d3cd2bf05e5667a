// Package casefold refuses a policy whose rules a case-insensitive file system would defeat.
//
// On Linux a mount covers one spelling of a name, and the guard compares names byte by byte. Where a file system
// ignores case, .ENV and .git/CONFIG would get past both, so cordon does not run there.
//
// casefold.go chooses the directories that matter, and detect.go examines one.
package casefold

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Check fails if a directory that ignores case lies on the way to a path that is written, protected or hidden among
// the host's files. It writes nothing. It returns the directories about which it therefore cannot tell, and which
// must pass [Probe] before a command runs.
func Check(spec *policy.Spec, resolver *hostfs.Resolver) (undecided []string, err error) {
	c := checker{spec: spec, resolver: resolver, checked: map[string]bool{}}
	for _, rules := range [][]policy.Rule{spec.Rules, spec.Absent} {
		for _, rule := range rules {
			if !reliesOnSpelling(spec, rule) {
				continue
			}
			if err := c.checkAbove(rule.Path); err != nil {
				return nil, err
			}
		}
	}
	for _, rule := range spec.Rules {
		if rule.Access != policy.Writable || !rule.IsDir {
			continue
		}
		if err := c.check(rule.Path, ""); err != nil {
			return nil, err
		}
	}
	return c.undecided, nil
}

// Probe finishes [Check], by creating a file for a moment in each directory that was undecided.
func Probe(spec *policy.Spec, undecided []string) error {
	for _, dir := range undecided {
		ignores, err := ignoresCase(dir, "", probeWithFile)
		if err := refusal(hostfs.Shorten(dir, spec.Home), ignores, err); err != nil {
			return err
		}
	}
	return nil
}

// reliesOnSpelling reports whether another spelling of a rule's path would give the command more than it should have.
func reliesOnSpelling(spec *policy.Spec, rule policy.Rule) bool {
	around := spec.Decide(filepath.Dir(rule.Path)).Access
	coversHostsFile := around.ShowsHost() && !rule.Access.ShowsHost()
	return rule.Access == policy.Writable || around == policy.Writable || coversHostsFile
}

// A checker examines each directory once.
type checker struct {
	spec      *policy.Spec
	resolver  *hostfs.Resolver
	checked   map[string]bool
	undecided []string
}

var errUndecided = errors.New("only a new file could tell")

// checkAbove examines the directories above path, from the top down.
// Each name in the path serves to test its directory, so most runs need not list any.
func (c *checker) checkAbove(path string) error {
	dir := filepath.Dir(path)
	if path == "/" || c.checked[dir] {
		return nil
	}
	if err := c.checkAbove(dir); err != nil {
		return err
	}
	return c.check(dir, filepath.Base(path))
}

// check examines dir. name is that of an entry that it may have, or "".
func (c *checker) check(dir, name string) error {
	if c.checked[dir] || !c.resolver.Lstat(dir).Is(unix.S_IFDIR) || c.resolver.IsAssumed(dir) {
		return nil
	}
	c.checked[dir] = true
	if entry := hostfs.Join(dir, name); c.resolver.Lstat(entry).Err != nil || c.resolver.IsAssumed(entry) {
		name = ""
	}
	ignores, err := ignoresCase(dir, name, func(string) (bool, error) { return false, errUndecided })
	if errors.Is(err, errUndecided) {
		c.undecided = append(c.undecided, dir)
		return nil
	}
	return refusal(hostfs.Shorten(dir, c.spec.Home), ignores, err)
}

// refusal turns the results of ignoresCase into the error for the user, or nil if the command may run.
func refusal(dir string, ignores bool, err error) error {
	switch {
	case ignores:
		return policy.Mistake(policy.Origin{},
			dir+" is on a file system that ignores case, where .ENV or .git/CONFIG would get past cordon's rules",
			"work on a copy on a Linux file system: "+
				"under WSL in the distribution's own home, and with Docker Desktop in a volume")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist):
		// The directory offers no name to try, or another run has just removed it. Those above it have to tell.
		return nil
	case err != nil:
		return fmt.Errorf("cannot tell whether %s ignores case: %w", dir, err)
	}
	return nil
}
