package guard

import (
	"os"
	"testing"
	"time"

	"cordon/internal/base/event"
)

func TestANewRepositoryLosesWhatGitWouldRun(t *testing.T) {
	p := newProject(t).start()
	p.gitInit("new/.git")
	p.create("new/.git/config", harmlessConfig+harmfulSetting)
	p.create("new/.git/hooks/pre-commit", "run-me")
	p.create("new/.git/hooks/pre-commit.sample", "run-me")
	p.create("new/.git/hooks/pre-push", "the user's hook")
	p.create("new/.git/commondir", "../../old/.git")

	// The guard must find the repository under its new name.
	p.allows(p.guard.Rename(p.at("new"), p.at("moved"), false))
	p.must(os.Rename(p.path("new"), p.path("moved")))
	p.finishesWith("set-aside moved/.git/commondir", "set-aside moved/.git/config", "set-aside moved/.git/hooks/pre-commit")
	p.holds("moved/.git/config", "[user]\n\tname = \"A\"\n")
}

func TestANewLinkedWorktreeIsLeftAlone(t *testing.T) {
	p := newProject(t).start()
	p.create(".git/worktrees/topic/HEAD", "")
	p.create(".git/worktrees/topic/commondir", "../..\n")
	p.create("topic/.git", "gitdir: ../.git/worktrees/topic\n")
	p.finishesWith()
}

func TestADotGitFileMustNotPointWhereTheGuardCannotSee(t *testing.T) {
	p := newProject(t)
	p.spec.Reserved = []string{p.path("../hidden")}
	p.write("users/.git", "gitdir: ../../missing")
	p.start()
	p.create("a/.git", "gitdir: ../../hidden")
	p.create("b/.git", "gitdir: ../../missing")
	p.create("c/.git", "gitdir: ../not-yet")
	p.create("users/.git", "gitdir: ../../missing")
	p.finishesWith("set-aside a/.git", "set-aside b/.git")
}

func TestAFileIsSetAsideOnlyWithEvidence(t *testing.T) {
	names := []string{".envrc", ".git/hooks/pre-commit", ".vscode/tasks.json", "old/.git/config"}
	for _, reason := range []event.Reason{event.ReasonAppeared, event.ReasonSetAside} {
		p := newProject(t).start()
		p.create("old/.git/HEAD", "")
		var want []string
		for _, name := range names {
			p.write(name, harmfulSetting)
			if reason == event.ReasonSetAside {
				p.blame(name)
			}
			want = append(want, string(reason)+" "+name)
		}
		p.finishesWith(want...)
		if reason == event.ReasonSetAside {
			p.holds(".envrc", "the user's text")
			p.holds("old/.git/config", harmlessConfig)
			continue
		}
		for _, name := range names {
			p.holds(name, harmfulSetting)
		}
	}
}

func TestEvidenceNeedsARefusalAndASuspiciousCall(t *testing.T) {
	type allowedCall struct {
		path string
		time time.Time
	}
	p := newProject(t)
	planted, decoy := p.path(".envrc"), p.path("decoy")
	changed := changeTime(planted)
	longBefore := changed.Add(-time.Second)
	for name, c := range map[string]struct {
		refused time.Time
		call    allowedCall
		want    bool
	}{
		"both":                         {changed, allowedCall{decoy, changed}, true},
		"no refusal":                   {time.Time{}, allowedCall{decoy, changed}, false},
		"an old refusal":               {longBefore, allowedCall{decoy, changed}, false},
		"no call":                      {changed, allowedCall{}, false},
		"an old call":                  {changed, allowedCall{decoy, longBefore}, false},
		"a call that changed its file": {changed, allowedCall{planted, changed}, false},
		"a write to a device":          {changed, allowedCall{"/dev/null", changed}, false},
	} {
		e := newEvidence()
		e.refused[planted], e.allowed[c.call.path] = c.refused, c.call.time
		if got := e.blamesRun(planted); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestACallThatTheKernelRunsLateIsNotSuspicious(t *testing.T) {
	dir := t.TempDir()
	e := newEvidence()
	e.addRefusal(dir + "/protected")
	e.addAllowedCall(dir + "/slow")
	e.addAllowedCall("/dev/null")
	if e.lastSuspicion().IsZero() {
		t.Error("a call that has made no file is not suspicious")
	}
	if err := os.WriteFile(dir+"/slow", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if !e.lastSuspicion().IsZero() {
		t.Error("the call is still suspicious")
	}
}
