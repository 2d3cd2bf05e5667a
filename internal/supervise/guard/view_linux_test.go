package guard

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func TestWithoutMountsTheGuardRefusesWhatTheyWould(t *testing.T) {
	p := newProject(t).start()
	p.create("file", "")
	p.refuses(p.guard.Change(event.Write, p.at(".envrc")), unix.EACCES, "", ".envrc")
	p.refuses(p.guard.Change(event.Create, p.at(".git/hooks/new")), unix.EACCES, "", ".git/hooks/new")
	p.refuses(p.guard.Rename(p.at(".git"), p.at("moved"), false), unix.EBUSY, "", ".git")
	if v := p.guard.Link(p.at(".envrc"), p.at("alias")); v.Errno != unix.EXDEV {
		t.Errorf("a hard link to a protected file: got %+v", v)
	}
	if v := p.guard.Rename(p.at("file"), p.at("../home/.file"), false); v.Errno != unix.EXDEV {
		t.Errorf("a rename out of the workspace: got %+v", v)
	}
}

func TestWithMountsTheKernelRefuses(t *testing.T) {
	p := newProject(t).startWithMounts(t.TempDir(), nil)
	p.allows(p.guard.Change(event.Write, p.at(".envrc")))
	p.allows(p.guard.Remove(p.at(".git"), argv("rmdir")))

	// The mount goes with the file, and nothing can be mounted until that is back.
	p.must(os.Remove(p.path(".envrc")))
	p.refuses(p.guard.Change(event.Create, p.at(".envrc")), unix.EACCES, event.ReasonProtected, ".envrc")
}

func TestALostMountIsRestoredOrEndsTheRun(t *testing.T) {
	t.Run("restored", func(t *testing.T) {
		p := newProject(t)
		// A file that is gone is not exposed either, so removing it can play the part of the mount.
		p.startWithMounts("/", func(rule policy.Rule, _ int) error { return os.RemoveAll(rule.Path) })
		p.must(p.guard.Check())
		p.finishesWith("replaced .envrc", "replaced .git/config", "replaced .git/hooks")
	})

	t.Run("the mount fails", func(t *testing.T) {
		p := newProject(t).startWithMounts("/", func(policy.Rule, int) error { return unix.EPERM })
		if err := p.guard.Executing(); !errors.Is(err, unix.EPERM) {
			t.Errorf("got %v", err)
		}
		p.refuses(p.guard.Change(event.Write, p.at(".envrc")), unix.EACCES, event.ReasonProtected, ".envrc")
		if _, err := p.guard.Finish(); err == nil {
			t.Error("the run ends well")
		}
	})

	t.Run("a symlink", func(t *testing.T) {
		p := newProject(t).startWithMounts("/", nil)
		p.must(os.Remove(p.path(".envrc")))
		p.must(os.Symlink("elsewhere", p.path(".envrc")))
		if err := p.guard.Check(); err == nil || !strings.Contains(err.Error(), "reached through a symlink") {
			t.Errorf("got %v", err)
		}
	})
}
