package loader

import (
	"fmt"
	"os"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/casefold"
	"cordon/internal/resolve/draft"
)

// LoadForRun is [Load] for a caller that will start a command, or let an agent's file tool write. It also makes the
// changes to the disk that the policy relies on.
func LoadForRun(request Request) (*policy.Spec, error) {
	r, err := resolve(request, assumeDirs)
	if err != nil {
		return nil, err
	}
	if len(r.pending.dirs) > 0 {
		if err := createDirs(r.pending.dirs); err != nil {
			return nil, err
		}
		// The rules must be for what is really there. A directory may have failed, or another run may have been first.
		r, err = resolve(request, takeDirsAsFound)
		if err != nil {
			return nil, err
		}
	}
	if err := r.writeForRun(); err != nil {
		return nil, err
	}
	return r.result(), nil
}

// pendingWrites are the changes to the disk that a load has found to be needed before a command starts.
type pendingWrites struct {
	dirs []neededDir
	// namedPolicies are the paths to add to the list of named policy files.
	namedPolicies []string
	// caseProbes are the directories for [casefold.Probe].
	caseProbes []string
}

// A neededDir is a missing directory that a rule has to cover. No mount can cover what does not exist.
type neededDir struct {
	path string
	// failure starts the error if the directory cannot be created. It is empty if the run can do without.
	failure string
}

// A dirMode says what a load does about a [neededDir].
type dirMode uint8

const (
	assumeDirs      dirMode = iota // The rules are made as if the directory existed.
	takeDirsAsFound                // Creating it has been tried already.
)

// needDir has a run create dir, and makes the rest of this load see it as existing.
func (r *resolver) needDir(dir neededDir) {
	if r.dirMode == takeDirsAsFound {
		return
	}
	r.pending.dirs = append(r.pending.dirs, dir)
	r.AssumeDir(r.Resolve(dir.path).Path)
}

func createDirs(dirs []neededDir) error {
	for _, dir := range dirs {
		err := os.MkdirAll(dir.path, 0o700)
		if err != nil && dir.failure != "" {
			return fmt.Errorf("%s: %w", dir.failure, err)
		}
	}
	return nil
}

// writeForRun stores what later runs need to know of this one, and makes the checks that take a write.
func (r *resolver) writeForRun() error {
	if err := casefold.Probe(&r.Spec, r.pending.caseProbes); err != nil {
		return err
	}
	r.storeNamedPolicies()
	r.Listings.Save()
	r.SaveSurveys()
	r.secrets.Save()
	return draft.RememberWorkspace(&r.Spec)
}
