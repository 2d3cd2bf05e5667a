package written

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"cordon/internal/base/hostfs"
)

func TestOnlyRecordsOfFilesLongGoneExpire(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		name             string
		exists           bool
		seenAgo, usedAgo time.Duration
		want             bool
	}{
		{"still there", true, 90 * day, 90 * day, false},
		{"lately gone", false, 29 * day, 90 * day, false},
		{"renamed, and found since", false, 90 * day, day, false},
		{"long gone", false, 31 * day, 31 * day, true},
	} {
		state, path := t.TempDir(), filepath.Join(t.TempDir(), ".env")
		if c.exists {
			succeed(t, os.WriteFile(path, nil, 0o600))
		}
		succeed(t, Store(state, path, []string{"a"}))
		record := fileFor(state, path)
		succeed(t, os.Chtimes(record, time.Now().Add(-c.usedAgo), time.Now().Add(-c.seenAgo)))
		if got := hasExpired(record); got != c.want {
			t.Errorf("%s: expired is %v", c.name, got)
		}
	}
}

func TestSweepComesOnceADay(t *testing.T) {
	state, longAgo := t.TempDir(), time.Unix(1, 0)
	succeed(t, Store(state, "/gone", []string{"a"}))
	Sweep(state)
	record := fileFor(state, "/gone")
	succeed(t, os.Chtimes(record, longAgo, longAgo))
	Sweep(state)
	if !hostfs.Exists(record) {
		t.Fatal("there was a second sweep on the same day")
	}
	// On a busy machine, one sweep may run out of time.
	for range 100 {
		succeed(t, os.Chtimes(dirIn(state)+"/swept", longAgo, longAgo))
		Sweep(state)
	}
	if hostfs.Exists(record) {
		t.Error("the record is still there")
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
