package reduced

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/landlock"
)

// landlockRules grants the host's files that the view shows, and nothing else.
func landlockRules(view *policy.View) (rules []landlock.Rule, err error) {
	for _, rule := range view.Rules {
		access := confine.LandlockAccess(rule.Access)
		if rule.Access == policy.Private {
			access |= landlock.Connect // The session's other runs may listen on sockets there.
		}
		switch {
		case confine.IsGranted(rules, rule.Path, access):
		case rule.Access == policy.ReadOnly && rule.IsDir:
			rules, err = grantAround(rules, rule.Path, hiddenIn(view, rule.Path))
			if err != nil {
				return nil, err
			}
		default:
			rules = append(rules, landlock.Rule{Path: rule.Path, IsDir: rule.IsDir, Access: access})
		}
	}
	return rules, nil
}

// grantAround adds the rules that make dir readable, except for the hidden paths in it. Landlock cannot take away a
// part of a directory, so the directory itself may only be listed, and each of its other entries gets a rule.
// This is what keeps the files in ~/.ssh closed under --read ~. The right to list extends to every directory beneath,
// so a hidden directory inside a readable one can still be listed.
func grantAround(rules []landlock.Rule, dir string, hidden []string) ([]landlock.Rule, error) {
	const mostRules = 20_000
	if len(hidden) == 0 {
		return append(rules, landlock.Rule{Path: dir, IsDir: true, Access: landlock.Read}), nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsPermission(err) {
		return nil, fmt.Errorf("cannot hide %s: %w", hidden[0], err)
	}
	if len(rules)+len(entries) > mostRules {
		return nil, fmt.Errorf("the reduced tier cannot hide %s among so many entries of %s", hidden[0], dir)
	}
	rules = slices.Grow(rules, 1+len(entries))
	rules = append(rules, landlock.Rule{Path: dir, IsDir: true, Access: landlock.List})
	for _, entry := range entries {
		path := hostfs.Join(dir, entry.Name())
		beneath := within(hidden, path)
		switch {
		case slices.Contains(beneath, path):
			// It is hidden, and so gets no rule.
		case entry.Type()&^fs.ModeDir != 0:
			// A symlink is judged by where it leads. A socket or a device needs a rule of its own in the policy.
		case len(beneath) > 0:
			rules, err = grantAround(rules, path, beneath)
			if err != nil {
				return nil, err
			}
		default:
			rule := landlock.Rule{Path: path, IsDir: entry.IsDir(), Access: landlock.Read, Optional: true}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// within returns those of paths that are dir or lie beneath it.
func within(paths []string, dir string) (found []string) {
	for _, path := range paths {
		if hostfs.Within(path, dir) {
			found = append(found, path)
		}
	}
	return found
}

// hiddenIn lists the hidden paths in dir from which the user could read something, were it not for cordon.
func hiddenIn(view *policy.View, dir string) (hidden []string) {
	for _, rule := range view.Rules {
		if rule.Access != policy.Hidden || !hostfs.Within(rule.Path, dir) || !userCanOpen(rule.Path) {
			continue
		}
		// Most machines have an empty directory among the system's secrets.
		// Leaving it out spares nearly every run a rule for each entry of /etc.
		if rule.Origin.IsBuiltin() && hostfs.Within(rule.Path, "/etc") && isEmptyDir(rule.Path) {
			continue
		}
		hidden = append(hidden, rule.Path)
	}
	return hidden
}

// userCanOpen reports whether the user can read or enter path, or owns it and so could change its mode.
func userCanOpen(path string) bool {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return false
	}
	return int(stat.Uid) == os.Geteuid() || unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.X_OK) == nil
}

func isEmptyDir(path string) bool {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}
