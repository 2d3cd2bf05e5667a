// Package gitsettings says which changes to a repository's config may reach the host without the user's consent.
//
// Package gitrepo knows the settings that are harmless anywhere. judge_linux.go adds the cases that depend on the
// repository and on the policy, pushes_linux.go the addresses that the user's next push would go to, and
// split_linux.go divides a change into the part for the host and the part that must be held.
package gitsettings

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// A Judge judges the configs of one run.
type Judge struct {
	Spec *policy.Spec
	// Network returns the network rules as they are at this moment.
	Network func() *policy.Network
	// IsNew reports whether the run has made the repository that is at gitDir.
	IsNew func(gitDir string) bool
}

func (j Judge) isWritable(path string) bool { return j.Spec.Decide(path).Access == policy.Writable }

// Change reports whether two texts of a config in gitDir differ only in harmless settings. The other settings must
// also keep their order, because the last one wins. key names the first setting at fault, and is empty if the fault is
// in the syntax. Where a push would go does not count here.
func (j Judge) Change(gitDir, oldText, newText string) (key string, isAllowed bool) {
	before, _ := gitrepo.ParseConfig(oldText)
	after, isExact := gitrepo.ParseConfig(newText)
	isHarmless := j.Harmless(gitDir, before, after)
	before = slices.DeleteFunc(slices.Clone(before), isHarmless)
	after = slices.DeleteFunc(slices.Clone(after), isHarmless)
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	switch {
	case len(before) > len(after):
		return before[0].Key(), false
	case len(after) > 0:
		return after[0].Key(), false
	case oldText == newText:
		return "", true
	}
	return "", isExact && gitrepo.AddsOnlyPlainLines(oldText, newText)
}

// Harmless returns a function that reports whether one of the entries may come or go when a config of gitDir changes.
// It needs them all, because a remote's URL is not harmless if any entry makes that remote a promisor.
func (j Judge) Harmless(gitDir string, before, after []gitrepo.Entry) func(gitrepo.Entry) bool {
	mayChangePromisor := map[string]bool{}
	for remote, urls := range gitrepo.Promisors(slices.Concat(before, after, gitrepo.StoredEntries(gitDir))) {
		mayChangePromisor[remote] = j.mayChangePromisor(gitDir, urls)
	}
	hasLFS := sync.OnceValue(func() bool { return j.hasLFS(gitDir) })
	mayMove := sync.OnceValue(func() bool { return j.mayMoveCheckout(gitDir, gitrepo.ValuesOf(after)[worktreeKey]) })
	return func(e gitrepo.Entry) bool {
		mayChange, isOfPromisor := mayChangePromisor[e.Subsection]
		switch {
		case isOfPromisor && (e.MarksPromisor() || e.IsRemoteURL()):
			return mayChange
		case e.Key() == worktreeKey:
			return mayMove()
		case e.IsLFSFilter():
			return hasLFS()
		}
		return e.IsHarmless() || e.IsHarmlessIfNew() && j.IsNew(gitrepo.CommonDirOf(gitDir))
	}
}

// worktreeKey is the setting with which a submodule's git directory names its checkout.
const worktreeKey = "core.worktree"

// mayMoveCheckout judges the values that core.worktree is to have. git submodule deinit leaves none.
func (j Judge) mayMoveCheckout(gitDir string, values []string) bool {
	isNew := j.IsNew(gitDir)
	if !isNew && !isOfSubmodule(gitDir) {
		return false
	}
	return !slices.ContainsFunc(values, func(value string) bool {
		checkout := hostfs.RealPath(hostfs.Absolute(gitDir, value))
		target := gitrepo.DotGitTarget(checkout, gitrepo.MaxConfigSize)
		switch {
		case !j.isWritable(checkout):
			return true
		case target != "" && hostfs.RealPath(target) == gitDir:
			return false
		case isNew && !hostfs.Exists(checkout+"/"+gitrepo.DotGit):
			return j.Spec.Decide(checkout).Path == checkout // A copy may write the .git file last.
		}
		// After git mv, the host's .git file leads nowhere until its held version is applied.
		return target == "" || hostfs.Exists(target)
	})
}

// isOfSubmodule reports whether gitDir lies among the modules of another git directory.
func isOfSubmodule(gitDir string) bool {
	return slices.ContainsFunc(hostfs.Upward(filepath.Dir(gitDir)), func(dir string) bool {
		return filepath.Base(dir) == "modules" && hostfs.Exists(filepath.Dir(dir)+"/HEAD")
	})
}

// mayChangePromisor reports whether the command may set up a promisor remote that has these URLs. It may do so in a
// repository that the run has made, if it could send any request to each of the URLs itself.
func (j Judge) mayChangePromisor(gitDir string, urls []gitrepo.Entry) bool {
	isLinkedWorktree := gitrepo.CommonDirOf(gitDir) != gitDir
	if !j.IsNew(gitDir) || isLinkedWorktree {
		return false
	}
	if len(urls) == 0 {
		return false // git would take the name of the remote for its URL.
	}
	return !slices.ContainsFunc(urls, func(e gitrepo.Entry) bool { return !e.IsHarmless() || !j.canFetch(e.Value) })
}

// canFetch reports whether the command could fetch from an address just as the host's git would. That rules out ssh,
// for which the host has the user's keys.
func (j Judge) canFetch(text string) bool {
	address := parseAddress(text)
	if filepath.IsAbs(address.path) {
		return hostfs.Exists(address.path) && j.Spec.Decide(hostfs.RealPath(address.path)).Access.ShowsHost()
	}
	return address.isWeb && !address.hasLogin && j.canReach(address)
}

func (j Judge) canReach(a address) bool {
	destination, err := policy.ParseDestination(a.host, a.defaultPort)
	return a.host != "" && err == nil && j.Network().Decide(destination).Allowed()
}

// hasLFS reports whether the user has set git-lfs up. The host's git then runs it anyway, and it installs its hooks in
// every repository that it is run in.
func (j Judge) hasLFS(gitDir string) bool {
	runsLFS := func(e gitrepo.Entry) bool { return e.IsLFSFilter() && e.Name == "clean" }
	return slices.ContainsFunc(j.Settings(gitDir), runsLFS)
}

// IsLFSHook reports whether a file is the hook that git-lfs would install on the host. Without it, the user's next push
// would leave the large files behind.
func (j Judge) IsLFSHook(path, content string) bool {
	return gitrepo.IsLFSHook(filepath.Base(path), content) && j.hasLFS(filepath.Dir(filepath.Dir(path)))
}

// Settings returns what the host's git may read for the repository at gitDir, in no particular order.
func (j Judge) Settings(gitDir string) []gitrepo.Entry {
	return j.read(append(j.usersFiles(), gitrepo.CommonDirOf(gitDir)+"/config", gitDir+"/config.worktree"), "")
}

// usersFiles returns the paths of the system's config and the user's.
func (j Judge) usersFiles() (paths []string) {
	for _, listed := range policies.Base.Git.Config {
		paths = append(paths, gitrepo.ExpandPath(os.ExpandEnv(listed.Value), "/", j.Spec.Home)[0])
	}
	return paths
}

// read returns the settings in config files and in what those include, less those in the file at except.
func (j Judge) read(paths []string, except string) (all []gitrepo.Entry) {
	for _, path := range paths {
		_ = gitrepo.WalkConfig(path, j.Spec.Home, func(file string) ([]gitrepo.Entry, error) { // This never fails.
			text, _ := hostfs.Read(file, gitrepo.MaxConfigSize) // Most of these files do not exist.
			entries, _ := gitrepo.ParseConfig(text)
			if file != except {
				all = append(all, entries...)
			}
			return entries, nil
		})
	}
	return all
}
