package guard

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

func TestANewRepositoryGetsNothingThatGitWouldRun(t *testing.T) {
	p := newProject(t).start()
	p.gitInit("new/.git")
	p.create("new/.git/config", harmlessConfig+harmfulSetting)
	p.create("new/.git/hooks/pre-commit.sample", "run-me")
	p.create("new/.git/hooks/pre-push", "the user's hook")
	for _, name := range []string{"new/.git/hooks/pre-commit", "new/.git/commondir"} {
		p.refuses(p.guard.Change(event.Create, p.at(name)), unix.EACCES, event.ReasonProtected, name)
	}
	p.finishesWith("setting new/.git/config")
	p.holds("new/.git/config", "")
	p.holds("new/.git/hooks/pre-push", "the user's hook")
}

func TestARaceInANewRepositoryIsFoundUnderItsNewName(t *testing.T) {
	p := newProject(t).start()
	p.gitInit("new/.git")
	p.write("new/.git/hooks/pre-commit", "run-me")
	p.allows(p.guard.Rename(p.at("new"), p.at("moved"), false))
	p.must(os.Rename(p.path("new"), p.path("moved")))
	p.finishesWith("appeared moved/.git/hooks/pre-commit")
	p.holds("moved/.git/hooks/pre-commit", "run-me")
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
	p.finishesWith("protected a/.git", "protected b/.git", "protected users/.git")
	p.holds("c/.git", "gitdir: ../not-yet")
}

func TestWhatAppearsIsReportedAndLeftAlone(t *testing.T) {
	names := []string{".envrc", ".git/hooks/pre-commit", ".vscode/tasks.json", "old/.git/config"}
	p := newProject(t).start()
	p.create("old/.git/HEAD", "")
	var want []string
	for _, name := range names {
		p.write(name, harmfulSetting)
		want = append(want, "appeared "+name)
	}
	p.finishesWith(want...)
	for _, name := range names {
		p.holds(name, harmfulSetting)
	}
}
