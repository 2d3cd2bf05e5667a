package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A tier without mounts keeps an ephemeral run's private folders on disk, in a session that ends with the run.
// That session lies in a folder with this prefix, on which the run holds a lock.
const ephemeralPrefix = "cordon-ephemeral-"

// OpenEphemeral opens a session for one run. discard deletes it, once the session is closed.
func OpenEphemeral(spec *policy.Spec) (s *Session, discard func() error, err error) {
	// No policy can show the state folder to a command. The others are for when that cannot be written.
	err = os.MkdirAll(spec.StateDir, 0o700)
	if err == nil {
		s, discard, err = openEphemeralIn(spec.StateDir, spec)
	}
	if err == nil {
		return s, discard, nil
	}
	for _, parent := range sharedParents() {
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
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, nil, errors.Join(err, os.Remove(dir))
	}
	remove := func() error {
		defer lock.Close()
		return destroy(context.Background(), dir)
	}
	own := *spec
	own.StateDir = dir
	s, err = Open(&own)
	if err != nil {
		return nil, nil, errors.Join(err, remove())
	}
	return s, func() error {
		s.removeShortName()
		return remove()
	}, nil
}

// sweepEphemeral deletes what killed runs have left in parent. What it fails at can wait for a later run.
func sweepEphemeral(ctx context.Context, parent string) {
	// A run takes its lock only after it has made its folder.
	const setUpTime = time.Minute
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), ephemeralPrefix) || changedSince(path, time.Now().Add(-setUpTime)) {
			continue
		}
		if lock, err := lockFolder(path); err == nil {
			_ = destroy(ctx, path)
			_ = lock.Close()
		}
	}
}

func lockFolder(path string) (*os.File, error) {
	folder, err := openOwnFolder(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = folder.Close()
		return nil, os.NewSyscallError("flock", err)
	}
	return folder, nil
}
