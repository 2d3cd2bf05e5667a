package guard

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// gitrepo knows which settings are harmless anywhere. This file adds the cases that depend on the repository and on
// the policy, and judges the change from one text of a config to another.

// judgeConfigChange reports whether two texts of a config in gitDir differ only in harmless settings. The other
// settings must also keep their order, because the last one wins. key names the first setting at fault, and is empty
// if the fault is in the syntax.
func (g *Guard) judgeConfigChange(gitDir, oldText, newText string) (key string, isAllowed bool) {
	before, _ := gitrepo.ParseConfig(oldText)
	after, isExact := gitrepo.ParseConfig(newText)
	if key := droppedSubmodule(gitDir, before, after); key != "" {
		return key, false
	}
	isHarmless := g.harmlessSettings(gitDir, slices.Concat(before, after))
	before = slices.DeleteFunc(before, isHarmless)
	after = slices.DeleteFunc(after, isHarmless)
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

// droppedSubmodule returns a key of a submodule whose git directory exists and that after no longer lists, or "".
// Later runs find the submodules that they must protect by these entries.
func droppedSubmodule(gitDir string, before, after []gitrepo.Entry) string {
	isListed := map[string]bool{}
	for _, e := range after {
		if e.Section == "submodule" {
			isListed[e.Subsection] = true
		}
	}
	for _, e := range before {
		isDropped := e.Section == "submodule" && e.Subsection != "" && !isListed[e.Subsection]
		if isDropped && mayExist(gitDir+"/modules/"+e.Subsection) {
			return e.Key()
		}
	}
	return ""
}

// harmlessSettings returns a function that reports whether one of entries is harmless in a config of gitDir. It needs
// all the entries, because a remote's URL is not harmless if any entry makes that remote a promisor.
func (g *Guard) harmlessSettings(gitDir string, entries []gitrepo.Entry) func(gitrepo.Entry) bool {
	mayChangePromisor := map[string]bool{}
	for remote, urls := range gitrepo.Promisors(slices.Concat(entries, gitrepo.StoredEntries(gitDir))) {
		mayChangePromisor[remote] = g.mayChangePromisor(gitDir, urls)
	}
	return func(e gitrepo.Entry) bool {
		mayChange, isOfPromisor := mayChangePromisor[e.Subsection]
		if isOfPromisor && (e.MarksPromisor() || e.IsRemoteURL()) {
			return mayChange
		}
		return g.isHarmlessSetting(gitDir, e)
	}
}

// isHarmlessSetting judges an entry that has nothing to do with a promisor remote.
func (g *Guard) isHarmlessSetting(gitDir string, e gitrepo.Entry) bool {
	if e.IsHarmless() {
		return true
	}
	if e.Key() == "core.worktree" {
		return g.repositories.isNew(gitDir) && g.isCheckoutOf(gitDir, e.Value)
	}
	return e.IsHarmlessIfNew() && g.repositories.isNew(gitDir)
}

// isCheckoutOf judges core.worktree, with which the git directory of a new submodule names its checkout. The checkout
// must be writable, and must point back by the end of the run. A copy may write the .git file last.
func (g *Guard) isCheckoutOf(gitDir, worktreeSetting string) bool {
	checkout := hostfs.RealPath(hostfs.Absolute(gitDir, worktreeSetting))
	if !g.isWritable(checkout) {
		return false
	}
	return !g.isFinishing || intendedGitDir(checkout) == gitDir
}

// mayChangePromisor reports whether the command may set up a promisor remote that has these URLs. It may do so in a
// repository that the run has made, if it could send any request to each of the URLs itself.
func (g *Guard) mayChangePromisor(gitDir string, urls []gitrepo.Entry) bool {
	isLinkedWorktree := gitrepo.CommonDirOf(gitDir) != gitDir
	if !g.repositories.isNew(gitDir) || isLinkedWorktree {
		return false
	}
	if len(urls) == 0 {
		return false // git would take the name of the remote for its URL.
	}
	return !slices.ContainsFunc(urls, func(e gitrepo.Entry) bool { return !e.IsHarmless() || !g.canReach(e.Value) })
}

// canReach reports whether the policy lets the command reach a remote's address. An ssh address never counts,
// because the host's git would use the user's keys for it.
func (g *Guard) canReach(address string) bool {
	if path := strings.TrimPrefix(address, "file://"); filepath.IsAbs(path) {
		// git decodes %-escapes, and would then open another path than the one that is judged here.
		return !strings.Contains(path, "%") && g.isVisible(existingRealPath(path))
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil {
		return false
	}
	var defaultPort uint16
	switch parsed.Scheme {
	case "http":
		defaultPort = policy.PortHTTP
	case "https":
		defaultPort = policy.PortHTTPS
	default:
		return false
	}
	destination, err := policy.ParseDestination(parsed.Host, defaultPort)
	return err == nil && g.network().Decide(destination).Allowed()
}
