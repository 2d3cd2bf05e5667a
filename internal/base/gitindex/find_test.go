package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
)

// manyKinds stages names of every length modulo 8, on which the padding depends, and every kind of entry.
const manyKinds = `
mkdir m m.d; for f in .env a ab abb abbb abbbb abbbbb abbbbbb abbbbbbb m/.env m/x m.d/x m0 z; do echo $f >$f; done
git add .; hash=$(git rev-parse :a); long=$(printf %0200d 0)
{
	for i in $(seq 100 300); do echo "100644 $hash 0	n/$i"; done
	echo "100644 $hash 0	$long/$long"; echo "120000 $hash 0	link"; echo "160000 $hash 0	sub"
	echo "100644 $hash 0	o/$(printf %05000d 0)"
} | git update-index --index-info
git update-index --skip-worktree n/100
`

// laterChanges deletes, replaces and adds entries, which a split index stores in three different ways.
const laterChanges = `
git update-index --force-remove abb n/250; echo new >m/x; echo new >m/new; git add m/x m/new; : >later; git add -N later
printf "100644 $hash 2\tconflict\n100644 $hash 3\tconflict\n" | git update-index --index-info
`

var formats = map[string]struct{ options, script string }{
	"version 3": {"", manyKinds + laterChanges},
	"version 4": {"", "git config index.version 4; git config index.threads 3" + manyKinds + laterChanges},
	"sha256":    {"--object-format=sha256", manyKinds + laterChanges},
	"skipHash":  {"", "git config feature.manyFiles true; git config index.skipHash true" + manyKinds + laterChanges},
	"split":     {"", manyKinds + "git update-index --split-index" + laterChanges},
	"split, version 4, sha256": {
		"--object-format=sha256",
		"git config index.version 4" + manyKinds + "git update-index --split-index" + laterChanges,
	},
	"split, nothing replaced": {"", `for f in a b c d e f g h i j; do git update-index --add --cacheinfo \
		100644,$(git hash-object -w /dev/null),$f; done; git config splitIndex.maxPercentChange 100
		git update-index --split-index; mkdir m; for f in .env m/1 m/2 m/3 m/4 m/5 m/6 m/7 m/8 m/9; do : >$f; done
		git add .env m`},
	"one entry": {"--object-format=sha256", ": >.env; git add .env"},
}

func TestEveryFormatIsReadAndWrittenAsGitDoes(t *testing.T) {
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t, format.options, format.script)
			for _, paths := range [][]string{{"."}, {".env"}, {"z", "m", "m/x", "conflict", "n/25", "abb", "b"}} {
				entries, err := Find(c.gitDir, paths)
				c.check(err)
				var listed strings.Builder
				for _, e := range entries {
					fmt.Fprintf(&listed, "%o %x %d\t%s\n", e.Mode, e.Hash, e.Stage, e.Name)
					if e.SkipsWorktree != (e.Name == "n/100") || e.IsIntentToAdd != (e.Name == "later") {
						t.Errorf("wrong flags in %+v", e)
					}
				}
				c.expect("git ls-files -s "+strings.Join(paths, " "), listed.String())
			}

			const list = "git ls-files -s -t"
			before := c.must(list)
			paths := []string{".env", "m"}
			covered, isNeeded, err := Cover(c.gitDir, paths)
			if err != nil || !isNeeded {
				t.Fatal(isNeeded, err)
			}
			c.write(".git/covered", covered.Content)
			want := strings.SplitAfter(before, "\n")
			for i, line := range want {
				if strings.Contains(line, "\t.env") || strings.Contains(line, "\tm/") {
					want[i] = "S" + line[1:]
				}
			}
			c.expect("GIT_INDEX_FILE=.git/covered "+list, strings.Join(want, ""))

			// git cannot read back a split index that it has written with index.skipHash.
			c.must("GIT_INDEX_FILE=.git/covered git -c index.skipHash=false update-index --split-index")
			result, err := Uncover(c.gitDir, c.read(".git/covered"), paths)
			if err != nil || hasChanges(result) {
				t.Fatal(result.Changed, result.Removed, err)
			}
			c.write(".git/index", result.Content)
			c.expect("rm .git/sharedindex.*; "+list, before)
		})
	}
}

func TestAnEntryHoldsTextWithEitherLineEnds(t *testing.T) {
	const text = "A=1\r\nB=2\r\n"
	for _, hash := range []string{"sha1", "sha256"} {
		c := newCheckout(t, "--object-format="+hash, `mkdir d; printf 'A=1\r\nB=2\r\n' | tee raw d/f >converted
			echo 'converted eol=crlf' >.gitattributes; git add .`)
		entries, err := Find(c.gitDir, []string{"converted", "raw"})
		c.check(err)
		if len(entries) != 2 || !entries[0].Holds(text) || !entries[1].Holds(text) || entries[1].Holds("A=1\n") {
			t.Errorf("%s: got %v", hash, entries)
		}
		for name := range strings.FieldsSeq(c.must("git rev-parse :raw :converted")) {
			if !slices.Contains(ObjectNames(text), name) {
				t.Errorf("%s is not among the names", name)
			}
		}
	}
}

func TestDamageDoesNoHarm(t *testing.T) {
	for _, version := range []string{"2", "4"} {
		c := newCheckout(t, "", "git config index.version "+version+`; : >a; : >ab; : >z; git add .
			git update-index --split-index; echo 1 >z; git add z`)
		content := c.read(".git/index")
		for at := range content {
			flipped := slices.Clone(content)
			flipped[at] ^= 0xff
			for _, damaged := range [][]byte{flipped, content[:at]} {
				result, err := Uncover(c.gitDir, damaged, []string{"z"})
				if err != nil {
					continue
				}
				if _, err := parse(result.Content); err != nil {
					t.Errorf("damage at %d reaches the host: %v", at, err)
				}
			}
		}
	}
}

func TestOnlyRegularFilesAreRead(t *testing.T) {
	c := newCheckout(t, "", "")
	if entries, err := Find(c.gitDir, []string{"a"}); entries != nil || err != nil {
		t.Errorf("a missing index gives %v, %v", entries, err)
	}
	c.must(": >a; git add a; git update-index --split-index; cp -R .git good")
	for script, want := range map[string]error{
		"rm index; mkfifo index":                                       hostfs.ErrNotRegular,
		"ln -sf ../good/index index":                                   hostfs.ErrNotRegular,
		"dd if=/dev/null of=index bs=1048576 seek=300":                 hostfs.ErrTooLarge,
		"rm sharedindex.*":                                             ErrDamaged,
		"for f in sharedindex.*; do echo >>$f; done":                   ErrDamaged,
		"for f in sharedindex.*; do rm $f; mkfifo $f; done":            ErrDamaged,
		"for f in sharedindex.*; do rm $f; ln -s ../good/$f $f; done ": ErrDamaged,
	} {
		c.must("rm -rf .git; cp -R good .git; cd .git; " + script)
		_, findErr := Find(c.gitDir, []string{"a"})
		_, _, coverErr := Cover(c.gitDir, []string{"a"})
		if !errors.Is(findErr, want) || !errors.Is(coverErr, want) {
			t.Errorf("%s: got %v and %v", script, findErr, coverErr)
		}
	}
}

func TestStagedDigestIgnoresOnlyTheStatData(t *testing.T) {
	c := newCheckout(t, "", "echo one >a; git add a")
	digest := func() []byte { return StagedDigest(bytes.NewReader(c.read(".git/index"))) }
	firstIndex, first := c.read(".git/index"), digest()

	c.must("touch -t 200001010000 a; git update-index --refresh")
	if bytes.Equal(firstIndex, c.read(".git/index")) {
		t.Fatal("git has not rewritten the index")
	}
	if first == nil || !bytes.Equal(first, digest()) {
		t.Error("a refresh changes the digest")
	}
	c.must("git update-index --chmod=+x a")
	if bytes.Equal(first, digest()) {
		t.Error("a staged change leaves the digest as it was")
	}
	c.must("git update-index --split-index")
	if digest() != nil || StagedDigest(strings.NewReader("no index")) != nil {
		t.Error("a file that is no whole index has a digest")
	}
}

// largeIndex returns a git directory whose index has the given number of entries.
func largeIndex(t testing.TB, version uint32, count int) string {
	t.Helper()
	fixed := make([]byte, statSize+20)
	binary.BigEndian.PutUint32(fixed[modeOffset:], typeRegular)
	x := index{version: version, checksum: bytes.Repeat([]byte{1}, 20)}
	for i := range count {
		name := fmt.Appendf(nil, "packages/p%04d/source/file%02d.go", i/100, i%100)
		x.records = append(x.records, record{name: name, fixed: fixed})
	}
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/index", x.encode(), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFindDoesNotAllocateForOtherEntries(t *testing.T) {
	for _, version := range []uint32{2, 4} {
		gitDir := largeIndex(t, version, 5000)
		allocations := testing.AllocsPerRun(1, func() {
			if found, err := Find(gitDir, []string{"packages/p0049/source/file99.go"}); len(found) != 1 {
				t.Errorf("found %v, %v", found, err)
			}
		})
		if allocations > 100 {
			t.Errorf("version %d needs %v allocations", version, allocations)
		}
	}
}

func BenchmarkLargeIndex(b *testing.B) {
	for _, version := range []uint32{2, 4} {
		gitDir := largeIndex(b, version, 100_000)
		for _, path := range []string{".env", "web/.env"} {
			b.Run(fmt.Sprintf("version %d, find %s", version, path), func(b *testing.B) {
				for b.Loop() {
					if _, err := Find(gitDir, []string{path}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		b.Run(fmt.Sprintf("version %d, cover", version), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := Cover(gitDir, []string{"packages/p0001"}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
