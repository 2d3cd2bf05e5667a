package session

import (
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// LeadSharedFolders links to the session's temporary directory from the two directories that macOS gives each user
// under /var/folders: T for temporary files and C for caches. It adds the symlinks to relocation.Shared.
// Without them a few of Apple's tools fail. tmpdir is the caller's $TMPDIR, which names T.
func (s *Session) LeadSharedFolders(relocation *policy.Relocation, tmpdir string) {
	userDir, name := filepath.Split(hostfs.RealPath(hostfs.Absolute("/", tmpdir)))
	if name != "T" || !strings.Contains(userDir, "/var/folders/") {
		return
	}
	for _, dir := range []string{"T", "C"} {
		link := userDir + dir + "/cordon-" + store.Name(relocation.Temporary)
		target, _ := os.Readlink(link) // The session's first run finds no symlink.
		if target == relocation.Temporary || os.Symlink(relocation.Temporary, link) == nil {
			relocation.Shared = append(relocation.Shared, link)
		}
	}
}
