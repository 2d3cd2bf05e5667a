package hooktools

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/policies"
)

// Armed returns the host's files that git would run or obey in a checkout, if the file at path had this text. That file
// is a git config, a hook, or the settings of a tool. For a symlink, text is what its target holds.
//
// Nothing protects such files until the host's own version leads to them, so a command may have written them. Whoever
// is asked to allow the change has to see them too. The result is sorted, and has real paths of files that exist.
func Armed(checkout, home, path, text string) []string {
	c := Checkout{Path: checkout, GitDir: commonGitDir(checkout), Home: home, Resolver: hostfs.NewResolver(0)}
	uses := c.usesOfConfig(path, text)
	if policies.HookTools.Git.Hooks.Contains(filepath.Base(path)) {
		uses = append(uses, c.Uses(&Hooks{dir: filepath.Dir(path), texts: []string{text}})...)
	}
	// A file that the settings extend can have any name.
	for i := range policies.HookTools.Tools {
		s := search{Checkout: c, tool: &policies.HookTools.Tools[i]}
		isSettings := func(e policies.Entry) bool { return filepath.Ext(e.Value) == filepath.Ext(path) }
		if slices.ContainsFunc(s.tool.Settings, isSettings) {
			s.addNamedIn(text)
			uses = append(uses, s.uses...)
		}
	}

	var files []string
	for _, use := range uses {
		if !use.IsPattern {
			files = c.appendFiles(files, use.Path)
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return file == path })
	slices.Sort(files)
	return slices.Compact(files)
}

// Installed returns all that the repository's config and hooks lead to at this moment.
func (c Checkout) Installed() []Use {
	config := hostfs.Join(c.GitDir, "config")
	text, _ := hostfs.Read(config, gitrepo.MaxConfigSize) // git obeys nothing that it cannot read.
	return append(c.usesOfConfig(config, text), c.Uses(ReadHooks(hostfs.Join(c.GitDir, gitrepo.HooksDir)))...)
}

func commonGitDir(checkout string) string {
	gitDir := cmp.Or(gitrepo.GitFileTarget(checkout), hostfs.Join(checkout, gitrepo.DotGit))
	return cmp.Or(gitrepo.CommonDirTarget(gitDir), gitDir)
}

// usesOfConfig returns the includes and the hooks of a git config. Another kind of file has no such settings.
func (c Checkout) usesOfConfig(path, text string) []Use {
	var uses []Use
	var settings []gitrepo.Entry
	_ = gitrepo.WalkConfig(path, c.Home, func(file string) ([]gitrepo.Entry, error) { // This function never fails.
		content := text
		if file != path {
			uses = append(uses, Use{Path: file})
			content, _ = hostfs.Read(file, gitrepo.MaxConfigSize) // git skips an include that is missing.
		}
		entries, _ := gitrepo.ParseConfig(content)
		settings = append(settings, entries...)
		return entries, nil
	})
	for _, dir := range gitrepo.HooksPaths(settings, c.Path, c.Home) {
		if hostfs.Within(c.Path, c.Resolver.Resolve(dir).Path) {
			uses = append(uses, c.scriptsIn(dir, policies.Entry{})...)
		} else {
			uses = append(uses, Use{Path: dir})
		}
		uses = append(uses, c.Uses(ReadHooks(dir))...)
	}
	return uses
}

// appendFiles adds the file to which path leads, or the files in that directory and those that its symlinks lead to.
// A directory that cannot be listed is added itself, as git can still run what is in it.
func (c Checkout) appendFiles(files []string, path string) []string {
	top := c.Resolver.Resolve(path)
	if top.IsMissing() {
		return files
	}
	_ = filepath.WalkDir(top.Path, func(path string, entry fs.DirEntry, err error) error { // This function never fails.
		if err == nil && entry.IsDir() {
			return nil
		}
		if at := c.Resolver.Resolve(path); !at.IsMissing() {
			files = append(files, at.Path)
		}
		return nil
	})
	return files
}
