package held

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A project is a workspace with a store. Its methods take paths relative to the workspace.
type project struct {
	t    *testing.T
	spec *policy.Spec
}

// files maps paths to contents. A content that starts with "->" is a symlink's target, and "-" means no file.
type files map[string]string

func newProject(t *testing.T, onHost files) *project {
	top := hostfs.RealPath(t.TempDir())
	p := &project{t: t, spec: &policy.Spec{StateDir: top + "/state", Repository: "repository"}}
	p.placeAt(top + "/project")
	p.check(os.Mkdir(p.spec.Workspace, 0o755))
	p.write(p.spec.Workspace, onHost)
	return p
}

func (p *project) placeAt(workspace string) {
	p.spec.Workspace = workspace
	p.spec.Rules = []policy.Rule{policy.DefaultRule, {Path: workspace, Access: policy.Writable, IsDir: true}}
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) store() Store            { return Of(p.spec) }
func (p *project) path(name string) string { return filepath.Join(p.spec.Workspace, name) }
func (p *project) onHost(changed files)    { p.write(p.spec.Workspace, changed) }

func (p *project) write(dir string, changed files) {
	p.t.Helper()
	for name, content := range changed {
		path := filepath.Join(dir, name)
		p.check(os.RemoveAll(path))
		if content == "-" {
			continue
		}
		p.check(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			p.check(os.Symlink(target, path))
		} else {
			p.check(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// begin changes a unit as the supervisor would. The paths are relative to the unit.
func (p *project) begin(unit string, changed files) *Use {
	p.t.Helper()
	use, err := p.store().Begin(p.path(unit))
	p.check(err)
	p.write(use.Stored, changed)
	return use
}

// run is begin and the end of the run. It returns the changes of which that would tell.
func (p *project) run(unit string, changed files) string {
	p.t.Helper()
	return p.settle(p.begin(unit, changed))
}

func (p *project) settle(uses ...*Use) string {
	p.t.Helper()
	news, err := p.store().Settle(uses, nil)
	p.check(err)
	return p.describe(news)
}

func (p *project) changes() []Change {
	p.t.Helper()
	changes, err := p.store().Changes()
	p.check(err)
	return changes
}

func (p *project) describe(changes []Change) string {
	var lines []string
	for _, c := range changes {
		line := c.Kind.String() + " " + strings.TrimPrefix(c.Path, p.spec.Workspace+"/")
		if !c.CanApply() {
			line += "!"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// applyAll applies removals first, as the user's command does.
func (p *project) applyAll() {
	p.t.Helper()
	for _, isRemoval := range []bool{true, false} {
		for _, c := range p.changes() {
			if isRemoval == (c.Kind == Removed) {
				p.check(p.store().Apply(c))
			}
		}
	}
}

func (p *project) want(got, want string) {
	p.t.Helper()
	if got != want {
		p.t.Errorf("got %q, want %q", got, want)
	}
}

func (p *project) held() string { return p.describe(p.changes()) }

// treeOf describes the files at and beneath a path.
func treeOf(top string) string {
	var found []string
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // What is missing has no files.
		}
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content, _ = hostfs.Read(path, MaxBytes)
		}
		name, _ := filepath.Rel(top, path)
		found = append(found, fmt.Sprintf("%s=%s", name, content))
		return nil
	})
	return strings.Join(found, " ")
}

// seen describes what a run that starts sees at a unit's path.
func (p *project) seen(unit string) string {
	p.t.Helper()
	units, err := p.store().Units()
	p.check(err)
	for _, u := range units {
		if u.Path == p.path(unit) {
			return treeOf(u.Stored)
		}
	}
	return treeOf(p.path(unit))
}
