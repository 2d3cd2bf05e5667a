package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cordon/internal/base/store"
)

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func wantSessions(t *testing.T, stateDir string, want ...string) {
	t.Helper()
	entries, err := List(stateDir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	if !slices.Equal(names, want) {
		t.Errorf("the sessions are %q, want %q", names, want)
	}
}

func TestOnlyOldAndUnusedSessionsExpire(t *testing.T) {
	stateDir := t.TempDir()
	startOtherRun(t, stateDir)
	runIn(t, newSpec(stateDir, "old"), nil)
	runIn(t, newSpec(stateDir, "recent"), nil)
	runIn(t, newSpec(stateDir, "own"), func(s *Session) {
		for _, name := range []string{"busy", "old", "own"} {
			must(t, os.Chtimes(sessionFile(sessionDir(stateDir, ID(testProject, name))), longAgo, longAgo))
		}
		s.sweepExpired(t.Context(), longAgo.Add(time.Hour))
	})
	wantSessions(t, stateDir, "busy", "own", "recent")
	wantContent(t, stateDir+"/sessions-swept", "1\n")
	if !store.HasTrash(stateDir) {
		t.Error("nothing is in the trash")
	}
	RemoveLeftovers(stateDir)
	wantEntries(t, stateDir, "sessions", "sessions-swept")
}

func TestASessionInUseIsNotRemoved(t *testing.T) {
	stateDir, id := t.TempDir(), ID(testProject, "busy")
	kill := startOtherRun(t, stateDir)
	if entries, err := List(stateDir); err != nil || len(entries) != 1 || !entries[0].InUse {
		t.Errorf("got %v, %v", entries, err)
	}
	for _, remove := range []func(stateDir, id string) error{Remove, Retire} {
		if err := remove(stateDir, id); !errors.Is(err, errInUse) {
			t.Errorf("got %v", err)
		}
	}
	kill()
	must(t, Remove(stateDir, id))
	wantSessions(t, stateDir)
	must(t, Retire(stateDir, id))
	if err := Remove(stateDir, id); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestRemovalWithoutTheTrash(t *testing.T) {
	stateDir := t.TempDir()
	l := runIn(t, newSpec(stateDir, "a"), func(s *Session) {
		must(t, s.MakeMountPoint(s.FolderFor(homeRule), "a/b", false))
	})
	must(t, os.Chmod(l.FolderFor(homeRule), 0))
	must(t, removeInPlace(l.dir))
	wantEntries(t, sessionsDir(stateDir))
}

func TestOnlyAbandonedEphemeralSessionsAreSwept(t *testing.T) {
	stateDir := t.TempDir()
	s, discard, err := OpenEphemeral(newSpec(stateDir, "a"))
	must(t, err)
	running := s.spec.StateDir
	must(t, os.Chtimes(running, longAgo, longAgo))
	for _, name := range []string{ephemeralPrefix + "killed", "other"} {
		must(t, os.MkdirAll(stateDir+"/"+name+"/inside", 0o700))
		must(t, os.Chtimes(stateDir+"/"+name, longAgo, longAgo))
	}
	must(t, os.Mkdir(stateDir+"/"+ephemeralPrefix+"starting", 0o700))

	RemoveLeftovers(stateDir)
	wantEntries(t, stateDir, filepath.Base(running), ephemeralPrefix+"starting", "other")
	s.Close()
	must(t, discard())
	wantEntries(t, stateDir, ephemeralPrefix+"starting", "other")
}
