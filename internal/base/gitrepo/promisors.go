package gitrepo

import "cordon/internal/base/hostfs"

// A partial clone has a promisor remote, which git asks for any missing object, even for a plain diff that an editor
// runs. So whoever sets the URL of such a remote makes the host send a request of their choice.

// Promisors returns the names of the remotes that entries make promisors, each with the entries that give its URL.
func Promisors(entries []Entry) map[string][]Entry {
	urls := map[string][]Entry{}
	for _, e := range entries {
		if e.MarksPromisor() {
			urls[e.Subsection] = nil
		} else if e.Key() == "extensions.partialclone" {
			urls[e.Value] = nil
		}
	}
	for _, e := range entries {
		if _, isPromisor := urls[e.Subsection]; isPromisor && e.IsRemoteURL() {
			urls[e.Subsection] = append(urls[e.Subsection], e)
		}
	}
	return urls
}

// MarksPromisor reports whether the entry is a setting of a remote that makes that remote a promisor.
func (e Entry) MarksPromisor() bool {
	return e.Section == "remote" && (e.Name == "promisor" || e.Name == "partialclonefilter")
}

// IsRemoteURL reports whether the entry gives the address from which a remote is fetched.
func (e Entry) IsRemoteURL() bool { return e.Section == "remote" && e.Name == "url" }

// StoredEntries returns the entries that the two config files of gitDir hold now. One of them can make a remote a
// promisor, while the other gives its URL.
func StoredEntries(gitDir string) []Entry {
	var all []Entry
	for _, path := range []string{CommonDirOf(gitDir) + "/config", gitDir + "/config.worktree"} {
		text, _ := hostfs.Read(path, MaxConfigSize) // Most repositories have no config.worktree.
		entries, _ := ParseConfig(text)
		all = append(all, entries...)
	}
	return all
}
