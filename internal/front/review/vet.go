package review

import (
	"io"
	"path/filepath"
	"slices"

	"cordon/internal/base/filetree"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// vet sets Refusal on each change that the policy forbids. It goes by the policy as it is when the user reviews, so
// it does not matter what the commands were granted, or whether they got past the sandbox's own checks.
func (p *Pending) vet() {
	after := future{Pending: p, changes: make(map[string]*Change, len(p.Changes))}
	for i := range p.Changes {
		c := &p.Changes[i]
		after.changes[filepath.Join(p.spec.Workspace, c.Path)] = c
	}
	isRefusedName := map[string]bool{}
	for path, c := range after.changes {
		c.hasPlaceholders = hasPlaceholders(p.upper, c.Path, c.next)
		c.Refusal = after.refusal(path, c)
		if c.Refusal != "" && c.next.Exists() {
			isRefusedName[filepath.Base(path)] = true
		}
	}
	// A moved repository shows as files deleted in one place and added in another. If adding its config or a hook is
	// refused, deleting the original would lose the only copy.
	for path, c := range after.changes {
		if !c.next.Exists() && c.IsGits() && isRefusedName[filepath.Base(path)] {
			c.Refusal = "it may have been moved to where it is protected"
		}
	}
}

// A future is the workspace as it could be after applying. The user may apply any subset of the changes, so it takes
// a path to exist if it does either before or after its change.
type future struct {
	*Pending
	// changes has the changes by their absolute paths.
	changes map[string]*Change
}

// refusal returns why the change at an absolute path must not be applied, or "".
func (f future) refusal(path string, c *Change) string {
	rule := f.ruleFor(path, c)
	staysDir := c.host.IsDir() && c.next.IsDir()
	switch {
	case filepath.Base(path) == filetree.ScratchName && c.next.Exists():
		return "apply needs that name"
	case rule.Access != policy.Writable:
		return "protected (" + rule.Origin.String() + ")"
	case c.host.Exists() && !staysDir && slices.Contains(f.spec.Unmovable, path):
		return "a rule relies on its place"
	case c.next.Exists() && gitrepo.WouldBeObeyed(f, path, c.next.IsDir()):
		return "protected (a repository's hooks and config)"
	case f.putsMaskOverValues(c):
		return "it would put a masked copy's placeholders over real values"
	}
	return ""
}

// ruleFor returns the rule that governs a change. The rule for a protected path that does not exist yet also governs
// a new symlink above that path, since the symlink's target would supply it.
func (f future) ruleFor(path string, c *Change) policy.Rule {
	for _, rule := range f.spec.Absent {
		if hostfs.Within(path, rule.Path) || c.next.IsSymlink() && hostfs.Within(rule.Path, path) {
			return rule
		}
	}
	if beneath := f.spec.ProtectedBeneath(path); c.next.IsSymlink() && len(beneath) > 0 {
		return beneath[0]
	}
	if rule, isProtected := f.spec.Protection(path); isProtected {
		return rule
	}
	return f.spec.Decide(path)
}

func (f future) relative(path string) string {
	relative, _ := filepath.Rel(f.spec.Workspace, path) // It cannot fail for two absolute paths.
	return relative
}

// Has is part of [gitrepo.Tree]. A path that cannot be examined counts as present, which is the safe answer.
func (f future) Has(path string) bool {
	if !hostfs.Within(path, f.spec.Workspace) {
		return false
	}
	n, err := f.host.Stat(f.relative(path))
	return f.changes[path] != nil || n.Exists() || err != nil
}

// Text is part of [gitrepo.Tree].
func (f future) Text(path string) (string, bool) {
	const largest = 1 << 20
	c := f.changes[path]
	if c == nil || !c.next.IsRegular() || c.next.Size > largest {
		return "", false
	}
	file, err := f.upper.Open(c.Path, c.next)
	if err != nil {
		return "", false
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return string(text), err == nil
}
