package survey

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

func TestOnlyAChangeIsWritten(t *testing.T) {
	request := project(t, "a/.env")
	_, err := Run(request)
	must(t, err)
	if hostfs.Exists(request.CacheDir) {
		t.Error("Run has written something")
	}
	file := warmUp(t, request).cache.path
	before, err := os.Stat(file)
	must(t, err)
	surveyNow(t, request)
	after, err := os.Stat(file)
	must(t, err)
	if !os.SameFile(before, after) {
		t.Error("an unchanged cache was written again")
	}
}

func TestADamagedCacheIsIgnored(t *testing.T) {
	request := project(t, "a/.env", "b/c/")
	cache := warmUp(t, request).cache
	for i := range len(cache.text) {
		flipped := []byte(cache.text)
		flipped[i] ^= 1
		if decode(cache.key, cache.text[:i]) != nil || decode(cache.key, string(flipped)) != nil {
			t.Fatalf("damage at byte %d went unnoticed", i)
		}
	}
	// Even with a right checksum, no count may lead outside the file.
	_, body, _ := strings.Cut(cache.text, "\n")
	for i := range len(body) {
		if decode(cache.key, store.LongName(body[:i])+"\n"+body[:i]) != nil {
			t.Fatalf("a body that ends at byte %d was accepted", i)
		}
	}
	must(t, os.WriteFile(cache.path, []byte(strings.Replace(cache.text, ".env", ".enw", 1)), 0o600))
	wantFound(t, request, surveyNow(t, request), "a/.env")
	if surveyNow(t, request).Listed != 0 {
		t.Error("the damaged cache was not replaced")
	}
}

func TestOtherPatternsDoNotUseTheCache(t *testing.T) {
	request := project(t, "a/.env", "node_modules/.env")
	cache := warmUp(t, request).cache
	request.Skip, request.Shallow = nil, append(request.Skip, request.Shallow...)
	must(t, os.Rename(cache.path, cacheFor(request).path))
	wantFound(t, request, surveyNow(t, request), "a/.env", "node_modules/.env")
}

func TestOldCachesAreSwept(t *testing.T) {
	request := project(t)
	used, unused := warmUp(t, request).cache.path, request.CacheDir+"/unused"+cacheSuffix
	create(t, request.CacheDir, "unused"+cacheSuffix, "recent"+cacheSuffix, "other")
	old := time.Now().Add(-maxUnused - time.Hour)
	for _, file := range []string{used, unused, request.CacheDir + "/other"} {
		must(t, os.Chtimes(file, old, old))
	}
	surveyNow(t, request)
	if hostfs.Exists(unused) || !store.ModifiedSince(used, time.Now().Add(-time.Hour)) {
		t.Error("the unused cache must go, and the used one must be marked")
	}
	for i := range 2 * maxPerRoot {
		request.Names = []string{fmt.Sprint(i)}
		used = surveyNow(t, request).cache.path
	}
	left, err := os.ReadDir(request.CacheDir)
	must(t, err)
	if len(left) != maxPerRoot+2 || !hostfs.Exists(used) {
		t.Errorf("these are left: %v", left)
	}
}

func TestConcurrentSaves(t *testing.T) {
	request := project(t, "a/.env")
	age()
	var group sync.WaitGroup
	start := make(chan struct{})
	for range 8 {
		result, err := run(request, fileClock()+int64(fineMargin), usualLimits)
		must(t, err)
		group.Go(func() {
			<-start
			if err := result.Save(); err != nil {
				t.Error(err)
			}
			if cache := cacheFor(request); len(cache.load().subdirs) != 1 {
				t.Error("the cache is not whole")
			}
		})
	}
	close(start)
	group.Wait()
}
