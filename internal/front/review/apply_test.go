//go:build linux

package review

import (
	"os"
	"strings"
	"testing"
)

// Each apply that succeeds flushes the whole file system, which is slow. So there are few of them, with many changes.

func TestApplyMakesEveryKindOfChange(t *testing.T) {
	p := newProject(t, files{"edit": "1", "gone/a": "1", "toDir": "1", "toFile/a": "1", "link": linkTo + "../outside"})
	outside := p.spec.Home + "/outside"
	p.write(outside, files{"a": "untouched"})
	p.check(os.Link(outside+"/a", p.path("hard")))
	run := p.enter(files{
		"edit": "2", "gone": whiteout, "toDir/a": "2", "toFile": "2", "link/a": "2", "hard": "2", "new": linkTo + "/x",
	})
	p.check(os.Chmod(run.upperDir()+"/edit", 0o700))
	p.check(os.Chmod(run.upperDir()+"/toDir", 0o750))
	_, err := run.Leave()
	p.check(err)

	if got := p.apply(Refuse); got.Applied != 11 || got.Left != 0 || Of(p.spec).Exists() {
		t.Errorf("the outcome is %+v", got)
	}
	p.wantHost(files{
		"edit": "2", "toDir": aDir, "toDir/a": "2", "toFile": "2", "link": aDir, "link/a": "2", "hard": "2",
		"new": linkTo + "/x",
	})
	for name, want := range map[string]os.FileMode{"edit": 0o700, "toDir": 0o750} {
		info, err := os.Stat(p.path(name))
		p.check(err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
	text, err := os.ReadFile(outside + "/a")
	p.check(err)
	if string(text) != "untouched" {
		t.Error("apply wrote through a link, to a file outside the workspace")
	}
}

func TestApplyWithAConflictAndARefusal(t *testing.T) {
	p := newProject(t, files{"both": "base", "d/rc": "1"})
	p.run(files{"both": "command", "free": "1", "d": whiteout})
	p.write(p.spec.Workspace, files{"both": "the host's"})
	p.spec.Rules = append(p.spec.Rules, p.readOnly("d/rc"))

	if got := p.apply(Refuse); got.Applied != 0 || got.Left != 4 || len(got.Held) != 2 {
		t.Errorf("Refuse gives %+v", got)
	}
	p.wantHost(files{"both": "the host's", "d": aDir, "d/rc": "1"})

	p.apply(Skip)
	p.wantHost(files{"both": "the host's", "free": "1", "d": aDir, "d/rc": "1"})
	p.wantChanges("modified both conflict", "deleted d", "deleted d/rc: protected (the test)")

	p.apply(Overwrite)
	p.wantHost(files{"both": "command", "free": "1", "d": aDir, "d/rc": "1"})
	p.wantChanges("deleted d", "deleted d/rc: protected (the test)")
}

func TestApplyOfSomePaths(t *testing.T) {
	p := newProject(t, nil)
	p.run(files{"d/a": "1", "d/ab": "2"})
	_, err := Of(p.spec).Apply([]string{p.path("d/a"), p.path("none")}, Refuse, nil)
	if err == nil || !strings.Contains(err.Error(), "no change is pending at ~/project/none") {
		t.Errorf("a path without changes gives %v", err)
	}
	p.wantHost(files{})

	p.apply(Refuse, "d/a")
	p.wantHost(files{"d": aDir, "d/a": "1"})
	// What has been applied is the host's, to edit without a conflict.
	p.write(p.spec.Workspace, files{"d/a": "the host's"})
	p.wantChanges("added d/ab")
}

func TestApplyStopsIfTheHostChangesMeanwhile(t *testing.T) {
	p := newProject(t, files{"a": "base", "b": "base"})
	p.run(files{"a": "command", "b": "command"})
	_, err := Of(p.spec).Apply(nil, Refuse, func(doing string, _, _ int) {
		if doing == "applying" {
			p.write(p.spec.Workspace, files{"b": "the host's"})
		}
	})
	if err == nil || !strings.Contains(err.Error(), "b has changed just now") {
		t.Errorf("the error is %v", err)
	}
	p.wantHost(files{"a": "command", "b": "the host's"})
	p.wantChanges("modified b conflict")
}

func TestNothingIsAppliedOrDiscardedDuringARun(t *testing.T) {
	p := newProject(t, nil)
	run := p.enter(files{"a": "1"})
	if _, err := Of(p.spec).Apply(nil, Overwrite, nil); err == nil {
		t.Error("Apply works during a run")
	}
	if err := Of(p.spec).Discard(); err == nil {
		t.Error("Discard works during a run")
	}
	_, err := run.Leave()
	p.check(err)
	p.wantChanges("added a")

	p.check(Of(p.spec).Discard())
	p.wantChanges()
	p.wantHost(files{})
}
