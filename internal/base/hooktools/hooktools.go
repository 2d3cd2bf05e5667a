// Package hooktools finds the files that a repository's hooks run or obey: the targets of hooks that are symlinks, and
// the scripts and settings of tools such as husky, pre-commit and lefthook, which policies/data/hooktools.toml describes.
//
// Start at [Checkout.Uses]. armed.go answers what a change to a hook or a config would put to use, and values.go takes
// paths out of the tools' files. A command may have written those, so every read is bounded.
package hooktools

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/policies"
)

const (
	// maxSize is the size in bytes of the largest hook or settings file that is searched.
	maxSize = 1 << 20
	// maxUses bounds the paths that the settings of one tool can name.
	maxUses = 500
)

// A Checkout is a work tree in which hooks run.
type Checkout struct {
	// Path is its top directory, and GitDir its common git directory.
	Path, GitDir string
	// Home is what ~ stands for.
	Home string
	// Resolver saves looking at a file twice, since its user goes on to examine the same paths.
	Resolver *hostfs.Resolver
}

// A Use is a path that a hook runs or obeys, whether or not it exists.
type Use struct {
	// Path is absolute, and may lead through symlinks. If IsPattern is set, a * in it matches any text within a name.
	Path      string
	IsPattern bool
	// Entry is the line of the built-in files that leads to it. It is the zero value for a hook that is a symlink.
	Entry policies.Entry
	// IsConventional is set if the tool itself has chosen the name, so that no other file is likely to have it.
	IsConventional bool
}

// Hooks is what a directory of hooks holds. The checkouts of one repository share it.
type Hooks struct {
	dir string
	// links are the entries that are symlinks.
	links []string
	// texts has the content of each hook.
	texts []string
}

// ReadHooks reads the hooks in dir. It costs one listing if there are only git's samples.
func ReadHooks(dir string) *Hooks {
	hooks := &Hooks{dir: dir}
	known := policies.HookTools.Git.Hooks
	entries, err := os.ReadDir(dir)
	var names []string
	if err != nil && !hostfs.IsMissing(err) {
		names = known.Values() // git also runs the hooks in a directory that cannot be listed.
	}
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink && gitrepo.IsHookName(entry.Name()) {
			hooks.links = append(hooks.links, hostfs.Join(dir, entry.Name()))
		}
		if known.Contains(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if text, err := hostfs.Read(hostfs.Join(dir, name), maxSize); err == nil {
			hooks.texts = append(hooks.texts, text)
		}
	}
	return hooks
}

// Uses returns what the hooks would run or obey in the checkout, apart from their own directory.
func (c Checkout) Uses(hooks *Hooks) []Use {
	var uses []Use
	for _, link := range hooks.links {
		uses = append(uses, Use{Path: link})
	}
	dir := strings.TrimRight(hooks.dir, "/")
	parent, name := filepath.Split(dir)
	for _, wrapper := range policies.HookTools.Scripts.Wrappers {
		if wrapper.Value == name {
			uses = append(uses, c.scriptsIn(parent, wrapper)...)
		}
	}
	for i := range policies.HookTools.Tools {
		if tool := &policies.HookTools.Tools[i]; slices.ContainsFunc(hooks.texts, isMarkedBy(tool)) {
			uses = append(uses, c.usesOfTool(tool, hooks)...)
		}
	}
	return uses
}

func isMarkedBy(tool *policies.HookTool) func(hook string) bool {
	return func(hook string) bool {
		return slices.ContainsFunc(tool.Marks, func(mark policies.Entry) bool { return strings.Contains(hook, mark.Value) })
	}
}

// scriptsIn returns a directory of scripts, or only the entries that are named like hooks if it holds other files too.
func (c Checkout) scriptsIn(dir string, e policies.Entry) []Use {
	dir = strings.TrimRight(dir, "/")
	resolved := c.Resolver.Resolve(dir).Path
	if policies.HookTools.Scripts.Folders.Matches(filepath.Base(resolved)) && !hostfs.Within(c.Path, resolved) {
		return []Use{{Path: dir, Entry: e}}
	}
	var uses []Use
	for _, hook := range policies.HookTools.Git.Hooks {
		uses = append(uses, Use{Path: hostfs.Join(dir, hook.Value), Entry: e})
	}
	return uses
}

func (c Checkout) usesOfTool(tool *policies.HookTool, hooks *Hooks) []Use {
	s := search{Checkout: c, tool: tool}
	for _, dir := range c.startDirs(tool, hooks.dir) {
		for _, e := range tool.Settings {
			s.addSettings(Use{Path: hostfs.Join(dir, e.Value), Entry: e, IsConventional: true})
		}
	}
	for _, e := range tool.Scripts {
		s.add(Use{Path: hostfs.Join(c.Path, e.Value), Entry: e, IsConventional: true})
	}
	for _, e := range tool.Git {
		s.add(Use{Path: hostfs.Join(c.GitDir, e.Value), Entry: e})
	}
	for _, text := range hooks.texts {
		for _, e := range tool.Arguments {
			if word := wordAfter(text, e.Value); word != "" && isMarkedBy(tool)(text) {
				s.add(Use{Path: c.absolute(word), Entry: e})
			}
		}
	}
	return s.uses
}

// startDirs returns the directories in which a tool looks for its settings.
func (c Checkout) startDirs(tool *policies.HookTool, hooksDir string) []string {
	dirs := []string{c.Path}
	for _, e := range tool.Start {
		file, before, _ := strings.Cut(e.Value, " ")
		text, _ := hostfs.Read(hostfs.Join(hooksDir, file), maxSize) // Without it, the tool starts at the top.
		for _, dir := range hostfs.Upward(filepath.Join(c.Path, wordAfter(text, before))) {
			if dir != c.Path && hostfs.Within(dir, c.Path) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func (c Checkout) absolute(path string) string {
	if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		return filepath.Join(c.Home, rest)
	}
	return filepath.Clean(hostfs.Absolute(c.Path, path))
}

// A search collects what the settings of one tool lead to.
type search struct {
	Checkout
	tool *policies.HookTool
	uses []Use
}

// add reports false for a path that was found before, or that is no file of a tool's.
func (s *search) add(use Use) (isAdded bool) {
	isKnown := slices.ContainsFunc(s.uses, func(known Use) bool { return known.Path == use.Path })
	if isKnown || len(s.uses) >= maxUses || hostfs.Within(s.Path, use.Path) {
		return false
	}
	s.uses = append(s.uses, use)
	return true
}

// addSettings adds a file of settings, and what that names.
func (s *search) addSettings(use Use) {
	hasKeys := len(s.tool.SettingsKeys)+len(s.tool.ScriptsKeys)+len(s.tool.FileKeys) > 0
	if !s.add(use) || !hasKeys || s.Resolver.Resolve(use.Path).Err != nil {
		return
	}
	if text, err := hostfs.Read(use.Path, maxSize); err == nil {
		s.addNamedIn(text)
	}
}

func (s *search) addNamedIn(settings string) {
	for _, e := range s.tool.SettingsKeys {
		for _, value := range valuesOf(settings, e.Value) {
			s.addMatchingSettings(value, e)
		}
	}
	for _, e := range s.tool.ScriptsKeys {
		for _, value := range valuesOf(settings, e.Value) {
			for _, use := range s.scriptsIn(filepath.Join(s.Path, value), e) {
				s.add(use)
			}
		}
	}
	for _, e := range s.tool.FileKeys {
		for _, value := range valuesOf(settings, e.Value) {
			s.add(Use{Path: s.absolute(value), Entry: e})
		}
	}
}

// addMatchingSettings takes a path that may be a pattern of [filepath.Match].
func (s *search) addMatchingSettings(value string, e policies.Entry) {
	path := s.absolute(value)
	if !strings.ContainsAny(value, "*?[") {
		s.addSettings(Use{Path: path, Entry: e})
		return
	}
	if !s.add(Use{Path: s.absolute(withStarsOnly(value)), IsPattern: true, Entry: e}) {
		return
	}
	matches, _ := filepath.Glob(path) // The tool gives up on a malformed pattern too.
	for _, match := range matches {
		s.addSettings(Use{Path: match, Entry: e})
	}
}
