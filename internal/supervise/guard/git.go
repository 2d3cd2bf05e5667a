// Package guard covers what mounts cannot: protected paths that do not exist
// yet, repositories that a command makes or reconfigures, and files that the host
// replaces during a run.
//
// It refuses what the watch sees, which a racing program can get past. So it also
// checks the files themselves, during the run and after it.
package guard

import (
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/policy"
)

// ConcernsGit reports whether writing a file could give the host's git something to execute or obey.
func ConcernsGit(spec *policy.View, path string) bool {
	return gitrepo.MayBeObeyed(path, spec.Decide(path).Path, spec.GitFolders)
}
