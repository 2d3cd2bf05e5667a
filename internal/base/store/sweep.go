package store

import (
	"context"
	"os"
	"time"
)

// Sweep calls remove with the path of each entry of dir for which isStale is true, until ctx ends.
//
// There is no daemon, so cleaning up is a side job of ordinary runs, and must never make one fail. Errors are
// therefore ignored: what is left is found again by the next sweep.
func Sweep(ctx context.Context, dir string, isStale func(path string) bool, remove func(path string) error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		path := dir + "/" + entry.Name()
		if isStale(path) {
			_ = remove(path)
		}
	}
}

// ModifiedSince reports whether path exists and was last modified after a time. It follows no symlink there.
func ModifiedSince(path string, since time.Time) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().After(since)
}

// ModifiedBefore is the opposite of [ModifiedSince], except that it too is false for a path that cannot be examined.
func ModifiedBefore(path string, before time.Time) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Before(before)
}
