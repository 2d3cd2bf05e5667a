// Package relocate is for the tiers without mounts. Those cannot put a private directory in the place of the home or
// of /tmp. So the private directories live in the session under their own real paths, and variables such as $HOME and
// $TMPDIR lead programs there. The session's mirror directory holds the private home, with symlinks to what the policy
// grants in the real one.
//
// The package only works out a [policy.Relocation]; package session makes the files. Start reading at [Environment].
package relocate

import (
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// HostFilesWillDo reports whether the host's own files, read-only, can serve for a rule that would take a mount.
// That is so for a cache that is of use without writes, and for a replaced file that holds no secret.
func HostFilesWillDo(spec *policy.Spec, rule policy.Rule) bool {
	switch rule.Access {
	case policy.Cached:
		return rule.Downloads || !rule.Origin.IsBuiltin() || spec.OuterWritable(rule.Path) != ""
	case policy.Replaced:
		return isHarmlessToRead(rule)
	default:
		return false
	}
}

// isHarmlessToRead reports whether the host's file behind a Replaced rule exists, and holds no secret.
func isHarmlessToRead(rule policy.Rule) bool {
	return (rule.HostRewrites || rule.Public) && rule.Path != policy.BundlePath
}

// AsReadOnly returns the rule that takes the place of one for which [HostFilesWillDo].
func AsReadOnly(rule policy.Rule) policy.Rule {
	rule.Downloads = rule.Access == policy.Cached
	rule.Access = policy.ReadOnly
	rule.Content = ""
	return rule
}

// AddRules grants the relocated directories, and marks the view as one without mounts.
// It comes last, once the tier has adapted the other rules.
func AddRules(view *policy.View, to *policy.Relocation) {
	origin := policy.DefaultRule.Origin
	for _, dir := range []string{to.Mirror, to.Temporary, to.Memory} {
		view.Rules = append(view.Rules, policy.Rule{Path: dir, Access: policy.Private, IsDir: true, Origin: origin})
	}
	slices.SortStableFunc(view.Rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	view.HasMounts = false
	view.Relocation = *to
}
