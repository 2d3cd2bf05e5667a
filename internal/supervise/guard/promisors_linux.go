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

// A partial clone has a promisor remote, which git asks for any missing object, even for a plain diff that an
// editor runs. So whoever sets such a remote's URL has the host send a request of their choice, unasked.

// storedEntries returns what the configs of the git folder dir hold now. One can mark a remote, and the other give its URL.
func storedEntries(dir string) (all []gitrepo.Entry) {
	for _, path := range []string{gitrepo.CommonDirOf(dir) + "/config", dir + "/config.worktree"} {
		text, _ := hostfs.Read(path, gitrepo.MaxConfigSize) // Most repositories lack the second.
		entries, _ := gitrepo.ParseConfig(text)
		all = append(all, entries...)
	}
	return all
}

// promisors returns the names of the promisor remotes.
func promisors(entries []gitrepo.Entry) map[string]bool {
	names := map[string]bool{}
	for _, e := range entries {
		if marksPromisor(e) {
			names[e.Subsection] = true
		} else if e.Key() == "extensions.partialclone" {
			names[e.Value] = true
		}
	}
	return names
}

func marksPromisor(e gitrepo.Entry) bool {
	return e.Section == "remote" && (e.Name == "promisor" || e.Name == "partialclonefilter")
}

func isRemoteURL(e gitrepo.Entry) bool { return e.Section == "remote" && e.Name == "url" }

// judgePromisors says of each promisor remote whether the command may set it. It may in a
// repository that the run has made, if the command could send anything to that remote itself.
func (g *Guard) judgePromisors(dir string, entries []gitrepo.Entry) (isAllowed map[string]bool) {
	isAllowed = promisors(entries)
	if len(isAllowed) == 0 {
		return nil
	}
	urls := map[string][]gitrepo.Entry{}
	for _, e := range entries {
		if isRemoteURL(e) {
			urls[e.Subsection] = append(urls[e.Subsection], e)
		}
	}
	isNew := g.created(dir) && gitrepo.CommonDirOf(dir) == dir
	isBarred := func(e gitrepo.Entry) bool { return !e.IsHarmless() || !g.canReach(e.Value) }
	for remote := range isAllowed {
		// Without a URL git takes the remote's name for one.
		isAllowed[remote] = isNew && len(urls[remote]) > 0 && !slices.ContainsFunc(urls[remote], isBarred)
	}
	return isAllowed
}

// canReach leaves out ssh, for which the host would use the user's keys.
func (g *Guard) canReach(address string) bool {
	if path := strings.TrimPrefix(address, "file://"); filepath.IsAbs(path) {
		return !strings.Contains(path, "%") && g.spec.Decide(realPath(path)).Access.ShowsHost()
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil {
		return false
	}
	usualPort, isWeb := map[string]uint16{"http": policy.PortHTTP, "https": policy.PortHTTPS}[parsed.Scheme]
	to, err := policy.ParseDestination(parsed.Host, usualPort)
	return isWeb && err == nil && g.spec.Network.Decide(to).Allowed()
}
