package guard

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func TestOrdinaryWorkIsAllowed(t *testing.T) {
	p := newProject(t).start()
	for _, name := range []string{
		"main.go", "src/config", "src/hooks/useThing.js", ".vscode/other.json", ".git/index.lock",
		"old/.git/HEAD", "old/.git/hooks/pre-commit.sample", "../home/.cache",
	} {
		p.create(name, harmfulSetting)
		p.allows(p.guard.Chmod(p.at(name), 0o755))
	}
	p.allows(p.guard.Rename(p.at("src"), p.at("lib"), false))
	p.allows(p.guard.Link(p.at("main.go"), p.at("copy.go")))
	p.allows(p.guard.Remove(p.at("old/.git/config"), argv("rm")))
	p.finishesWith()
}

func TestAnAbsentProtectedPathCannotBeMade(t *testing.T) {
	p := newProject(t).start()
	const tasks = ".vscode/tasks.json"
	p.allows(p.guard.Change(event.Create, p.at(tasks))) // The kernel answers ENOENT.
	p.refuses(p.guard.Change(event.Make, p.at(".vscode")), unix.EACCES, event.ReasonProtected, ".vscode")

	p.create("prepared/tasks.json", "")
	p.refuses(p.guard.Rename(p.at("prepared"), p.at(".vscode"), false), unix.EACCES, event.ReasonProtected, tasks)

	p.allows(p.guard.MakeFolder(p.at(".vscode"), argv("mkdir")))
	p.write(".vscode/other.json", "")
	p.refuses(p.guard.Change(event.Create, p.at(tasks)), unix.EACCES, event.ReasonProtected, tasks)
	p.refuses(p.guard.Rename(p.at(".vscode"), p.at("prepared"), true), unix.EACCES, event.ReasonProtected, tasks)
}

func TestANestedRepositoryKeepsItsHooksAndConfig(t *testing.T) {
	p := newProject(t)
	const disabled = "old/.git/hooks/disabled"
	p.write(disabled, "")
	p.start()
	for _, name := range []string{"hooks/pre-commit", "config", "config.worktree", "commondir"} {
		name = "old/.git/" + name
		p.refuses(p.guard.Change(event.Create, p.at(name)), unix.EACCES, event.ReasonProtected, name)
	}
	p.refuses(p.guard.Link(p.at(disabled), p.at("alias")), unix.EACCES, event.ReasonProtected, disabled)
	p.refuses(p.guard.SetAttribute(p.at(disabled)), unix.EACCES, event.ReasonProtected, disabled)
	p.allows(p.guard.Chmod(p.at(disabled), 0o600))
	v := p.guard.Chmod(p.at(disabled), 0o755)
	p.refuses(v, unix.EACCES, event.ReasonProtected, disabled)
	if want := (policy.Grant{Key: policy.GrantWrite, Value: p.path("old/.git/hooks")}); v.Denial.Grant != want {
		t.Errorf("the suggested grant is %+v", v.Denial.Grant)
	}

	// Taking HEAD away does not make the repository a new one.
	p.allows(p.guard.Remove(p.at("old/.git/HEAD"), argv("rm")))
	p.must(os.Remove(p.path("old/.git/HEAD")))
	p.create("old/.git/HEAD", "")
	p.refuses(p.guard.Change(event.Write, p.at(disabled)), unix.EACCES, event.ReasonProtected, disabled)
}

func TestHooksThatAreGrantedByNameCanBeWritten(t *testing.T) {
	p := newProject(t)
	p.spec.Rules = append(p.spec.Rules, policy.Rule{Path: p.path("old/.git/hooks"), Access: policy.Writable})
	p.start()
	p.create("old/.git/hooks/pre-commit", "run-me")
	p.create("old/.git/HEAD", "")
	p.finishesWith()
}

func TestUnderReviewTheRepositoriesAreLeftToApply(t *testing.T) {
	p := newProject(t)
	p.spec.Review = true
	p.startWithMounts(t.TempDir(), nil)
	p.create("old/.git/hooks/pre-commit", "run-me")
	const tasks = ".vscode/tasks.json"
	p.refuses(p.guard.Change(event.Create, p.at(tasks)), unix.EACCES, event.ReasonProtected, tasks)
	p.write(tasks, "")
	p.finishesWith()
}

func TestWritesThatWouldNotBeSavedAreRefused(t *testing.T) {
	p := newProject(t)
	p.write("report", "")
	p.write("../home/.tool/state", "")
	p.start()
	const notes, tool = "../home/Documents/notes", "../home/.tool"
	p.refuses(p.guard.Change(event.Create, p.at(notes)), unix.EACCES, event.ReasonUnsaved, notes)
	p.allows(p.guard.Change(event.Create, p.at("../home/missing/notes"))) // The kernel answers ENOENT.

	// The host has this directory, and the command does not.
	unseen := event.Place{Path: p.path(tool)}
	p.refuses(p.guard.Rename(p.at("report"), unseen, false), unix.EACCES, event.ReasonUnsaved, tool)
	p.refuses(p.guard.MakeFolder(unseen, argv("cp", "-r", "src", tool)), unix.EACCES, event.ReasonUnsaved, tool)
	p.allows(p.guard.MakeFolder(unseen, argv("mkdir", tool)))

	p.allows(p.guard.Remove(p.at("report"), argv("rm")))
	p.refuses(p.guard.Rename(p.at("report"), p.at("../shm/x"), false), unix.EACCES, event.ReasonTemporary, "report")
	p.refuses(p.guard.Remove(p.at("report"), argv("python3")), unix.EACCES, event.ReasonTemporary, "report")
}

func TestGitDoesNotActOnWhatIsHidden(t *testing.T) {
	p := newProject(t)
	const index, topic = ".git/worktrees/topic/index", "../hidden/topic"
	p.write(index, "")
	p.write(".git/worktrees/topic/gitdir", p.path(topic+"/.git"))
	p.write(topic+"/.git", "gitdir: "+p.path(".git/worktrees/topic"))
	p.spec.HiddenWorktrees = []policy.Worktree{{Path: p.path(topic), GitDir: p.path(".git/worktrees/topic")}}
	p.write(".git/lfs/objects/ab", "")
	p.makeGitDir("../hidden/.git")
	p.write("old/.git/objects/info/alternates", p.path("../hidden/.git/objects"))
	p.write("nested/.git", "gitdir: ../../hidden/.git")
	p.write("nested/file", "")
	p.startWithMounts(t.TempDir(), nil)

	isMisled := func(v Verdict, hiddenDir string) {
		t.Helper()
		p.refuses(v, unix.EACCES, event.ReasonMisleading, hiddenDir)
	}
	isMisled(p.guard.Remove(p.at(index), argv("git", "gc")), topic)
	isMisled(p.guard.Change(event.Create, p.at(index+".lock")), topic)
	isMisled(p.guard.Remove(p.at(".git/lfs/objects/ab"), argv("/usr/bin/git-lfs", "prune")), topic)
	isMisled(p.guard.Change(event.Create, p.at("old/.git/HEAD.lock")), "../hidden/.git/objects")
	isMisled(p.guard.Remove(p.at("nested/file"), argv("git", "clean", "-fd")), "../hidden/.git")
	p.allows(p.guard.Remove(p.at("nested/file"), argv("rm")))
	p.allows(p.guard.Remove(p.at(".git/lfs/objects/ab"), argv("rm")))
}
