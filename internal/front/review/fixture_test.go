//go:build linux

package review

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
)

// These tests mount nothing. They write to the upper directory what overlayfs would.

// files describes a directory by the paths in it. A value is the text of a regular file, or one of these.
type files map[string]string

const (
	aDir      = "<directory>"
	opaqueDir = "<opaque directory>"
	whiteout  = "<whiteout>"
	linkTo    = "-> " // The target follows.
)

type project struct {
	*testing.T
	spec *policy.Spec
}

func newProject(t *testing.T, host files) *project {
	top, err := filepath.EvalSymlinks(t.TempDir())
	p := &project{T: t}
	p.check(err)
	p.spec = &policy.Spec{Workspace: top + "/project", Home: top, StateDir: top + "/state"}
	p.spec.Session.Name = policy.DefaultSession
	p.spec.Session.Project = p.spec.Workspace
	p.spec.Rules = []policy.Rule{{Path: "/", Access: policy.Hidden}, {Path: p.spec.Workspace, Access: policy.Writable}}
	p.check(os.Mkdir(p.spec.Workspace, 0o755))
	p.write(p.spec.Workspace, host)
	return p
}

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.spec.Workspace, name) }

func (p *project) write(root string, all files) {
	p.Helper()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		path, text := filepath.Join(root, name), all[name]
		p.check(os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case text == aDir:
			p.check(os.Mkdir(path, 0o755))
		case text == opaqueDir:
			p.check(os.Mkdir(path, 0o755))
			p.check(unix.Setxattr(path, "user.overlay.opaque", []byte("y"), 0))
		case text == whiteout:
			// A real whiteout is a device, which not every user may make. The scan treats a FIFO the same.
			p.check(unix.Mkfifo(path, 0o600))
		case strings.HasPrefix(text, linkTo):
			p.check(os.Symlink(strings.TrimPrefix(text, linkTo), path))
		default:
			p.check(os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

// enter begins a run that changes these files.
func (p *project) enter(upper files) *Run {
	p.Helper()
	run, err := Enter(p.spec)
	p.check(err)
	p.write(run.upperDir(), upper)
	return run
}

// run is a whole run that changes these files. It returns the note for the user.
func (p *project) run(upper files) string {
	p.Helper()
	note, err := p.enter(upper).Leave()
	p.check(err)
	return note
}

// beginRunAt changes the recorded start of a run. The kernel's timestamps are too coarse to tell apart what a test
// does just before and just after the real one.
func (p *project) beginRunAt(run *Run, start time.Time) {
	p.check(os.WriteFile(run.dir+sinceFile, []byte(strconv.FormatInt(start.UnixNano(), 10)), 0o600))
}

func (p *project) pending() *Pending {
	p.Helper()
	pending, err := Of(p.spec).Pending(nil)
	p.check(err)
	return pending
}

// wantChanges compares the pending changes with lines such as "modified a conflict".
func (p *project) wantChanges(want ...string) {
	p.Helper()
	var got []string
	for _, c := range p.pending().Changes {
		line := c.Verb() + " " + c.Path
		if c.Conflict {
			line += " conflict"
		}
		if c.Refusal != "" {
			line += ": " + c.Refusal
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		p.Errorf("the changes are %q, want %q", got, want)
	}
}

func (p *project) apply(onConflict OnConflict, names ...string) Outcome {
	p.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, p.path(name))
	}
	outcome, err := Of(p.spec).Apply(paths, onConflict, nil)
	p.check(err)
	return outcome
}

// wantHost compares everything in the workspace with want.
func (p *project) wantHost(want files) {
	p.Helper()
	got := files{}
	p.check(fs.WalkDir(os.DirFS(p.spec.Workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		p.check(err)
		switch {
		case name == ".":
		case entry.IsDir():
			got[name] = aDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(p.path(name))
			p.check(err)
			got[name] = linkTo + target
		default:
			text, err := os.ReadFile(p.path(name))
			p.check(err)
			got[name] = string(text)
		}
		return nil
	}))
	if !maps.Equal(got, want) {
		p.Errorf("the workspace has %q, want %q", got, want)
	}
}
