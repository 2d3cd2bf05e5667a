package written

import (
	"context"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// lifetime is how long a record outlasts its file.
const lifetime = 30 * 24 * time.Hour

// Sweep removes the records whose files have been gone for 30 days. It does so at most once a day, and leaves for the
// next time what it cannot do in a moment. Only [Store] adds records, so it is enough to call it after that.
func Sweep(stateDir string) {
	const interval, budget = 24 * time.Hour, 20 * time.Millisecond
	dir := dirIn(stateDir)
	stamp := dir + "/swept"
	if store.ModifiedSince(stamp, time.Now().Add(-interval)) || hostfs.Replace(stamp, nil) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), budget)
	defer cancel()
	entries, _ := os.ReadDir(dir) // What is left is found by the next sweep.
	for _, i := range rand.Perm(len(entries)) {
		if entries[i].IsDir() && ctx.Err() == nil {
			store.Sweep(ctx, dir+"/"+entries[i].Name(), hasExpired, os.Remove)
		}
	}
}

// hasExpired also keeps a record's times. Its mtime says when a sweep has last seen its file. Its atime says when a run
// has last found it, which is all that shows that a file is still there after a rename.
func hasExpired(file string) bool {
	var stat unix.Stat_t
	if unix.Lstat(file, &stat) != nil {
		return false
	}
	lastUse := time.Unix(0, max(stat.Atim.Nano(), stat.Mtim.Nano()))
	var record Record
	if store.ReadJSON(file, maxSize, &record) == nil && hostfs.Exists(record.Path) {
		lastUse = time.Now()
	}
	_ = os.Chtimes(file, lastUse, lastUse) // If it fails, the record only expires at another time.
	return time.Since(lastUse) > lifetime
}
