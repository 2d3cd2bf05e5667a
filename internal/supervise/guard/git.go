// Package guard covers what mounts cannot: protected paths that do not exist
// yet, repositories that a command makes or reconfigures, and files that the host
// replaces during a run.
//
// It refuses what the watch sees, which a racing program can get past. So it also
// checks the files themselves, during the run and after it.
package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// git takes a folder for a repository by its content, whatever its name, and the
// host's git enters one unasked: for a prompt, an editor, or a submodule's status.
const dotGit, hooksName, commonName = ".git", "hooks", "commondir"

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// isMark reports whether name is among those that make a folder a repository.
func isMark(name string) bool {
	return name == "HEAD" || name == "objects" || name == "refs" || name == "worktrees" || name == commonName
}

func isGitName(name string) bool {
	return isMark(name) || isConfigName(name) || name == hooksName || name == dotGit
}

// ConcernsGit reports whether writing a file could give the host's git something to execute or obey.
// It is for a write that no guard will see, and so errs on the side of yes.
func ConcernsGit(spec *policy.View, path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if filepath.Base(dir) == hooksName {
		dir, name = filepath.Dir(dir), hooksName
	}
	if rule := spec.Decide(path); !hostfs.Within(dir, rule.Path) { // it is granted by name
		return false
	}
	isOwn := slices.ContainsFunc(spec.GitFolders, func(own string) bool { return hostfs.Within(path, own) })
	return !isOwn && strings.Contains(path+"/", "/"+dotGit+"/") ||
		isGitName(name) && (isOwn || name == commonName || hostfs.Exists(dir+"/HEAD") || name == "HEAD" && (hostfs.Exists(dir+"/config") || hostfs.Exists(dir+"/"+hooksName)))
}

// addsPlainLines keeps out what git itself never writes, and other readers of its files may take differently.
func addsPlainLines(old, wanted string) bool {
	known := map[string]bool{}
	for line := range strings.SplitSeq(old, "\n") {
		known[line] = true
	}
	for line := range strings.SplitSeq(wanted, "\n") {
		continues := (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
		if !known[line] && (continues || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })) {
			return false
		}
	}
	return true
}

// isHookName tells a hook from a sample, and from one that was set aside.
func isHookName(name string) bool {
	return !strings.HasSuffix(name, ".sample") && !strings.Contains(name, asideMark)
}

// asideMark is in the name of every file that was set aside.
const asideMark = ".cordon-"

// A Tree is the files as they are about to be.
type Tree interface {
	// Has reports whether there will be something at a path.
	Has(path string) bool
	// Text returns what a small regular file will hold.
	Text(path string) (text string, isPlain bool)
}

// WouldBeObeyed reports whether putting something at path gives the host's git a program to run, or a setting that is not harmless.
func WouldBeObeyed(tree Tree, path string, isDir bool) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	isRepository := func(dir string) bool {
		return filepath.Base(dir) == dotGit || tree.Has(dir+"/HEAD") || tree.Has(dir+"/objects") && tree.Has(dir+"/refs")
	}
	switch {
	case name == dotGit:
		return !isDir
	case filepath.Base(dir) == hooksName && isHookName(name) && isRepository(filepath.Dir(dir)):
		return true
	case isMark(name) && name != commonName:
		// With it, what the host has there already may become a repository.
		wasOne := hostfs.Exists(dir+"/HEAD") && (hostfs.Exists(dir+"/"+commonName) || hostfs.Exists(dir+"/objects") && hostfs.Exists(dir+"/refs"))
		return !wasOne && isRepository(dir) && holdsObeyed(dir)
	case isDir || !isGitName(name) || !isRepository(dir):
		return false
	}
	text, isPlain := tree.Text(path)
	before, _ := hostfs.Read(path, maxConfig) // then it must be the same
	return !isConfigName(name) || !isPlain || !isHarmlessIfNew(text) || hostfs.Exists(path) && before != text
}

// holdsObeyed is of the host's folder as it is. What a symlink leads to can change, and git runs hooks that it cannot list.
func holdsObeyed(dir string) bool {
	return slices.ContainsFunc([]string{commonName, hooksName, "config", "config.worktree"}, func(name string) bool {
		info, err := os.Lstat(dir + "/" + name)
		switch {
		case err != nil:
			return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
		case name == hooksName && info.IsDir():
			hooks, err := os.ReadDir(dir + "/" + name)
			return err != nil || slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return isHookName(hook.Name()) })
		case isConfigName(name) && info.Mode().IsRegular():
			text, err := hostfs.Read(dir+"/"+name, maxConfig)
			return err != nil || !isHarmlessIfNew(text)
		}
		return true
	})
}

func isHarmlessIfNew(config string) bool {
	keys := gitrepo.LoadSettings()
	entries, isWhole := gitrepo.ParseConfig(config)
	return isWhole && addsPlainLines("", config) && !slices.ContainsFunc(entries, func(e gitrepo.Entry) bool { return !keys.Harmless(e) && !keys.HarmlessIfNew(e) })
}

const maxConfig = 1 << 20
