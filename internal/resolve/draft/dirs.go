package draft

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// IsProject reports whether dir is marked as a project's root, by a .git or a .cordon.toml. A mark in the home or in a
// system directory, such as a repository of dotfiles, does not count.
func (d *Draft) IsProject(dir string) bool {
	if hostfs.Within(d.Home, dir) || d.IsSystemDir(dir) {
		return false
	}
	return d.Lstat(hostfs.Join(dir, ".git")).Err == nil || d.Lstat(hostfs.Join(dir, config.ProjectFile)).Err == nil
}

// LiesInProject reports whether path is one of [Draft.Projects], or lies beneath one.
func (d *Draft) LiesInProject(path string) bool {
	return slices.ContainsFunc(d.Projects, func(project string) bool { return hostfs.Within(path, project) })
}

// IsSystemDir reports whether dir is itself one of [Draft.SystemDirs].
func (d *Draft) IsSystemDir(dir string) bool { return slices.Contains(d.SystemDirs, dir) }

// IsDevicePath reports whether path lies in /dev, other than in /dev/shm, which holds ordinary files.
func IsDevicePath(path string) bool {
	return hostfs.Within(path, "/dev") && !hostfs.Within(path, "/dev/shm")
}

// WhyNoWorkspace says why dir can never be a workspace, or returns "" if it can be one.
func (d *Draft) WhyNoWorkspace(dir string) string {
	switch {
	case dir == d.Home:
		return "is the home folder"
	case hostfs.Within(d.Home, dir):
		return "holds the home folder"
	case d.IsSystemDir(dir) || hostfs.Within(dir, "/proc") || IsDevicePath(dir):
		return "is a system folder"
	case slices.Contains(d.ToolPaths, dir):
		return "holds a toolchain or secrets"
	case d.IsCordons(dir):
		return "belongs to cordon"
	}
	return ""
}

// CouldBeWorkspace reports whether dir is neither the home, nor a directory of the system, of a tool or of cordon.
func (d *Draft) CouldBeWorkspace(dir string) bool { return d.WhyNoWorkspace(dir) == "" }

// NeedsMark reports whether dir seems to belong to the system or to a tool, so that it is taken for a workspace only if
// it is marked as a project's root.
func (d *Draft) NeedsMark(dir string) bool {
	if filepath.Dir(dir) == "/home" {
		return true
	}
	for tree := range d.FindBuiltin(d.Builtin.Workspace.MarkedOnly) {
		if hostfs.Within(dir, tree.Path) {
			return true
		}
	}
	return slices.ContainsFunc(d.ToolPaths, func(tool string) bool {
		liesInTool := hostfs.Within(dir, tool) && !hostfs.Within(d.Home, tool)
		return liesInTool || hostfs.Within(tool, dir)
	})
}

// CordonDirs returns cordon's own directories, with the most that a command may have of each. It lists their usual
// places as well as those in use, because a run with other XDG variables would use those.
func (d *Draft) CordonDirs() map[string]policy.Access {
	usual := func(base string) string { return hostfs.Join(d.HomeName, base+"/cordon") }
	return map[string]policy.Access{
		d.ConfigDir:                  policy.ReadOnly,
		usual(config.UsualConfigDir): policy.ReadOnly,
		d.StateDir:                   policy.Hidden,
		usual(config.UsualStateDir):  policy.Hidden,
		d.CacheDir:                   policy.Hidden,
		usual(config.UsualCacheDir):  policy.Hidden,
	}
}

// IsCordons reports whether path lies in one of [Draft.CordonDirs].
func (d *Draft) IsCordons(path string) bool {
	for dir := range d.CordonDirs() {
		if hostfs.Within(path, d.Resolve(dir).Path) {
			return true
		}
	}
	return false
}
