package draft

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/resolve/candidate"
)

// A command in an earlier run may have left a file or a symlink for this run to find. The functions here say where.

// ExposedTree returns the nearest directory above path that confined commands write, either in this run or because it
// is some project's root. It returns "" if there is none.
func (d *Draft) ExposedTree(path string) string {
	for _, dir := range hostfs.Upward(path)[1:] {
		grantsDir := func(c *candidate.Candidate) bool { return c.Access == policy.Writable && c.Path == dir }
		if d.IsProject(dir) || dir == d.Workspace || d.Candidates.Any(grantsDir) {
			return dir
		}
	}
	return ""
}

// IsExposed reports whether path lies beneath a directory that confined commands write, in this run or in another.
func (d *Draft) IsExposed(path string) bool { return d.ExposedTree(path) != "" }

// MayHaveBeenWorkspace reports whether dir would be the workspace of a command that ran there, even without a mark.
func (d *Draft) MayHaveBeenWorkspace(dir string) bool {
	return d.CouldBeWorkspace(dir) && !d.NeedsMark(dir) && unix.Access(dir, unix.W_OK) == nil
}

// CommandsCanChange reports whether path, or a symlink on the way, lies in a writable directory or in any workspace.
func (d *Draft) CommandsCanChange(path string) bool {
	at := d.Resolve(path)
	if d.commandsWrite(at.Path) {
		return true
	}
	return slices.ContainsFunc(at.Links, func(link hostfs.Link) bool {
		return d.commandsWrite(filepath.Dir(link.Path))
	})
}

// commandsWrite is [Draft.CommandsCanChange] for a path without symlinks.
func (d *Draft) commandsWrite(path string) bool {
	if d.Candidates.MayBeWritable(path) || d.liesInRememberedWorkspace(path) {
		return true
	}
	tree := d.ExposedTree(hostfs.Join(path, "any")) // With a name added, path itself can be the tree.
	if tree == "" {
		return false
	}
	// A version manager such as ~/.pyenv is a git checkout, but it is nobody's workspace.
	isToolchain := slices.ContainsFunc(d.ToolPaths, func(tool string) bool { return hostfs.Within(tree, tool) })
	return tree == d.Workspace || !isToolchain
}

// workspaceRecord returns the file which records that commands have written to dir. It is needed for a workspace
// without a .git or a .cordon.toml, in which nothing else shows that. It holds a version and the quoted path.
func workspaceRecord(stateDir, dir string) string {
	return hostfs.Join(stateDir, "workspaces/"+store.Name(dir))
}

func (d *Draft) liesInRememberedWorkspace(path string) bool {
	return slices.ContainsFunc(hostfs.Upward(path), func(dir string) bool {
		return unix.Access(workspaceRecord(d.Spec.StateDir, dir), unix.F_OK) == nil
	})
}

// RememberWorkspace records an unmarked workspace before a command writes to it, so that [Draft.CommandsCanChange]
// knows of it in later runs. It does nothing for a user who has no writable state directory.
func RememberWorkspace(spec *policy.Spec) error {
	if !spec.Unmarked {
		return nil
	}
	record := workspaceRecord(spec.StateDir, spec.Workspace)
	if unix.Access(record, unix.F_OK) == nil || unix.Access(spec.StateDir, unix.W_OK) != nil {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(record), 0o700)
	if err == nil {
		err = os.WriteFile(record, []byte(store.VersionText+" "+strconv.Quote(spec.Workspace)+"\n"), 0o600)
	}
	if err != nil {
		name := hostfs.Shorten(spec.Workspace, spec.Home)
		return fmt.Errorf("cannot remember that commands write to %s: %w", name, err)
	}
	return nil
}
