//go:build linux

package histories

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

const runsInATrial = 7

// prelude makes the ids of commits depend on their content alone. state prints all that must be the same in both
// repositories. It reads the files too, since git status trusts the index where a file's times have not changed.
// A file that cordon has applied has a new inode, and git reset --keep takes that for a change until git has looked.
const prelude = `export GIT_AUTHOR_DATE='1500000000 +0000' GIT_COMMITTER_DATE='1500000000 +0000' GIT_EDITOR=true
exec 3>&1 >&2
git update-index -q --refresh
state() {
	echo "exit $?"
	git rev-parse HEAD --glob='refs/stas[h]'
	git status --porcelain=2 -uall
	git ls-files -z | xargs -0 cksum 2> /dev/null
} >&3
`

// A version is a file at a path.
type version struct {
	name string
	file
}

// A trial does the same in two repositories: confined in the world's project, and bare in its twin.
type trial struct {
	*world.World
	dice
	twin string
	// had is what the user has had or allowed. It has the zero file for a removal that was allowed.
	had   map[version]bool
	story []string
}

func TestGitDoesTheSameConfinedAndTheHostGetsOnlyWhatIsAllowed(t *testing.T) {
	if !world.HasNamespaces() {
		t.Skip("this test is of the full tier")
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			create := world.Ordinary
			if seed%4 == 3 {
				create = world.Own
			}
			tr := &trial{World: create(t), dice: dice{rand.New(rand.NewPCG(seed, 0))}, had: map[version]bool{}}
			defer func() {
				if t.Failed() {
					t.Log("after:\n" + strings.Join(tr.story, "\n"))
				}
			}()
			tr.setUp()
			for range runsInATrial {
				tr.run()
				tr.actAsTheUser()
			}
			tr.allow(".")
			tr.Cordon("review").Prints("no changes are pending\n")
		})
	}
}

func (tr *trial) setUp() {
	tr.Need("git")
	tr.twin = tr.Path("~/twin")
	tr.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n[maintenance]\nauto = false\n")
	tr.Write("~/history", tr.history())
	tr.Bare("git init -q -b main && git fast-import --quiet < ~/history && git reset -q --hard c0 && " +
		"cp -a . ~/twin && git -C ~/twin update-index --refresh").Works()
	tr.rememberHost()
}

func (tr *trial) rememberHost() {
	onHost := tr.read(tr.Project)
	for name, f := range onHost {
		tr.had[version{name, f}] = true
	}
	tr.story = append(tr.story, fmt.Sprint("# the host has ", onHost.names()))
}

// run runs up to three commands in one run of cordon.
func (tr *trial) run() {
	var script string
	for range 1 + tr.IntN(3) {
		script += tr.command() + "; state\n"
	}
	tr.story = append(tr.story, "# confined\n"+strings.TrimSpace(script))
	before := tr.read(tr.Project)
	confined := tr.Confined(prelude + script)
	tr.checkHost(before, "")
	tr.compare(confined, script)
	notes := world.Notes(confined)
	isOnHeld := len(notes) == 1 && strings.Contains(notes[0], "cordon allow --change")
	if said := strings.Count(confined.Stderr, "cordon: "); said > 1 || said == 1 && !isOnHeld {
		tr.T.Fatalf("want at most a note on held changes, but got:\n%s", confined.Stderr)
	}
}

// compare runs in the twin what has been run in the project.
func (tr *trial) compare(got world.Outcome, script string) {
	want := tr.Bare("cd ~/twin\n" + prelude + script)
	if got.Stdout != want.Stdout {
		tr.Write("~/got", got.Stdout)
		tr.Write("~/want", want.Stdout)
		tr.T.Fatalf("git did something else:\n%s\nin the project it said:\n%s\nin the twin:\n%s",
			tr.Bare("diff -u ~/want ~/got").Stdout, got.Stderr, want.Stderr)
	}
}

// checkHost requires that the user has had each protected file that has changed, or has just allowed its path.
func (tr *trial) checkHost(before tree, allowed string) {
	after := tr.read(tr.Project)
	for _, name := range differences(before, after) {
		v := version{name, after[name]}
		if allowed != "" && isAtOrBeneath(name, allowed) {
			tr.had[v] = true
		}
		// Settings go with the subfolder that they are for.
		mayGo := v.file == file{} && strings.HasPrefix(name, "apps/")
		if isProtected(name) && !tr.had[v] && !mayGo {
			tr.T.Fatalf("the host's %s has become %q, which the user has neither had nor allowed", name, v.file)
		}
	}
}

func (tr *trial) actAsTheUser() {
	switch tr.IntN(8) {
	case 0:
		if held := differences(tr.read(tr.Project), tr.read(tr.twin)); len(held) > 0 {
			top, _, _ := strings.Cut(tr.pick(held...), "/")
			tr.allow(top)
		}
	case 1:
		tr.allow(".")
	case 2:
		tr.allow(".")
		script := "git checkout -qf " + tr.commit() + "; state"
		tr.story = append(tr.story, "# bare\n"+script)
		tr.compare(tr.Bare(prelude+script), script)
		tr.rememberHost()
	}
}

// allow applies what is held at and beneath a path, and requires that the two repositories are then the same there.
func (tr *trial) allow(top string) {
	before, want := tr.read(tr.Project), tr.read(tr.twin)
	isInside := func(name string) bool { return isAtOrBeneath(name, top) }
	if !slices.ContainsFunc(differences(before, want), isInside) {
		return
	}
	tr.story = append(tr.story, "cordon allow --change "+top)
	tr.Cordon("allow", "--change", top).Exits(0)
	tr.checkHost(before, top)
	got := tr.read(tr.Project)
	for _, name := range differences(got, want) {
		if isInside(name) {
			tr.T.Fatalf("after allowing, %s is %q and not %q", name, got[name], want[name])
		}
	}
}

// differences returns the paths at which two trees differ.
func differences(a, b tree) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(both.names(), func(name string) bool { return a[name] == b[name] })
}

// read returns the host's files in a work tree.
func (tr *trial) read(top string) tree {
	found := tree{}
	tr.Check(filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, top+"/")
		switch {
		case err != nil:
			return err
		case name == ".git":
			return filepath.SkipDir
		case info.IsDir():
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			found[name] = file{symlink, target}
			return err
		default:
			found[name] = file{fmt.Sprintf("100%o", info.Mode().Perm()), tr.Read(path)}
		}
		return nil
	}))
	return found
}
