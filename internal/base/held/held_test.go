package held

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

func TestAChangeIsHeldUntilItIsApplied(t *testing.T) {
	for name, c := range map[string]struct {
		host, changed files
		news          string
	}{
		"a changed file":       {files{"u": "1"}, files{".": "2"}, "modified u"},
		"a new file":           {nil, files{".": "2"}, "added u"},
		"over a placeholder":   {files{"u": "->" + Placeholder}, files{".": "2"}, "added u"},
		"a directory over one": {files{"u": "->" + Placeholder}, files{"a/b": "2"}, "added u/a/b"},
		"a removed file":       {files{"u": "1"}, files{".": "-"}, "deleted u"},
		"a symlink":            {files{"u": "1"}, files{".": "->/etc"}, "modified u"},
		"a directory's entries": {
			files{"u/a": "1", "u/b": "1", "u/c": "1"}, files{"a": "2", "b": "-"}, "deleted u/b, modified u/a",
		},
		"a file for a directory":  {files{"u/a/b": "1"}, files{"a": "2"}, "added u/a, deleted u/a/b"},
		"a name that is no UTF-8": {nil, files{"\xff\n\"": "2"}, "added u/\xff\n\""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.host)
			before := treeOf(p.spec.Workspace)
			p.want(p.run("u", c.changed), c.news)
			p.want(treeOf(p.spec.Workspace), before)
			p.want(p.settle()+p.run("u", nil), "")
			p.want(p.held(), c.news)
			seen := p.seen("u")
			p.applyAll()
			p.want(treeOf(p.path("u")), seen)
			if hostfs.Exists(p.store().Folder() + unitsDir) {
				t.Error("a unit is left")
			}
		})
	}
}

func TestCordonKnowsItsOwnWrites(t *testing.T) {
	p := newProject(t, nil)
	p.run("u", files{"a": "1"})
	p.applyAll()
	isOwn := p.store().HasInstalled(p.path("u"))
	p.onHost(files{"u/a": "2"})
	if !isOwn || p.store().HasInstalled(p.path("u")) {
		t.Error("cordon's write and the user's are not told apart")
	}
}

func TestTheSameBytesLeaveTheHostsFileAlone(t *testing.T) {
	p := newProject(t, files{"u": "1"})
	p.check(os.Chmod(p.path("u"), 0o600))
	before, _ := hostfs.VersionAt(p.path("u"))
	p.want(p.run("u", files{".": "1"}), "")
	if after, _ := hostfs.VersionAt(p.path("u")); after != before || p.held() != "" {
		t.Error("the file was touched, or is held")
	}
}

func TestVersionsThatTheUserHasHadNeedNobody(t *testing.T) {
	for name, want := range map[string]string{"u": "", ".cordon.toml": "modified .cordon.toml"} {
		p := newProject(t, files{name: "1"})
		p.run(name, files{".": "2"})
		p.applyAll()
		p.want(p.run(name, files{".": "1"}), want)
	}
	p := newProject(t, files{"u": "1"})
	p.spec.Rules = append(p.spec.Rules, policy.Rule{Path: p.path("u"), Access: policy.ReadOnly, Holds: true})
	p.check(p.store().Remember())
	p.onHost(files{"u": "2"})
	p.want(p.run("u", files{".": "1"})+treeOf(p.path("u")), ".=1")
	p.check(Forget(p.spec.StateDir, p.path("u")))
	p.want(p.run("u", files{".": "2"}), "modified u")
}

func TestAbsenceIsKnownOnlyAfterAnAllowedRemoval(t *testing.T) {
	p := newProject(t, nil)
	p.run("u", files{".": "1"})
	p.applyAll()
	p.want(p.run("u", files{".": "-"}), "deleted u")
	p.applyAll()
	p.want(p.run("u", files{".": "1"})+p.run("u", files{".": "-"})+treeOf(p.path("u")), "")
}

func TestAModeIsNeverWidenedAndIsNarrowedOnlyWithConsent(t *testing.T) {
	for _, c := range []struct {
		set, want uint32
		news      string
	}{{0o600, 0o600, "modified u"}, {0, 0, "modified u"}, {0o666, 0o644, ""}, {0o4777, 0o755, "modified u"}} {
		p := newProject(t, files{"u": "1"})
		use := p.begin("u", nil)
		p.check(unix.Chmod(use.Stored, c.set))
		p.want(p.settle(use), c.news)
		p.applyAll()
		var stat unix.Stat_t
		p.check(unix.Stat(p.path("u"), &stat))
		p.want(fmt.Sprintf("%o", stat.Mode&0o7777), fmt.Sprintf("%o", c.want))
	}
}

func TestTheUsersEditWins(t *testing.T) {
	for _, startsRun := range []bool{false, true} {
		p := newProject(t, files{"u/a": "1", "u/b": "1"})
		p.run("u", files{"a": "held", "b": "held"})
		p.onHost(files{"u/a": "mine", "u/c": "mine"})
		if startsRun {
			p.want(p.seen("u"), "a=mine b=held c=mine")
		}
		p.want(p.held(), "modified u/a!, modified u/b")
		lost := p.changes()[0]
		if err := p.store().Apply(lost); !errors.Is(err, ErrConflict) {
			t.Errorf("applying gives %v", err)
		}
		p.want(treeOf(lost.Stored), ".=held")
		p.check(p.store().Discard(lost))
		p.want(p.held()+"; "+p.seen("u"), "modified u/b; a=mine b=held c=mine")
	}
}

func TestOnlyWhatWasShownIsApplied(t *testing.T) {
	p := newProject(t, files{"u": "1"})
	use := p.begin("u", files{".": "shown"})
	defer use.End()
	shown := p.changes()[0]
	p.write(use.Stored, files{".": "other"})
	_, _, diffErr := p.store().Diff(shown)
	if err := p.store().Apply(shown); !errors.Is(err, ErrOutdated) || !errors.Is(diffErr, ErrOutdated) {
		t.Errorf("got %v and %v", err, diffErr)
	}
	p.want(treeOf(p.path("u")), ".=1")
}

func TestNoSymlinkLeadsAChangeElsewhere(t *testing.T) {
	p := newProject(t, files{"app/dir/keep": "1", "other/dir/keep": "1"})
	p.run("app/dir/u", files{".": "2"})
	p.onHost(files{"app": "->other"})
	if err := p.store().Apply(p.changes()[0]); err == nil || hostfs.Exists(p.path("other/dir/u")) {
		t.Errorf("got %v", err)
	}

	p = newProject(t, files{"u/a/b": "1", "other/b": "1"})
	p.run("u", files{"a": "->" + p.path("other")})
	p.onHost(files{"u/a/c": "mine"})
	p.seen("u")
	p.want(treeOf(p.path("other")), "b=1")
}

func TestAMaskedFileStaysMasked(t *testing.T) {
	const value = "API_KEY=dummy-s3cret-value\n"
	p := newProject(t, files{"u/.env": value})
	p.run("u", files{"a": "1"}) // This run may read it.
	p.spec.Rules = append(p.spec.Rules,
		policy.Rule{Path: p.path("u/.env"), Access: policy.Replaced, Masking: &policy.Masking{Format: mask.Dotenv}})
	if seen := p.seen("u"); strings.Contains(seen, "s3cret") || !mask.HasPlaceholder(seen) {
		t.Fatalf("a run sees %q", seen)
	}
	p.want(p.held(), "added u/a")
	p.run("u", files{".env": mask.Copy(mask.Dotenv, value, mask.Options{}).Text + "DEBUG=1\n"})
	p.applyAll()
	p.want(treeOf(p.path("u")), ".env="+value+"DEBUG=1\n a=1")
}

func TestAUnitThatAnotherRunIsChangingStays(t *testing.T) {
	p := newProject(t, files{"u/a": "1"})
	other := p.begin("u", nil)
	p.want(p.run("u", files{"b": "2"}), "added u/b")
	p.applyAll()
	p.write(other.Stored, files{"c": "3"})
	p.want(p.settle(), "")
	other.End() // It is killed.
	p.want(p.settle(), "added u/c")
}

func TestEmptyDirectoriesReachTheHost(t *testing.T) {
	p := newProject(t, files{"u/a": "1"})
	use := p.begin("u", nil)
	p.check(os.MkdirAll(use.Stored+"/new/deep", 0o755))
	p.want(p.settle(use), "")
	if !hostfs.Exists(p.path("u/new/deep")) {
		t.Error("the directory is lost")
	}
}

func TestWhatCannotBeReadCanBeDiscarded(t *testing.T) {
	p := newProject(t, files{"u/a": "1"})
	use := p.begin("u", files{"huge": ""})
	p.check(os.Truncate(use.Stored+"/huge", 100<<30))
	p.want(p.settle(use), "added u/huge!")
	p.want(p.run("u", files{strings.Repeat("d/", 501) + "f": ""}), "modified u!")
	p.check(p.store().Discard(p.changes()[0]))
	p.want(p.held()+p.seen("u"), "a=1")
}

func TestChangesFollowTheirDirectory(t *testing.T) {
	p := newProject(t, files{"app/u": "1"})
	p.run("app/u", files{".": "2"})
	p.check(os.Rename(p.path("app"), p.path("web")))
	p.check(p.store().Move(p.path("app"), p.path("web")))
	p.want(p.held(), "modified web/u")

	if identityOf(p.spec.Workspace) == "" {
		t.Skip("this file system has no birth times")
	}
	p.check(os.Rename(p.spec.Workspace, p.spec.Workspace+"2"))
	if !All(p.spec)[0].IsStray() {
		t.Error("the moved project is not listed as one")
	}
	p.placeAt(p.spec.Workspace + "2")
	p.spec.Repository = "moved"
	p.want(p.seen("web/u")+" "+p.held(), ".=2 modified web/u")
}

func TestManyRunsLoseNoChange(t *testing.T) {
	const runs = 20
	p := newProject(t, files{"u/keep": "1"})
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { p.run("u", files{fmt.Sprint(i): "2"}) })
	}
	all.Wait()
	p.want(fmt.Sprint(len(p.changes())), fmt.Sprint(runs))
}

// Commands and the user change a directory at random. The host never gets a command's new text without consent,
// commands see the user's latest edit, and applying all gives the host what they see.
func TestRandomEditsOnBothSides(t *testing.T) {
	names := []string{"a", "b", "a/x", "b/x", "b/x/y"}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := newProject(t, files{"u/keep": "0"})
		for step := range 10 {
			name := names[random.IntN(len(names))]
			isUser := random.IntN(2) == 0
			content := fmt.Sprint(map[bool]string{true: "user", false: "command"}[isUser], step)
			if random.IntN(4) == 0 {
				content = "-"
			}
			if isUser {
				replace(p, p.path("u"), name, content)
				if content != "-" && !strings.Contains(p.seen("u"), name+"="+content) {
					t.Fatalf("seed %d: commands see %q, not the user's %s", seed, p.seen("u"), name)
				}
				continue
			}
			use := p.begin("u", nil)
			replace(p, use.Stored, name, content)
			wanted := treeOf(use.Stored)
			p.settle(use)
			if p.seen("u") != wanted || strings.Contains(treeOf(p.path("u")), "command") {
				t.Fatalf("seed %d: commands see %q, not %q; the host has %q",
					seed, p.seen("u"), wanted, treeOf(p.path("u")))
			}
		}
		seen := p.seen("u")
		for _, c := range p.changes() {
			if c.IsConflict {
				p.check(p.store().Discard(c))
			}
		}
		p.applyAll()
		if treeOf(p.path("u")) != seen {
			t.Fatalf("seed %d: the host has %q, not %q", seed, treeOf(p.path("u")), seen)
		}
	}
}

// replace writes a file, in place of any files on the way to it.
func replace(p *project, dir, name, content string) {
	for _, above := range hostfs.Upward(dir + "/" + name)[1:] {
		if info, err := os.Lstat(above); err == nil && !info.IsDir() {
			p.check(os.Remove(above))
		}
	}
	p.write(dir, files{name: content})
}

func TestSettingsAreHeldOneByOne(t *testing.T) {
	const text = "[core]\n\tpager = less\n"
	p := newProject(t, files{"config": text})
	path := p.path("config")
	p.check(p.store().UpdateSettings(path, func([]Setting) ([]Setting, error) {
		return []Setting{
			{Key: "core.hookspath", Now: []string{".husky/_"}},
			{Key: "core.pager", Was: []string{"less"}, Now: []string{"evil"}},
		}, nil
	}))
	p.want(p.settle()+p.settle(), "settings config")
	p.onHost(files{"config": "[core]\n\tpager = more\n[branch \"a\"]\n\tremote = origin\n"})
	p.want(p.held(), "settings config, settings config!")
	live := p.changes()[0]
	before, after, err := p.store().Diff(live)
	p.check(err)
	p.want(before.Text+after.Text, "core.hookspath = .husky/_\n")

	p.onHost(files{"config.lock": ""})
	if p.store().Apply(live) == nil || !hostfs.Exists(path+".lock") {
		t.Error("git's lock was not respected")
	}
	p.onHost(files{"config.lock": "-"})
	p.check(p.store().Apply(live))
	p.want(treeOf(p.spec.Workspace),
		"config=[core]\n\tpager = more\n\thookspath = .husky/_\n[branch \"a\"]\n\tremote = origin\n")
	p.check(p.store().Discard(p.changes()[0]))
	p.want(p.held(), "")
}

func TestARunThatHidesPartOfAUnitTakesNothingFromOthers(t *testing.T) {
	p := newProject(t, files{"u/a": "1", "u/private/b": "1"})
	p.want(p.run("u", files{"a": "2"}), "modified u/a")
	p.spec.Rules = append(p.spec.Rules, policy.Rule{Path: p.path("u/private"), Access: policy.Hidden, IsDir: true})
	if units, err := p.store().Units(); len(units) > 0 || err != nil {
		t.Errorf("that run is shown %v, %v", units, err)
	}
	p.placeAt(p.spec.Workspace)
	p.want(p.seen("u"), "a=2 private/b=1")
}

func TestSparseFilesAreNotHashedWithoutBound(t *testing.T) {
	p := newProject(t, files{"u/a": "1"})
	use := p.begin("u", files{"b": "", "c": "", "d": ""})
	for _, name := range []string{"b", "c", "d"} {
		p.check(os.Truncate(use.Stored+"/"+name, MaxBytes))
	}
	p.want(p.settle(use), "modified u!")
	p.want(p.seen("u"), "a=1")
	p.check(p.store().Discard(p.changes()[0]))
	p.want(p.held(), "")
}
