package store

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) {
		t.Errorf("%s holds %q, want %q", dir, names, want)
	}
}

func TestSweepRemovesOnlyWhatIsStale(t *testing.T) {
	dir := t.TempDir()
	limit := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"a-full/inside", "b-new", "c-old"} {
		must(t, os.MkdirAll(dir+"/"+name, 0o700))
	}
	must(t, os.Chtimes(dir+"/a-full", limit, limit))
	must(t, os.Chtimes(dir+"/c-old", limit, limit))
	isStale := func(path string) bool { return !ModifiedSince(path, limit) }

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	Sweep(ended, dir, isStale, os.Remove)
	wantEntries(t, dir, "a-full", "b-new", "c-old")
	if err := RemoveTree(ended, dir); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}

	Sweep(t.Context(), dir, isStale, os.Remove)
	wantEntries(t, dir, "a-full", "b-new")
}

func TestDiscardDeletesWhateverACommandHasLeft(t *testing.T) {
	state, outside := t.TempDir(), t.TempDir()
	tree := state + "/tree"
	must(t, os.WriteFile(outside+"/kept", nil, 0o600))
	must(t, os.MkdirAll(tree+"/closed/inside", 0o700))
	must(t, os.Symlink(outside, tree+"/closed/link"))
	must(t, os.Chmod(tree+"/closed", 0))
	// These directories make a path that is longer than PATH_MAX.
	dir, err := OpenDir(unix.AT_FDCWD, tree)
	must(t, err)
	for range 30 {
		name := strings.Repeat("x", 200)
		must(t, unix.Mkdirat(int(dir.Fd()), name, 0o700))
		inner, err := OpenDir(int(dir.Fd()), name)
		must(t, errors.Join(err, dir.Close()))
		dir = inner
	}
	must(t, dir.Close())

	must(t, Discard(state, tree))
	must(t, Discard(state, tree))
	wantEntries(t, state, "trash")
	wantEntries(t, state+"/trash")
	wantEntries(t, outside, "kept")
}

func TestTheTrashIsEmptiedLater(t *testing.T) {
	state := t.TempDir()
	must(t, os.MkdirAll(state+"/tree/inside", 0o700))
	trashed, err := MoveToTrash(state, state+"/tree")
	must(t, err)
	wantEntries(t, trashed, "inside")
	if !HasTrash(state) {
		t.Error("the trash is not noticed")
	}
	EmptyTrash(t.Context(), state)
	wantEntries(t, state)
}

func TestAMissingFileIsNeitherOldNorNew(t *testing.T) {
	dir := t.TempDir()
	future := time.Now().Add(time.Hour)
	if !ModifiedBefore(dir, future) || ModifiedBefore(dir, time.Time{}) {
		t.Error("ModifiedBefore compares wrongly")
	}
	if ModifiedBefore(dir+"/missing", future) || ModifiedSince(dir+"/missing", time.Time{}) {
		t.Error("a missing file has a time")
	}
}
