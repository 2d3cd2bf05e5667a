package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

// A tier without mounts cannot give an ephemeral run a tmpfs. It keeps the run's private directories on disk instead,
// in a session that is deleted when the run ends. That session has a state directory of its own, whose name starts
// with this prefix and on which the run holds an flock.
const ephemeralPrefix = "cordon-ephemeral-"

// OpenEphemeral opens a session for one run. Call discard to delete it, after [Session.Close].
func OpenEphemeral(spec *policy.Spec) (s *Session, discard func() error, err error) {
	// The state directory is the best place, because no policy can show it to a command.
	err = os.MkdirAll(spec.StateDir, 0o700)
	if err == nil {
		s, discard, err = openEphemeralIn(spec.StateDir, spec)
	}
	if err == nil {
		return s, discard, nil
	}
	for _, parent := range sharedTempDirs() {
		parent = hostfs.RealPath(parent)
		if spec.Decide(parent).Access.ShowsHost() {
			continue
		}
		if s, discard, err := openEphemeralIn(parent, spec); err == nil {
			return s, discard, nil
		}
	}
	return nil, nil, fmt.Errorf("cannot make a folder for the run; XDG_STATE_HOME names another place: %w", err)
}

func openEphemeralIn(parent string, spec *policy.Spec) (s *Session, discard func() error, err error) {
	sweepEphemeral(context.Background(), parent)
	dir, err := os.MkdirTemp(parent, ephemeralPrefix)
	if err != nil {
		return nil, nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, nil, errors.Join(err, os.Remove(dir))
	}
	removeDir := func() error {
		defer lock.Close()
		return store.RemoveTree(context.Background(), dir)
	}
	ownSpec := *spec
	ownSpec.StateDir = dir
	s, err = Open(&ownSpec)
	if err != nil {
		return nil, nil, errors.Join(err, removeDir())
	}
	discard = func() error {
		s.removeShortName()
		return removeDir()
	}
	return s, discard, nil
}

// sweepEphemeral deletes the ephemeral sessions that killed runs have left in parent.
func sweepEphemeral(ctx context.Context, parent string) {
	// A run can lock its directory only after it has created it, so a new directory may be in use without a lock.
	cutoff := time.Now().Add(-time.Minute)
	isStale := func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), ephemeralPrefix) && !store.ModifiedSince(path, cutoff)
	}
	store.Sweep(ctx, parent, isStale, func(path string) error {
		lock, err := lockDir(path)
		if err != nil {
			return err
		}
		defer lock.Close()
		return store.RemoveTree(ctx, path)
	})
}

// lockDir takes an exclusive flock on a directory of the user's, without waiting. Closing the result releases it.
func lockDir(path string) (*os.File, error) {
	dir, err := openOwnDir(path)
	if err != nil {
		return nil, err
	}
	if err := store.TryFlock(int(dir.Fd()), store.Exclusive); err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}
