package filetools

import (
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A view finds, from outside the sandbox, the files that commands see.
type view struct {
	// View has the rules of a tier with mounts, whichever tier commands get, because those rules are the strictest.
	*policy.View
	// isRelocated is set if commands run in a tier without mounts.
	isRelocated bool
	// layout is nil until a path has led into the session.
	layout *session.Layout
}

func newView(spec *policy.Spec, bestTier policy.Tier) *view {
	return &view{View: policy.NewView(spec), isRelocated: lacksMounts(spec.Tier) || lacksMounts(bestTier)}
}

// lacksMounts is false for "auto", which names no tier.
func lacksMounts(tier policy.Tier) bool {
	traits := tier.Traits()
	return slices.Contains(policy.Tiers, traits) && !traits.HasMounts
}

// A deniedError says that a rule of the policy keeps a tool from a path.
type deniedError struct {
	path string
	rule policy.Rule
}

func (e *deniedError) Error() string { return e.path + " is closed" }

// hostPath returns the real path on the host of the file that commands see at an absolute path.
// It fails with a [deniedError] if a command could not read that file or, with writes, change it.
func (v *view) hostPath(path string, writes bool) (string, error) {
	if err := v.checkOtherCases(path, writes); err != nil {
		return "", err
	}
	resolved, rule := v.Explain(path)
	mayBeAddedToCache := rule.Access == policy.Cached && !hostfs.Exists(resolved)
	// A tool reports the session's path that it was redirected to, and the model may use that again.
	namesStateDir := hostfs.Within(hostfs.RealPath(path), v.StateDir)
	if rule.Access == policy.Private || mayBeAddedToCache || namesStateDir {
		return v.hostPathInSession(path, writes)
	}
	return resolved, v.checkHostFile(path, resolved, rule, writes)
}

// checkHostFile checks a path that resolves to one of the host's own files, for which the policy has this rule.
func (v *view) checkHostFile(path, resolved string, rule policy.Rule, writes bool) error {
	if resolved == os.DevNull {
		return nil
	}
	if !writes && isReadable(rule) {
		return nil
	}
	if rule.Access != policy.Writable {
		return &deniedError{resolved, rule}
	}
	// If path is a symlink, a tool may replace or remove that instead of following it.
	entry := resolveParent(path)
	entryRule := v.Decide(entry)
	isEntryWritable := entryRule.Access == policy.Writable || entryRule.Access == policy.Private
	if !isEntryWritable && !hostfs.Within(entry, v.StateDir) {
		return &deniedError{entry, entryRule}
	}
	if err := v.checkGuarded(entry); err != nil {
		return err
	}
	return v.checkGuarded(resolved)
}

func isReadable(rule policy.Rule) bool {
	return rule.Access == policy.ReadOnly || rule.Access == policy.Cached || rule.Access == policy.Writable ||
		hidesNothing(rule)
}

// hidesNothing reports whether the host's file may be read in place of the one that cordon writes for commands.
func hidesNothing(rule policy.Rule) bool { return rule.Public || rule.Optional }

// resolveParent resolves the symlinks in all of path but its last name.
func resolveParent(path string) string {
	return filepath.Join(hostfs.RealPath(filepath.Dir(path)), filepath.Base(path))
}

// checkGuarded refuses a path in a writable tree that the guard would keep a command from changing.
func (v *view) checkGuarded(path string) error {
	protectedBy := func(source string) error {
		rule := policy.Rule{Path: v.Workspace, Access: policy.ReadOnly, Origin: policy.Origin{Source: source}}
		return &deniedError{path, rule}
	}
	if rule, isProtected := v.Protection(path); isProtected {
		return protectedBy(rule.Origin.String())
	}
	if slices.Contains(v.Unmovable, path) {
		return protectedBy("a rule relies on its place")
	}
	if gitrepo.MayBeObeyed(path, v.Decide(path).Path, v.GitDirs) {
		return protectedBy("a repository's hooks and config")
	}
	return nil
}
