// Package relocate is for the tiers without mounts. Those cannot put a private directory in the place of the home or
// of /tmp. So the private directories live in the session under their own real paths, and variables such as $HOME and
// $TMPDIR lead programs there. The session's mirror directory holds the private home, with symlinks to what the policy
// grants in the real one.
//
// The package only works out a [policy.Relocation]; package session makes the files. Start reading at [Environment].
package relocate

import (
	"fmt"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// DropMaskedCopies comes first. Without mounts no copy can take a file's place, so a masked file is hidden instead.
// git cannot do without its config, though, so that stays readable: see [NoteOnCredential].
func DropMaskedCopies(view *policy.View) {
	view.Rules = slices.DeleteFunc(view.Rules, func(rule policy.Rule) bool { return rule.Optional })
	for i := range view.Rules {
		rule := &view.Rules[i]
		if rule.Masking == nil {
			continue
		}
		rule.Access = policy.Hidden
		if rule.Masking.Format == policy.GitConfigFormat {
			rule.Access, rule.Secret, rule.Found = policy.ReadOnly, false, false
		}
		rule.Content, rule.Masking = "", nil
	}
}

// NoteOnCredential warns of the first credential in git's config that [DropMaskedCopies] leaves readable, or returns "".
func NoteOnCredential(spec *policy.Spec) string {
	for _, rule := range spec.Rules {
		if rule.Masking != nil && rule.Masking.Format == policy.GitConfigFormat {
			return fmt.Sprintf("the command can read the credential in %s (%s); move it to a credential helper",
				hostfs.Shorten(rule.Path, spec.Home), rule.Masking.Keys[0])
		}
	}
	return ""
}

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
