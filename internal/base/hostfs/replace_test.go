package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func wantNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) {
		t.Errorf("the directory holds %q, want %q", names, want)
	}
}

func TestAWriteRemovesOnlyLeftovers(t *testing.T) {
	dir := t.TempDir()
	killed, err := createLocked(dir)
	check(t, err)
	check(t, killed.Close())
	alive, err := createLocked(dir)
	check(t, err)
	defer alive.Close()
	check(t, os.WriteFile(dir+"/.new-1", nil, 0o600))

	check(t, Replace(dir+"/file", nil))
	wantNames(t, dir, filepath.Base(alive.Name()), ".new-1", "file")
}

// These are the two ways of writing. The second is the only one on macOS and NFS.
var writers = map[string]func(path string, fill func(*os.File) error) error{
	"usual": func(path string, fill func(*os.File) error) error { return replace(path, nil, fill) },
	"named": replaceFromNamed,
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	for name, write := range writers {
		dir := t.TempDir()
		check(t, Replace(dir+"/file", []byte("old")))
		failure := errors.New("the disk is full")
		if err := write(dir+"/file", func(*os.File) error { return failure }); !errors.Is(err, failure) {
			t.Errorf("%s: got %v", name, err)
		}
		if text, _ := Read(dir+"/file", 100); text != "old" {
			t.Errorf("%s: the file holds %q", name, text)
		}
		wantNames(t, dir, "file")
	}
}

func TestOverlappingWritesAllSucceed(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for name, write := range writers {
		for range 3 {
			group.Go(func() {
				for range 40 {
					RemoveLeftovers(dir)
					check(t, write(dir+"/file", func(file *os.File) error {
						_, err := file.WriteString(name)
						return err
					}))
				}
			})
		}
	}
	group.Wait()
	wantNames(t, dir, "file")
}

func TestOverlappingSymlinksAllSucceed(t *testing.T) {
	dir := t.TempDir()
	for round := range 40 {
		target := strings.Repeat("x", round+1)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { check(t, ReplaceSymlink(dir+"/link", target)) })
		}
		group.Wait()
		if got, _ := os.Readlink(dir + "/link"); got != target {
			t.Fatalf("the link leads to %q, want %q", got, target)
		}
		wantNames(t, dir, "link")
	}
}

func TestRewriteKeepsTheMode(t *testing.T) {
	dir := t.TempDir()
	check(t, ReplaceAs(dir+"/old", nil, 0o640))
	for name, want := range map[string]os.FileMode{"old": 0o640, "new": 0o644} {
		check(t, Rewrite(dir+"/"+name, []byte("text")))
		info, err := os.Stat(dir + "/" + name)
		if err != nil || info.Mode() != want || info.Size() != 4 {
			t.Errorf("%s: got %v (%v), want the mode %v", name, info, err, want)
		}
	}
}
