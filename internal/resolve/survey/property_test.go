package survey

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/glob"
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// plainWalk is the survey without a cache or any other shortcut.
func plainWalk(t *testing.T, request Request) (entries []Entry) {
	t.Helper()
	must(t, filepath.WalkDir(request.Root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == request.Root {
			return err
		}
		// The request prunes some paths, so any symlink may lead out of sight.
		isLink := entry.Type() == fs.ModeSymlink && !matchesAny(request.Skip, entry.Name())
		if isLink || matchesAny(request.Names, entry.Name()) {
			entries = append(entries, Entry{Path: file, Type: entry.Type()})
		}
		relative := strings.TrimPrefix(file, request.Root+"/")
		isPruned := slices.ContainsFunc(request.SkipPaths, func(p string) bool { return glob.MatchPath(p, relative) })
		isInShallow := matchesAny(request.Shallow, path.Base(path.Dir(relative)))
		if entry.IsDir() && (isPruned || isInShallow || matchesAny(request.Skip, entry.Name())) {
			return fs.SkipDir
		}
		return nil
	}))
	return entries
}

// changeAtRandom makes one change, or none if the change that it picks is impossible.
func changeAtRandom(random *rand.Rand, root string) {
	var all, dirs []string
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			dirs = append(dirs, file)
		}
		all = append(all, file)
		return nil
	})
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	parent := pick(dirs...)
	name := parent + "/" + pick("a", "b", "c", "d\n", ".env", "k.pem", ".git", "node_modules", "build", "gen")
	before, _ := os.Stat(parent)
	// A command can hide its change from the mtime.
	defer func() { _ = os.Chtimes(parent, time.Time{}, before.ModTime()) }()
	one, other, spare := pick(all...), pick(all...), root+"/../spare"
	switch kind := random.IntN(12); {
	case kind < 4 || one == root || other == root:
		_ = os.Mkdir(name, 0o755)
	case kind < 6:
		if file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			file.Close()
		}
	case kind < 8:
		_ = os.Rename(one, name)
	case kind == 8:
		_ = os.Rename(one, spare)
		_ = os.Rename(other, one)
		_ = os.Rename(spare, other)
		_ = os.RemoveAll(spare)
	case kind == 9:
		// The new directory is likely to get the inode of the old one.
		_ = os.RemoveAll(one)
		_ = os.MkdirAll(one+"/.env", 0o755)
	case kind == 10:
		if os.Rename(one, name) == nil {
			_ = os.Symlink(name, one)
		}
	default:
		_ = os.RemoveAll(one)
	}
}

func TestTheCachedResultEqualsAPlainWalk(t *testing.T) {
	dirs, listed := 0, 0
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 17))
		request := project(t, "a/b/c/.env", "b/a/", "c/k.pem")
		request.SkipPaths = []string{"a/**/gen", "*/c/b"}
		for round := range 50 {
			for range random.IntN(5) {
				changeAtRandom(random, request.Root)
			}
			if random.IntN(4) == 0 {
				age()
			}
			result, err := run(request, fileClock()+int64(fineMargin), usualLimits)
			must(t, err)
			if want := plainWalk(t, request); !slices.Equal(result.Entries, want) {
				t.Fatalf("seed %d, round %d:\n got %q\nwant %q", seed, round, result.Entries, want)
			}
			// Not every survey is saved, so the cache may be several rounds old.
			if random.IntN(4) != 0 {
				must(t, result.Save())
			}
			dirs, listed = dirs+result.Dirs, listed+result.Listed
		}
	}
	t.Logf("listed %d of %d directories", listed, dirs)
	if listed > dirs*9/10 {
		t.Error("the cache was hardly used")
	}
}

func TestPatternsAgreeWithPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(parts ...string) (out string) {
		for range 1 + random.IntN(4) {
			out += parts[random.IntN(len(parts))]
		}
		return out
	}
	for range 2000 {
		var names []string
		for range 3 {
			names = append(names, text("a", "b", "é", "*", "*", "?", "[ab]", "[^a]", `\*`, `\a`, `\\`, "]", `[\]*]`))
		}
		p, err := compile(Request{Names: names})
		must(t, err)
		for range 30 {
			name := text("a", "a", "b", "é", "\xff", "*", "]", `\`)
			if got := p.rolesOf(name) == roleReport; got != matchesAny(names, name) {
				t.Fatalf("%q against %q gave %t", name, names, got)
			}
		}
	}
}
