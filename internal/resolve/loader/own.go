package loader

import (
	"fmt"
	"os"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
)

// addCordonsFiles keeps cordon's binary, settings and state out of the command's reach, whatever the policy says.
func (r *resolver) addCordonsFiles() error {
	own := candidate.Candidate{
		Rule: policy.Rule{Origin: policy.Origin{Source: "cordon's own files"}},
		Rank: candidate.RankReserved,
	}
	for dir, access := range r.CordonDirs() {
		r.needCordonDir(dir)
		if access == policy.Hidden {
			r.Candidates.Hide(r.Resolve(dir), own)
		} else {
			r.Candidates.Protect(r.Resolve(dir), own)
		}
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	r.Candidates.Protect(r.Resolve(binary), own)
	return nil
}

// needCordonDir has one of cordon's directories created if it is missing, and if it could appear during the run.
func (r *resolver) needCordonDir(dir string) {
	at := r.Resolve(dir)
	switch {
	case !at.IsMissing():
		return
	case r.Candidates.MayBeWritable(at.Path):
		// The command could create it and fill it.
		r.needDir(neededDir{path: at.Path, failure: "cannot keep " + r.Short(dir) + " from the command"})
	case dir == r.StateDir && r.needsStateDir(at.Path), dir == r.CacheDir && r.needsCacheDir():
		// The command could read what cordon itself puts there.
		r.needDir(neededDir{path: at.Path})
	}
}

func (r *resolver) needsCacheDir() bool {
	return r.Listings.HasUnsaved() || r.HasSurveysToSave() || r.secrets.HasUnsaved()
}

func (r *resolver) needsStateDir(path string) bool {
	if r.Spec.Log || !r.Spec.Session.Ephemeral || len(r.pending.namedPolicies) > 0 {
		return true
	}
	// Even an ephemeral run without a log may keep its private directories there.
	return r.Candidates.MayBeShown(path)
}
