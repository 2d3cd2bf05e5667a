//go:build linux

package test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

const sequences, choresInASequence = 20, 15

// A chore is one shell command. In it, $SCRATCH is a directory that exists in the host's /var/tmp, $FRESH is a path
// there that does not exist, and $MEMORY is a path in /dev/shm.
type chore struct {
	script string
	// dir is the checkout in which it runs, relative to the home.
	dir string
}

// piece matches the unique words in the files. Each stands for some of the user's work that must not be lost.
var piece = regexp.MustCompile(`piece-\w+`)

// choresSetUp gives the project two linked worktrees, each with a staged file that only the index holds.
const choresSetUp = `set -e
mkdir -p ~/Downloads ~/.Trash ~/.cache ~/src/main; cd ~/src/main
git init -q; echo piece-committed > tracked; git add tracked; git commit -qm first
git worktree add -q ../side; git worktree add -q ~/.agent/far
for tree in ~/src/main ~/src/side ~/.agent/far; do
	cd $tree; name=${tree##*/}; mkdir folder
	for file in a b folder/c staged; do echo piece-$name${file##*/} > $file; done
	git add staged; rm staged; touch -d '100 days ago' "$(git rev-parse --git-path index)"
done`

func drawChore(random *rand.Rand, number int) chore {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	source := func() string { return pick("a", "b", "folder", "folder/c", "tracked") }
	target := func() string {
		return pick("a", "b", "folder", "renamed", "..", "../kept", "../side", "../main", "~", "~/kept",
			"~/Downloads", "~/Downloads/",
			"~/.Trash", "~/.kept", "~/.agent/far", "$SCRATCH", "$FRESH", "$FRESH")
	}
	var script string
	switch pick("mv", "mv", "mv", "cp", "rm", "write", "worktree", "worktree", "gc", "stash", "clean") {
	case "mv":
		script = "mv " + source() + " " + pick(target(), target(), target(), "~/.cache/kept", "$MEMORY")
	case "cp":
		script = "cp -r " + source() + " " + target()
	case "rm":
		script = "rm -r " + source()
	case "write":
		script = fmt.Sprintf("echo piece-new%d >> %s", number, pick("a", "b", "tracked", "../kept", "~/kept"))
	case "worktree":
		script = "git worktree " + pick("prune", "prune", "add -q --detach ../new", "add -q --detach inner",
			"remove ../side", "move ../side ../moved")
	case "gc":
		script = "git gc -q --prune=now"
	case "stash":
		script = "git stash -q " + pick("", "-u")
	case "clean":
		script = "git clean -qfd"
	}
	return chore{script, pick("src/main", "src/main", "src/side")}
}

// A workspaceCopy is one copy of the files that the chores work on.
type workspaceCopy struct {
	*world.World
	scratch string
}

func newWorkspaceCopy(w *world.World) workspaceCopy {
	own := *w
	own.Env = slices.Clone(w.Env)
	own.Home = w.TempDir("")
	own.Dir = own.Home
	d := workspaceCopy{&own, w.TempDir("/var/tmp")}
	d.Setenv("HOME", d.Home)
	d.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
	d.Bare(choresSetUp).Works()
	return d
}

// spell returns a chore's script with its variables replaced, since cordon would not pass them to the command.
func (d workspaceCopy) spell(c chore) string {
	fresh := d.scratch + "-fresh"
	if d.Reduced {
		// The reduced tier has no private /var/tmp.
		fresh = "${TMPDIR:-" + d.scratch + "}/fresh"
	}
	return strings.NewReplacer("$SCRATCH", d.scratch, "$FRESH", fresh, "$MEMORY", "/dev/shm/"+filepath.Base(d.scratch)).
		Replace(c.script)
}

// work returns the pieces in the files under roots, and in what git can reach from an index, a HEAD or a reflog.
func (d workspaceCopy) work(roots ...string) map[string]bool {
	text := d.Bare(`cd ~/src/main; git log -p -m --all --reflog
		for index in .git/index .git/worktrees/*/index; do GIT_INDEX_FILE=$index git grep --cached piece-; done`).Stdout
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // A root may never have been made.
			case entry.IsDir() && (entry.Name() == ".git" || path == d.Path("~/.local")):
				return fs.SkipDir
			case entry.Type().IsRegular():
				text += d.Read(path)
			}
			return nil
		})
	}
	found := map[string]bool{}
	for _, each := range piece.FindAllString(text, -1) {
		found[each] = true
	}
	return found
}

// This test runs random chores under cordon, and repeats those that succeeded on a second copy without cordon. Whatever
// work the second copy still has, the first must have too. A chore that failed is not repeated, since the user has seen
// it fail.
func TestChoresLoseNothing(t *testing.T) {
	t.Parallel()
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("git")
		for seed := range uint64(sequences) {
			wantNothingLost(w, rand.New(rand.NewPCG(seed, 0)))
		}
	})
}

func wantNothingLost(w *world.World, random *rand.Rand) {
	confined, bare := newWorkspaceCopy(w), newWorkspaceCopy(w)
	fresh, memory := bare.scratch+"-fresh", "/dev/shm/"+filepath.Base(bare.scratch)
	defer func() { w.Check(errors.Join(os.RemoveAll(fresh), os.RemoveAll(memory))) }()
	named := []string{confined.Home, confined.scratch}
	var story []string
	for number := range choresInASequence {
		c := drawChore(random, number)
		confined.Dir, bare.Dir = confined.Path("~/"+c.dir), bare.Path("~/"+c.dir)
		o := confined.Confined(confined.spell(c))
		story = append(story, fmt.Sprintf("in %s: %v", c.dir, o))
		named = append(named, namedPaths(o)...)
		if o.Code != 0 {
			continue
		}
		bare.Bare(bare.spell(c))
		if strings.HasPrefix(c.script, "cp") {
			named = append(named, confined.copiesIn(c)...)
		}
	}
	confined.Dir, bare.Dir = confined.Home, bare.Home
	left := confined.work(named...)
	for each := range bare.work(bare.Home, bare.scratch, fresh, memory) {
		if !left[each] {
			w.T.Errorf("%s is lost after:\n%s", each, strings.Join(story, "\n"))
			return
		}
	}
}

// copiesIn returns where the sessions store a chore's target, if that is in a temporary directory or a dotfile in the
// home. Writing there is ordinary work and gets no note, but the file must still be kept.
func (d workspaceCopy) copiesIn(c chore) (paths []string) {
	name := ".kept"
	if strings.HasSuffix(c.script, "$FRESH") {
		name = "fresh"
	} else if !strings.HasSuffix(c.script, name) {
		return nil
	}
	_ = filepath.WalkDir(d.Path("~/.local/state/cordon/sessions"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, name) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
