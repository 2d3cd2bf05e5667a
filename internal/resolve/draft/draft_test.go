package draft_test

import (
	"slices"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/draft"
	"cordon/test/fakehome"
)

func newDraft(t *testing.T, h *fakehome.Home) *draft.Draft {
	t.Helper()
	host, err := config.NewHost(h.Request.Dir, h.Request.Environ)
	if err != nil {
		t.Fatal(err)
	}
	return draft.New(host, policy.Linux)
}

func TestAWildcardMatchesWithinOneName(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("a1/key", "a2", "a3/deeper/key", "a4/key", "b/key")
	var found []string
	for _, at := range newDraft(t, h).FindIn(h.Path("."), "a*/key") {
		found = append(found, at.Path)
	}
	if want := []string{h.Path("a1/key"), h.Path("a4/key")}; !slices.Equal(found, want) {
		t.Errorf("found %q", found)
	}
}

func TestWhatCommandsCanChange(t *testing.T) {
	h := fakehome.New(t)
	h.Mkdir("~/tools", "~/unmarked", "~/.pyenv/.git", "~/.local/state/cordon")
	h.Symlink("link", "~/tools")
	d := newDraft(t, h)
	d.ToolPaths = []string{h.Path("~/.pyenv")}
	for path, want := range map[string]bool{
		".": true, "file": true, "link/file": true,
		"~/tools/file": false, "~/.pyenv/bin/python": false, "~/unmarked/file": false,
	} {
		if got := d.CommandsCanChange(h.Path(path)); got != want {
			t.Errorf("for %s the answer is %v", path, got)
		}
	}

	run := &policy.Spec{Unmarked: true, Workspace: h.Path("~/unmarked"), StateDir: d.Spec.StateDir}
	if err := draft.RememberWorkspace(run); err != nil {
		t.Fatal(err)
	}
	if !d.CommandsCanChange(h.Path("~/unmarked/file")) {
		t.Error("an earlier run's workspace is forgotten")
	}
}

func TestAnUnconfinedCommandUsesNothingInAProject(t *testing.T) {
	h := fakehome.New(t)
	h.Write("bin/helper", "")
	h.Write("~/tools/helper", "")
	h.Setenv("PATH", h.Path("bin")+":"+h.Path("~/tools"))
	h.Setenv("PYTHONPATH", h.Path("lib"))
	d := newDraft(t, h)

	command, err := d.Unconfined([]string{"helper"})
	slices.Sort(command.Environ)
	wantEnviron := []string{"HOME=" + h.Path("~"), "PATH=" + h.Path("~/tools")}
	if err != nil || command.Program != h.Path("~/tools/helper") || !slices.Equal(command.Environ, wantEnviron) {
		t.Errorf("got %+v and %v", command, err)
	}
	for _, argv := range [][]string{{"bin/helper"}, {h.Path("bin/helper")}, {"helper", h.Path("script")}} {
		if _, err := d.Unconfined(argv); err == nil {
			t.Errorf("%q may run unconfined", argv)
		}
	}
}
