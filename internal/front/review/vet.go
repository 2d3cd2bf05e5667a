package review

import (
	"io"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// vet holds the changes to the policy as it is now, whatever the commands were granted or got past.
func (p *Pending) vet() {
	after := future{p, make(map[string]*Change, len(p.Changes))}
	for i := range p.Changes {
		after.changes[filepath.Join(p.spec.Workspace, p.Changes[i].Path)] = &p.Changes[i]
	}
	isRefused := map[string]bool{}
	for path, c := range after.changes {
		if c.Refusal = after.objection(path, c); c.Refusal != "" && c.next.Mode != 0 {
			isRefused[filepath.Base(path)] = true
		}
	}
	// A repository that was moved must not lose what cannot follow it.
	for path, c := range after.changes {
		if c.next.Mode == 0 && c.IsGits() && isRefused[filepath.Base(path)] {
			c.Refusal = "it may have been moved to where it is protected"
		}
	}
}

// A future is the workspace as it would be with all changes, or with any part of them.
type future struct {
	*Pending
	changes map[string]*Change
}

func (f future) objection(path string, c *Change) string {
	rule := f.spec.Decide(path)
	isLink := c.next.kind() == unix.S_IFLNK
	if at := slices.IndexFunc(f.spec.Absent, func(r policy.Rule) bool {
		return hostfs.Within(path, r.Path) || isLink && hostfs.Within(r.Path, path)
	}); at >= 0 {
		rule = f.spec.Absent[at]
	}
	switch {
	case filepath.Base(path) == scratchName && c.next.Mode != 0:
		return "apply needs that name"
	case rule.Access != policy.Writable:
		return "protected (" + rule.Origin.String() + ")"
	case c.host.Mode != 0 && (!c.host.isDir() || !c.next.isDir()) && slices.Contains(f.spec.Unmovable, path):
		return "a rule relies on its place"
	case c.next.Mode != 0 && gitrepo.WouldBeObeyed(f, path, c.next.isDir()):
		return "protected (a repository's hooks and config)"
	}
	return ""
}

func (f future) relative(path string) string {
	relative, _ := filepath.Rel(f.spec.Workspace, path) // both are absolute
	return relative
}

// Has is part of [gitrepo.Tree].
func (f future) Has(path string) bool {
	if !hostfs.Within(path, f.spec.Workspace) {
		return false
	}
	n, err := f.host.stat(f.relative(path))
	return f.changes[path] != nil || n.Mode != 0 || err != nil
}

// Text is part of [gitrepo.Tree].
func (f future) Text(path string) (string, bool) {
	const largest = 1 << 20
	c := f.changes[path]
	if c.next.kind() != unix.S_IFREG || c.next.Size > largest {
		return "", false
	}
	file, err := f.copy.open(c.Path, c.next)
	if err != nil {
		return "", false
	}
	defer file.close()
	text, err := io.ReadAll(file)
	return string(text), err == nil
}
