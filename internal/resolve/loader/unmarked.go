package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// Nothing in a workspace without a mark shows that commands have written to it. So
// cordon keeps a file for each, named after its path: the format's version, and the quoted path.
const unmarkedFolder = "workspaces"

func unmarkedFile(stateDir, dir string) string {
	return hostfs.Join(stateDir, unmarkedFolder+"/"+store.Name(dir))
}

// RememberWorkspace comes before a command runs. It does nothing for one who keeps no state.
func RememberWorkspace(s *policy.Spec) error {
	file := unmarkedFile(s.StateDir, s.Workspace)
	if !s.Unmarked || unix.Access(file, unix.F_OK) == nil || unix.Access(s.StateDir, unix.W_OK) != nil {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(file), 0o700)
	if err == nil {
		err = os.WriteFile(file, []byte("1 "+strconv.Quote(s.Workspace)+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot remember that commands write to %s: %w", hostfs.Shorten(s.Workspace, s.Home), err)
	}
	return nil
}

func (r *resolver) liesInFormerWorkspace(path string) bool {
	return slices.ContainsFunc(hostfs.Upward(path), func(dir string) bool { return unix.Access(unmarkedFile(r.spec.StateDir, dir), unix.F_OK) == nil })
}
