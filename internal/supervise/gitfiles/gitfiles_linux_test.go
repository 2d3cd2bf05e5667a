package gitfiles

import (
	"os"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/gitsettings"
)

// A fixture is a git directory with a Keeper that holds nothing.
type fixture struct {
	*Keeper
	t      *testing.T
	gitDir string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	top, spec := hostfs.RealPath(t.TempDir()), &policy.Spec{}
	spec.Home, spec.StateDir = top, top+"/state"
	f := fixture{t: t, gitDir: top + "/.git", Keeper: &Keeper{
		Judge:    gitsettings.Judge{Spec: spec, IsNew: func(string) bool { return false }},
		IsMasked: func(string) bool { return false },
		Protect:  func(string) {},
	}}
	f.check(os.MkdirAll(f.gitDir+"/rebase-merge", 0o700))
	return f
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// appendTo leaves the file open.
func (f fixture) appendTo(path, text string) *os.File {
	f.t.Helper()
	file, err := f.Open(path, os.O_WRONLY|os.O_APPEND)
	f.check(err)
	_, err = file.WriteString(text)
	f.check(err)
	return file
}

func (f fixture) read(path string) string {
	f.t.Helper()
	text, err := os.ReadFile(path)
	f.check(err)
	return string(text)
}

func TestADraftGivesWayToTheUsersChange(t *testing.T) {
	f := newFixture(t)
	path := f.gitDir + "/config"
	file := f.appendTo(path, "[user]\nname = command\nemail = command\n")
	f.check(os.WriteFile(path, []byte("[user]\nname = user\n"), 0o600))
	f.check(file.Close())
	if findings := f.Finish(); len(findings) > 0 || f.read(path) != "[user]\nname = user\n\temail = command\n" {
		t.Errorf("got %q and %+v", f.read(path), findings)
	}
}

func TestADraftThatIsRefusedIsReported(t *testing.T) {
	f := newFixture(t)
	path := f.gitDir + "/config"
	f.check(f.appendTo(path, "[url \"https://a:secret@example.com\"]\ninsteadOf = b\n").Close())
	findings := f.Finish()
	if len(findings) != 1 || strings.Contains(findings[0].Detail, "secret") || f.read(path) != "" {
		t.Errorf("got %q and %+v", f.read(path), findings)
	}
}

func TestAListOnTheHostIsCheckedWhileItIsOpen(t *testing.T) {
	f := newFixture(t)
	path := f.gitDir + "/rebase-merge/git-rebase-todo"
	file := f.appendTo(path, "pick 1\nexec a\n")
	defer file.Close()
	f.Follow(nil)
	if got := f.read(path); !strings.HasPrefix(got, "pick 1\n") || strings.Contains(got, "\nexec a") {
		t.Errorf("got %q", got)
	}
	if findings := f.Finish(); len(findings) != 1 || findings[0].Reason != event.ReasonRebaseBegun {
		t.Errorf("got %+v", findings)
	}
}
