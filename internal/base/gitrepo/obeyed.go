package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// The guard watches a command's changes and checks the files afterwards, so it can use the exact tests in layout.go.
// This file is for changes that nothing checks afterwards. Its answers must hold whichever markers arrive later, so
// they count a directory that is only part of a git directory as one.

// MayBeObeyed reports whether writing path could give the host's git something to execute or obey, whatever is
// written there. grantedPath is the path of the rule that makes path writable, and ownGitDirs are the project's git
// directories.
func MayBeObeyed(path, grantedPath string, ownGitDirs []string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if IsInHooksDir(path) {
		dir, name = filepath.Dir(dir), HooksDir
	}
	if !hostfs.Within(dir, grantedPath) {
		return false // The user has granted this file, or its hooks directory, by name.
	}
	if IsRebaseFile(path) || IsRemotesDir(dir) && IsGitDir(hostHas(filepath.Dir(dir))) {
		return true
	}
	if slices.ContainsFunc(ownGitDirs, func(own string) bool { return hostfs.Within(path, own) }) {
		return IsSignificantName(name)
	}
	if strings.Contains(path+"/", "/"+DotGit+"/") {
		return true
	}
	has := hostHas(dir)
	switch name {
	case CommonDirFile:
		return true
	case "HEAD":
		return has("HEAD") || has("config") || has(HooksDir)
	}
	return IsSignificantName(name) && has("HEAD")
}

// A Tree shows the host's files as they will be after a set of changes.
type Tree interface {
	// Has reports whether there may be something at path.
	Has(path string) bool
	// Text returns what path will hold. isText is false unless that is a small regular file.
	Text(path string) (text string, isText bool)
}

// WouldBeObeyed reports whether putting the file or directory that tree has at path on the host would give git a
// program to run, or a setting that is not harmless.
func WouldBeObeyed(tree Tree, path string, isDir bool) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case name == DotGit:
		return !isDir // A file or a symlink can point at any directory.
	case IsRebaseDir(path):
		return !isDir
	case IsRebaseFile(path):
		return addsProgram(tree, path)
	case IsInHooksDir(path) && IsHookName(name) && mayBecomeGitDir(tree, filepath.Dir(dir)):
		return true
	case IsMarker(name) && !IsObeyedName(name):
		// The marker can turn a directory into a repository, and so activate what the host already has in it.
		wasRepository := hostfs.Exists(dir+"/HEAD") && IsGitDir(hostHas(dir))
		return !wasRepository && mayBecomeGitDir(tree, dir) && holdsObeyed(dir)
	case isDir || !IsObeyedName(name) || !mayBecomeGitDir(tree, dir):
		return false
	case IsConfigName(name):
		return !isHarmlessNewConfig(tree, path)
	}
	return true
}

// addsProgram reports whether the file of a rebase that tree has at path would run a program that the host's does not.
func addsProgram(tree Tree, path string) bool {
	text, isText := tree.Text(path)
	onHost, _ := hostfs.Read(path, MaxConfigSize) // A file that cannot be read counts as empty.
	_, disabled := DisableSteps(path, onHost, text, func() []Entry { return nil })
	return !isText || len(disabled) > 0
}

// hostHas returns a function that reports whether the host's directory dir has an entry.
func hostHas(dir string) func(name string) bool {
	return func(name string) bool { return hostfs.Exists(dir + "/" + name) }
}

// mayBecomeGitDir reports whether dir will be a git directory, or enough of one that a later change could finish it.
func mayBecomeGitDir(tree Tree, dir string) bool {
	has := func(name string) bool { return tree.Has(dir + "/" + name) }
	return filepath.Base(dir) == DotGit || has("HEAD") || hasObjectsAndRefs(has)
}

// isHarmlessNewConfig reports whether the config that tree has at path is harmless, and replaces no other text.
func isHarmlessNewConfig(tree Tree, path string) bool {
	text, isText := tree.Text(path)
	if !isText || !isHarmlessIfNew(text) {
		return false
	}
	if !hostfs.Exists(path) {
		return true
	}
	current, _ := hostfs.Read(path, MaxConfigSize) // A file that cannot be read counts as empty.
	return current == text
}

// holdsObeyed reports whether the host's directory dir has a hook, or anything but a harmless config that git would
// obey. What cannot be examined counts too: git runs hooks that it cannot list, and a symlink's target can change.
func holdsObeyed(dir string) bool {
	return slices.ContainsFunc(ObeyedNames(), func(name string) bool {
		path := dir + "/" + name
		info, err := os.Lstat(path)
		switch {
		case err != nil:
			return !hostfs.IsMissing(err)
		case name == HooksDir && info.IsDir():
			hooks, err := os.ReadDir(path)
			return err != nil || slices.ContainsFunc(hooks, func(h os.DirEntry) bool { return IsHookName(h.Name()) })
		case IsConfigName(name) && info.Mode().IsRegular():
			text, err := hostfs.Read(path, MaxConfigSize)
			return err != nil || !isHarmlessIfNew(text)
		}
		return true
	})
}

// isHarmlessIfNew reports whether a whole config file is harmless in a repository that a command has made.
func isHarmlessIfNew(config string) bool {
	entries, isExact := ParseConfig(config)
	isHarmful := func(e Entry) bool { return !e.IsHarmless() && !e.IsHarmlessIfNew() }
	return isExact && AddsOnlyPlainLines("", config) && !slices.ContainsFunc(entries, isHarmful)
}
