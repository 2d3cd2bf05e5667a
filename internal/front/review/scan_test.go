//go:build linux

package review

import (
	"os"
	"strings"
	"testing"
	"time"

	"cordon/internal/base/filetree"
	"cordon/internal/base/policy"
)

func TestScanFindsChanges(t *testing.T) {
	for name, c := range map[string]struct {
		host, upper files
		want        []string
	}{
		"a new file":              {nil, files{"d/a": "1"}, []string{"added d", "added d/a"}},
		"an edit of equal length": {files{"a": "1", "b": "1"}, files{"a": "2"}, []string{"modified a"}},
		"a copy without an edit":  {files{"d/a": "1"}, files{"d/a": "1"}, nil},
		"a whiteout":              {files{"a": "1"}, files{"a": whiteout}, []string{"deleted a"}},
		"a whiteout of nothing":   {nil, files{"a": whiteout}, nil},
		"a deleted directory":     {files{"d/a": "1"}, files{"d": whiteout}, []string{"deleted d", "deleted d/a"}},
		"a symlink for a file":    {files{"a": "b"}, files{"a": linkTo + "b"}, []string{"replaced a"}},
		"a new target":            {files{"a": linkTo + "b"}, files{"a": linkTo + "c"}, []string{"modified a"}},
		"a file for a directory":  {files{"d/a": "1"}, files{"d": "1"}, []string{"replaced d", "deleted d/a"}},
		"an opaque directory": {
			files{"d/gone": "1", "d/kept": "1"}, files{"d": opaqueDir, "d/kept": "1"}, []string{"deleted d/gone"},
		},
		"a directory for a symlink": {
			files{"d": linkTo + "e", "e/a": "1"}, files{"d/a": "1"}, []string{"replaced d", "added d/a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.host)
			note := p.run(c.upper)
			p.wantChanges(c.want...)
			isPending := len(c.want) > 0
			if Of(p.spec).Exists() != isPending || (note != "") != isPending {
				t.Errorf("the layer exists: %v, and the note is %q", Of(p.spec).Exists(), note)
			}
		})
	}
}

func TestHostChangesAfterTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		upper, later files
		want         []string
	}{
		"both edit":             {files{"a": "command"}, files{"a": "the host's"}, []string{"modified a conflict"}},
		"both edit alike":       {files{"a": "command"}, files{"a": "command"}, nil},
		"both add":              {files{"b": "command"}, files{"b": "the host's"}, []string{"modified b conflict"}},
		"a deletion, an edit":   {files{"a": whiteout}, files{"a": "the host's"}, []string{"deleted a conflict"}},
		"the host only touches": {files{"a": "command"}, files{"a": "base"}, []string{"modified a"}},
		"the command only touches": {
			files{"a": "base", "b": "1"}, files{"a": "the host's"}, []string{"added b"},
		},
		"the host adds to a deleted directory": {
			files{"d": whiteout}, files{"d/new": "1"}, []string{"deleted d", "deleted d/new conflict"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"a": "base", "d": aDir})
			p.run(c.upper)
			p.write(p.spec.Workspace, c.later)
			p.wantChanges(c.want...)
		})
	}
}

func TestHostEditDuringTheRunIsAConflict(t *testing.T) {
	p := newProject(t, files{"a": "the host's"})
	run := p.enter(files{"a": "command"})
	p.beginRunAt(run, time.Now().Add(-time.Hour))
	_, err := run.Leave()
	p.check(err)
	p.wantChanges("modified a conflict")
}

func TestDirectoryThatTheHostRemovedStaysAway(t *testing.T) {
	p := newProject(t, files{"d": aDir})
	p.run(files{"d": aDir, "a": "1"})
	p.check(os.Remove(p.path("d")))
	p.wantChanges("added a")
}

func TestDirectoryModes(t *testing.T) {
	for name, c := range map[string]struct {
		host, next uint32
		want       difference
	}{
		"neither changed":      {0o555, 0o555, unchanged},
		"only the command":     {0o555, 0o500, changed},
		"only the host":        {0o550, 0o555, unchanged},
		"both":                 {0o550, 0o500, conflicting},
		"an interrupted apply": {0o755, 0o500, changed},
	} {
		dir := func(perm uint32) filetree.Node { return filetree.Node{Mode: 0o40000 | perm} }
		got := compareDirs(Change{host: dir(c.host), next: dir(c.next)}, base{Node: dir(0o555)})
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestBasesKeepAnyPath(t *testing.T) {
	const path = "a b/\"\n\xff"
	node := filetree.Node{Mode: 1, Size: 2, Inode: 1 << 63, Links: 4, Modified: 5, Changed: 6}
	want := base{Node: node, since: 7, sum: noSum}
	line := string(appendBase(nil, path, want))
	gotPath, got, ok := parseBase(line)
	if !ok || gotPath != path || got != want {
		t.Errorf("%q is read as %q, %+v", line, gotPath, got)
	}
	for end := range len(line) - 1 {
		if _, _, ok := parseBase(line[:end]); ok {
			t.Errorf("the torn line %q is accepted", line[:end])
		}
	}
}

func TestVet(t *testing.T) {
	const (
		byRule = ": protected (the test)"
		byGit  = ": protected (a repository's hooks and config)"
	)
	for name, c := range map[string]struct {
		upper files
		want  []string
	}{
		"editing a protected file":  {files{"pinned/rc": "2"}, []string{"modified pinned/rc" + byRule}},
		"a file beside it":          {files{"pinned/a": "1"}, []string{"added pinned/a"}},
		"creating a protected file": {files{"new/rc": "1"}, []string{"added new", "added new/rc" + byRule}},
		"a symlink above that":      {files{"new": linkTo + "x"}, []string{"added new" + byRule}},
		"the scratch name": {
			files{filetree.ScratchName: "1"}, []string{"added .cordon-applying: apply needs that name"},
		},
		"a .git file": {files{"s/.git": "gitdir: x"}, []string{"added s", "added s/.git" + byGit}},
		"a hook":      {files{".git/hooks/pre-push": "x"}, []string{"added .git/hooks/pre-push" + byGit}},
		"deleting its directory": {
			files{"pinned": whiteout},
			[]string{"deleted pinned: a rule relies on its place", "deleted pinned/rc" + byRule},
		},
		"a config that runs a program": {
			files{".git/config": "[core]\nfsmonitor = x\n"}, []string{"added .git/config" + byGit},
		},
		"moving a hook": {
			files{".git/hooks/pre-commit": whiteout, "s/.git/hooks/pre-commit": "x"},
			[]string{
				"deleted .git/hooks/pre-commit: it may have been moved to where it is protected",
				"added s", "added s/.git", "added s/.git/hooks", "added s/.git/hooks/pre-commit" + byGit,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"pinned/rc": "1", ".git/hooks/pre-commit": "x"})
			p.run(c.upper)
			// The rules come after the run, since it is the policy at the time of the review that counts.
			p.spec.Rules = append(p.spec.Rules, p.readOnly("pinned/rc"))
			p.spec.Absent = []policy.Rule{p.readOnly("new/rc")}
			p.spec.Unmovable = []string{p.path("pinned")}
			p.wantChanges(c.want...)
		})
	}
}

func (p *project) readOnly(name string) policy.Rule {
	return policy.Rule{Path: p.path(name), Access: policy.ReadOnly, Origin: policy.Origin{Source: "the test"}}
}

func TestReviewFollowsAMovedProject(t *testing.T) {
	p := newProject(t, nil)
	p.run(files{"a": "1"})
	moved := *p.spec
	moved.Workspace += "-moved"
	moved.Session.Project = moved.Workspace
	p.check(os.Rename(p.spec.Workspace, moved.Workspace))
	p.check(os.Mkdir(p.spec.Workspace, 0o755))
	if Of(p.spec).Exists() {
		t.Error("a new directory at the old path has the changes")
	}
	if birthOf(moved.Workspace) != "" && !Of(&moved).Exists() {
		t.Error("the moved project has lost its changes")
	}
	if entries := List(p.spec.StateDir); len(entries) != 1 || !entries[0].IsStray() {
		t.Errorf("the list is %+v", entries)
	}
}

func TestDiff(t *testing.T) {
	p := newProject(t, files{"a b": "1\n"})
	p.run(files{"a b": "2\n", "binary": "\x00", ".git/description": "x"})
	pending := p.pending()
	var got strings.Builder
	p.check(pending.Diff(&got, pending.Changes, true))
	const want = `diff --git "a/a b" "b/a b"
index d00491fd7e5bb6fa28c517a0bb32b8b506539d4d..0cfbf08886fca9a91cb753ec8734c84fcbe52c9f 100644
--- "a/a b"
+++ "b/a b"
@@ -1,1 +1,1 @@
-1
+2
diff --git a/binary b/binary
new file mode 100644
index 0000000000000000000000000000000000000000..f76dd238ade08917e6712764a16a22005a50573d
Binary files /dev/null and b/binary differ
`
	if got.String() != want {
		t.Errorf("the diff is\n%s", &got)
	}
}
