package held

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hooktools"
	"cordon/internal/base/hostfs"
)

// Armed returns the host's files that its programs would run or obey once a change is applied, and do not yet. Nothing
// has protected those, so a command may have written them, and whoever allows the change has to see them too.
func (s Store) Armed(change Change) ([]string, error) {
	if change.Kind != Settings {
		before, after, err := s.Diff(change)
		return s.armed(change.Path, before, after), err
	}
	c, err := configOf(change)
	if err != nil || change.IsConflict {
		return nil, err
	}
	text, err := c.edited()
	return s.armed(change.Path, c.onHost, File{Mode: regularFile, Text: text}), err
}

func (s Store) armed(path string, before, after File) []string {
	if after.Mode == 0 {
		return nil
	}
	already := s.reachedFrom(path, before)
	return slices.DeleteFunc(s.reachedFrom(path, after), func(file string) bool { return slices.Contains(already, file) })
}

// reachedFrom returns the files that one version of a path leads to. For a symlink that includes its target.
func (s Store) reachedFrom(path string, f File) (files []string) {
	text := f.Text
	if f.Content().Node.IsSymlink() {
		target := hostfs.RealPath(hostfs.Absolute(filepath.Dir(path), f.Text))
		text, _ = hostfs.Read(target, gitrepo.MaxConfigSize) // What is no such file leads no further.
		if hostfs.Exists(target) {
			files = append(files, target)
		}
	}
	return append(files, hooktools.Armed(s.checkoutOf(path), s.spec.Home, path, text)...)
}

// checkoutOf returns the work tree to which a protected path belongs.
func (s Store) checkoutOf(path string) string {
	for _, dir := range hostfs.Upward(filepath.Dir(path)) {
		if hostfs.Within(dir, s.spec.Workspace) && hostfs.Exists(dir+"/"+gitrepo.DotGit) {
			return dir
		}
	}
	return cmp.Or(s.spec.Workspace, "/")
}

// armsUnprotected reports whether a change would make the host run a file that commands can write.
func (s Store) armsUnprotected(path string, before, after File) bool {
	return slices.ContainsFunc(s.armed(path, before, after), func(file string) bool {
		_, isProtected := s.spec.Protection(file)
		return !isProtected && s.spec.Decide(file).Access.ShowsHost()
	})
}

// isAsInWorkspace reports whether a file in a checkout inside the workspace, such as a new linked worktree, is a version
// that the user has at the same place in the workspace itself.
func (s Store) isAsInWorkspace(path string, v state) bool {
	checkout := s.checkoutOf(path)
	rest, isInside := strings.CutPrefix(path, checkout+"/")
	if !isInside || checkout == s.spec.Workspace || !v.node().IsRegular() || v.isTooLarge() {
		return false
	}
	counterpart := s.spec.Workspace + "/" + rest
	if rule, isProtected := s.spec.Protection(counterpart); !isProtected || !rule.Holds {
		return false // A command may have written that file too.
	}
	host := hostSide(counterpart)
	defer host.close()
	found, err := host.state(".")
	return err == nil && found.version() == v.version() || s.isKnown(counterpart, v)
}
