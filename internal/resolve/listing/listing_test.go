package listing

import (
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"cordon/internal/base/hostfs"
)

// directoryWith returns a directory with two .env files, and this many other entries.
func directoryWith(t *testing.T, others int) string {
	t.Helper()
	dir := t.TempDir()
	names := []string{".env.local", ".env"}
	for i := range others {
		names = append(names, strconv.Itoa(i))
	}
	for _, name := range names {
		if err := os.Symlink("x", dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// listerAt returns a Lister whose clock is off by skew.
func listerAt(cacheDir string, skew time.Duration) *Lister {
	lister := New(cacheDir)
	lister.now = func() time.Time { return time.Now().Add(skew) }
	return lister
}

func wantMatches(t *testing.T, lister *Lister, dir string, want ...string) {
	t.Helper()
	got, err := lister.Matching(dir, []string{".env", ".env." + Wildcard})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestASmallDirectoryIsNotCached(t *testing.T) {
	lister := listerAt(t.TempDir(), time.Hour)
	wantMatches(t, lister, directoryWith(t, 3), ".env", ".env.local")
	if lister.HasUnsaved() {
		t.Error("it is to be cached")
	}
}

func TestALargeDirectoryIsCachedOnceItIsOldEnough(t *testing.T) {
	dir, cacheDir := directoryWith(t, largeDirectory), t.TempDir()+"/cordon"
	early := listerAt(cacheDir, -time.Hour)
	wantMatches(t, early, dir, ".env", ".env.local")
	if early.HasUnsaved() {
		t.Error("a directory that has only just changed is to be cached")
	}

	first := listerAt(cacheDir, time.Hour)
	wantMatches(t, first, dir, ".env", ".env.local")
	if !first.HasUnsaved() || hostfs.Exists(cacheDir) {
		t.Fatal("the listing must wait for Save")
	}
	first.Save()

	second := listerAt(cacheDir, time.Hour)
	wantMatches(t, second, dir, ".env", ".env.local")
	if second.HasUnsaved() {
		t.Error("the directory was read again")
	}
}

func TestAStaleOrIncompleteCacheFileIsIgnored(t *testing.T) {
	content := encode("1 2 3 4", []string{".env"})
	if names, ok := decode(content, "1 2 3 4"); !ok || !slices.Equal(names, []string{".env"}) {
		t.Errorf("got %q (%t)", names, ok)
	}
	for _, pair := range [][2]string{{content, "1 2 3 5"}, {content[:len(content)-1], "1 2 3 4"}, {"", "1 2 3 4"}} {
		if _, ok := decode(pair[0], pair[1]); ok {
			t.Errorf("%q is accepted for the stamp %q", pair[0], pair[1])
		}
	}
}
