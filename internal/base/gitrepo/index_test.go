package gitrepo

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func readIndex(t *testing.T, checkout string) []byte {
	t.Helper()
	index, err := os.ReadFile(checkout + "/.git/index")
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func TestIndexState(t *testing.T) {
	// The names have every length modulo 8, since the padding of an entry depends on that.
	names := []string{".env", strings.Repeat("long/", 60) + "name", "m/.env", "z"}
	for length := range 9 {
		names = append(names, "a"+strings.Repeat("b", length))
	}
	files := map[string]string{}
	for _, name := range names {
		files[name] = "text of " + name
	}
	for _, format := range []struct{ hash, version string }{{"sha1", "2"}, {"sha1", "4"}, {"sha256", "2"}} {
		dir := makeFiles(t, files)
		mustRunGit(t, dir, "init", "-q", "--template=", "--object-format="+format.hash)
		mustRunGit(t, dir, "-c", "index.version="+format.version, "add", ".")
		mustRunGit(t, dir, "update-index", "--skip-worktree", "ab") // This gives the entry extended flags.
		index := readIndex(t, dir)

		for name, text := range files {
			in := bytes.NewReader(index)
			got := []State{IndexState(in, name, text), IndexState(in, name, "other"), IndexState(in, name+"x", text)}
			if !slices.Equal(got, []State{Same, Modified, Untracked}) {
				t.Errorf("%v: got %v for %s", format, got, name)
			}
		}
		// A damaged index may give any answer, except that other content is the same.
		for at := range index {
			flipped := slices.Clone(index)
			flipped[at] ^= 0xff
			for _, damaged := range [][]byte{flipped, index[:at]} {
				if IndexState(bytes.NewReader(damaged), "z", "other") == Same {
					t.Errorf("%v: damage at %d goes unseen", format, at)
				}
			}
		}
	}
}

func TestStagedDigestIgnoresOnlyTheStatData(t *testing.T) {
	dir := makeFiles(t, map[string]string{"a": "one"})
	digest := func() []byte { return StagedDigest(bytes.NewReader(readIndex(t, dir))) }
	mustRunGit(t, dir, "init", "-q", "--template=")
	mustRunGit(t, dir, "add", "a")
	firstIndex, first := readIndex(t, dir), digest()

	if err := os.Chtimes(dir+"/a", time.Time{}, time.Unix(1000, 0)); err != nil {
		t.Fatal(err)
	}
	mustRunGit(t, dir, "update-index", "--refresh")
	if bytes.Equal(firstIndex, readIndex(t, dir)) {
		t.Fatal("git has not rewritten the index")
	}
	if first == nil || !bytes.Equal(first, digest()) {
		t.Error("a refresh changes the digest")
	}
	mustRunGit(t, dir, "update-index", "--chmod=+x", "a")
	if bytes.Equal(first, digest()) {
		t.Error("a staged change leaves the digest as it was")
	}
	if StagedDigest(strings.NewReader("no index")) != nil {
		t.Error("a file that is no index has a digest")
	}
}
