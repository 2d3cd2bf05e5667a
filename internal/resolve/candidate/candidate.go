// Package candidate decides which rule a path gets when several sources have a say about it.
//
// The built-in files, the workspace, each policy file and the flags all add their wishes to a [Set], as candidates.
// [Set.Merge] turns those into the rules of a Spec, with this precedence:
//
//  1. A candidate for a path prevails over one for a directory above it.
//  2. On the same path, the higher [Rank] prevails.
//  3. At the same rank, the stricter access prevails.
//  4. In all three cases a candidate prevails only if its [Condition] holds for the rule that it would replace.
//
// Start with candidate.go, and then read merge.go.
package candidate

import (
	"math"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A Candidate is a rule that one source asks for.
type Candidate struct {
	policy.Rule
	// Applies says which other rules the candidate may replace.
	Applies Condition
	Rank    Rank
	// Links are the symlinks that lead from the path as it was written to the real one.
	Links []hostfs.Link
	// Optional is set for a grant that the user did not write. If anything is wrong with it, it is dropped silently.
	Optional bool
	// BindsWorkspace is set if the candidate hides or protects its path even when the workspace lies beneath that.
	// Otherwise the workspace's own rule, being more specific, would make it writable again.
	BindsWorkspace bool
	// isMissing is set if the path does not exist on the host.
	isMissing bool
}

// A Rank orders the candidates for one path. The highest has the last word.
type Rank int

// The ranks, from lowest to highest.
const (
	RankBuiltin     Rank = iota            // The candidate is from the built-in files, or is found by cordon itself.
	RankWorkspace                          // It grants the workspace.
	RankFirstLayer                         // It is from the lowest layer of policy. Each further layer has one more.
	RankAfterLayers Rank = math.MaxInt - 1 // It has to follow whatever the layers decide.
	RankReserved    Rank = math.MaxInt     // It is for one of cordon's own files, so no policy can overrule it.
)

// A Condition says over which rule a candidate prevails. That rule is the one that governs the candidate's path so
// far. A path counts as unspecified if only the default rule covers it, or if it lies in a private directory.
type Condition uint8

// The conditions.
const (
	// Always prevails over any rule. It is for what a policy grants or hides outright.
	Always Condition = iota
	// IfUnspecified is for what cordon shows unasked, such as a directory on PATH. It gives way to every real rule.
	IfUnspecified
	// IfUnspecifiedOrReadOnly is for a private directory or a cache that an environment variable names. Such a
	// variable may point into the workspace, which must stay writable.
	IfUnspecifiedOrReadOnly
	// IfUnspecifiedOrShown is for a file that cordon writes in place of the host's. It reveals nothing hidden.
	IfUnspecifiedOrShown
	// UnlessHidden is for a well-known cache. It prevails even over a rule that makes the whole home writable.
	UnlessHidden
	// IfWritable is for protecting a path. It makes the path read-only, and can never make it visible.
	IfWritable
	// IfShown is for hiding a path only where the command would see the host's files.
	IfShown
	// IfHidden is for keeping the name of a path that is hidden anyway. See [policy.Rule.Closed].
	IfHidden
	// UnlessWritable is for a stored grant to read, which must not take away the right to write.
	UnlessWritable
)

// prevailsOver reports whether c replaces current, the rule that governs c's path so far.
func (c *Candidate) prevailsOver(current policy.Rule) bool {
	if c.isMissing && current.Access.ShowsHost() {
		return false // The mount point would have to be created on the host.
	}
	isUnspecified := current == policy.DefaultRule || current.Access == policy.Private
	// A private directory for this very path, such as $TMPDIR, stays the command's own and keeps its lifetime.
	isPrivateAlready := current.Access == policy.Private && current.Path == c.Path

	switch c.Applies {
	case IfUnspecified:
		return isUnspecified
	case IfUnspecifiedOrReadOnly:
		if c.Access == policy.Private && isPrivateAlready {
			return false
		}
		return isUnspecified || current.Access == policy.ReadOnly
	case IfUnspecifiedOrShown:
		return isUnspecified || current.Access.ShowsHost()
	case UnlessHidden:
		return isUnspecified || current.Access != policy.Hidden
	case IfWritable:
		// git's config normally still takes harmless changes. A policy that protects it by name allows none.
		protectsWholeGitConfig := current.GitConfig && c.Rank >= RankFirstLayer
		refusesWhatIsHeld := current.Holds && !c.Holds
		return current.Access == policy.Writable || protectsWholeGitConfig || refusesWhatIsHeld
	case UnlessWritable:
		return current.Access != policy.Writable && current.Access != policy.Cached
	case IfShown:
		return current.Access.ShowsHost()
	case IfHidden:
		return current.Access == policy.Hidden || (current.Access == policy.Private && !isPrivateAlready)
	default:
		return true
	}
}

// strictnessOf orders the kinds of access, from the one that gives the most to the one that gives the least.
var strictnessOf = [...]int{
	policy.Writable:  1,
	policy.Socket:    2,
	policy.Device:    3,
	policy.Cached:    4,
	policy.ReadOnly:  5,
	policy.Replaced:  6,
	policy.Private:   7,
	policy.Processes: 8,
	policy.Terminals: 9,
	policy.Hidden:    10,
}

// strictness breaks a tie between candidates of one rank. What cordon gives unasked counts as the least strict.
func (c *Candidate) strictness() int {
	switch c.Applies {
	case IfUnspecified, IfUnspecifiedOrReadOnly, UnlessHidden:
		return 0
	default:
		return strictnessOf[c.Access]
	}
}
