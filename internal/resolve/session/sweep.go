package session

import (
	"context"
	"os"
	"time"

	"cordon/internal/base/store"
)

const (
	// Expiry is how long a session is kept after its last use.
	Expiry = 14 * 24 * time.Hour
	// expiryCheckInterval is how often runs look for expired sessions.
	expiryCheckInterval = time.Hour
)

// lastCheckFile returns the file whose modification time is when a run last looked for expired sessions.
func lastCheckFile(stateDir string) string { return stateDir + "/sessions-swept" }

// StartSweep deletes expired sessions and empties the trash, in the background, until ctx ends.
// What it does not get to, or fails at, is left for a later run.
func (s *Session) StartSweep(ctx context.Context) {
	stateDir := s.spec.StateDir
	isCheckDue := !store.ModifiedSince(lastCheckFile(stateDir), time.Now().Add(-expiryCheckInterval))
	if !isCheckDue && !store.HasTrash(stateDir) {
		return // Most runs have nothing to sweep, and waking a thread would delay them.
	}
	go func() {
		if isCheckDue {
			s.sweepExpired(ctx, time.Now().Add(-Expiry))
		}
		store.EmptyTrash(ctx, stateDir)
	}()
}

// sweepExpired moves to the trash the other sessions that have not been used since cutoff,
// and deletes the ephemeral sessions of killed runs.
func (s *Session) sweepExpired(ctx context.Context, cutoff time.Time) {
	stateDir := s.spec.StateDir
	isExpired := func(dir string) bool { return dir != s.dir && !store.ModifiedSince(sessionFile(dir), cutoff) }
	store.Sweep(ctx, sessionsDir(stateDir), isExpired, func(dir string) error {
		file, err := lockUnused(dir)
		if err != nil {
			return err
		}
		defer file.Close()
		if !isExpired(dir) {
			return nil // A run has used it during the wait for the mutex.
		}
		_, err = store.MoveToTrash(stateDir, dir)
		return err
	})
	if ctx.Err() != nil {
		return // Some sessions may not have been checked, so the next run must check again.
	}
	sweepEphemeral(ctx, stateDir)
	_ = os.WriteFile(lastCheckFile(stateDir), []byte(store.Line()), 0o600) // Without it the next run checks again.
}

// RemoveLeftovers deletes the trash and the ephemeral sessions of killed runs. They usually wait for a later run,
// but on a full disk no run can start.
func RemoveLeftovers(stateDir string) {
	sweepEphemeral(context.Background(), stateDir)
	store.EmptyTrash(context.Background(), stateDir)
}
