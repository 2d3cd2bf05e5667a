package gitrepo

import (
	"fmt"
	"os"
	"slices"

	"cordon/internal/base/hostfs"
)

// StoredSubmodules returns the directories beneath the modules of gitDir that have a config. git submodule deinit takes
// a submodule out of the project's config and leaves its git directory, which must stay protected and masked.
func StoredSubmodules(gitDir string) (found []string, err error) {
	// A submodule's name may have slashes, so any directory may lead to one, except those that git fills itself.
	gitsOwn := []string{"objects", "refs", "logs", "lfs", "info", "branches", "modules", HooksDir, WorktreesDir}
	for queue := []string{gitDir + "/modules"}; len(queue) > 0; queue = queue[1:] {
		entries, err := os.ReadDir(queue[0])
		if err != nil && !hostfs.IsMissing(err) {
			return nil, fmt.Errorf("cannot look for the git folders of submodules: %w", err)
		}
		hasConfig := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "config" && !e.IsDir() })
		if hasConfig {
			found = append(found, queue[0])
		}
		for _, e := range entries {
			isGitsOwn := hasConfig && slices.Contains(gitsOwn, e.Name())
			if e.IsDir() && !isGitsOwn {
				queue = append(queue, queue[0]+"/"+e.Name())
			}
		}
	}
	return found, nil
}
