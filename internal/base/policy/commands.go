package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
)

// Commands holds the rules of a policy's [commands] table, which go by a program's name and arguments. They catch
// mistakes, but are no security boundary, since a program can be copied under another name.
//
// [Spec.Digest] prints this type and those in it with %v, so a new field changes the digests in the log.
type Commands struct {
	// Allow has the commands.allow list of each layer that gives one. A command must match all of the lists.
	Allow []CommandList
	// Deny has the patterns of the commands that may not run.
	Deny []CommandRule
	// Approvals has the patterns of the commands that need an approval which this run does not have.
	Approvals []CommandRule
}

// A CommandList is the commands.allow list of one layer.
type CommandList struct {
	Patterns []string
	Origin   Origin
}

// A CommandRule is one pattern, in the syntax of [MatchesCommand].
type CommandRule struct {
	Pattern string
	Origin  Origin
}

// A CommandVerdict says why a command may not run. The zero value means that it may.
type CommandVerdict struct {
	// CommandRule is the rule that stops the command. If the command is missing from a commands.allow list, it has
	// the origin of that list and no pattern.
	CommandRule
	// NeedsApproval is set if the command could run with an approval.
	NeedsApproval bool
}

// Allowed reports whether the command may run.
func (v CommandVerdict) Allowed() bool { return v == CommandVerdict{} }

// IsEmpty reports whether there are no rules, so that every command may run.
func (c *Commands) IsEmpty() bool { return len(c.Allow)+len(c.Deny)+len(c.Approvals) == 0 }

// Decide judges a command line. A denial comes first, then the lists that allow, and then the need for approval.
// isShellBuiltin is set for a command that the shell carries out itself, such as cd. It need not be on any list.
func (c *Commands) Decide(words []string, isShellBuiltin bool) CommandVerdict {
	matches := func(pattern string) bool { return MatchesCommand(pattern, words) }
	for _, rule := range c.Deny {
		if matches(rule.Pattern) {
			return CommandVerdict{CommandRule: rule}
		}
	}
	for _, list := range c.Allow {
		if !isShellBuiltin && !slices.ContainsFunc(list.Patterns, matches) {
			return CommandVerdict{CommandRule: CommandRule{Origin: list.Origin}}
		}
	}
	for _, rule := range c.Approvals {
		if matches(rule.Pattern) {
			return CommandVerdict{CommandRule: rule, NeedsApproval: true}
		}
	}
	return CommandVerdict{}
}

// MatchesCommand reports whether a command line matches a pattern, which has at least one word. They are compared
// word by word. A * on its own matches any number of words, and a * within a word matches any text. The directory of
// the program is ignored on both sides, because one program can be reached by many paths.
func MatchesCommand(pattern string, words []string) bool {
	return matchWords(withBareProgram(strings.Fields(pattern)), withBareProgram(words))
}

// withBareProgram returns a copy of words in which the first has lost its directory.
func withBareProgram(words []string) []string {
	bare := slices.Clone(words)
	if len(bare) > 0 {
		bare[0] = filepath.Base(bare[0])
	}
	return bare
}

// matchWords backtracks only to the latest lone *, so that its time stays quadratic whatever the command line is.
func matchWords(patterns, words []string) bool {
	p, w := 0, 0    // These index the next pattern and the next word.
	afterStar := -1 // This indexes the pattern after the latest lone *, once there has been one.
	starEnd := 0    // This indexes the first word that the latest lone * has not consumed.
	for p < len(patterns) || w < len(words) {
		hasPattern, hasWord := p < len(patterns), w < len(words)
		switch {
		case hasPattern && patterns[p] == "*":
			p++
			afterStar, starEnd = p, w
		case hasPattern && hasWord && glob.Match(patterns[p], "*", words[w]):
			p++
			w++
		case afterStar >= 0 && starEnd < len(words):
			// After a mismatch, the * consumes one more word and the rest is tried again.
			starEnd++
			p, w = afterStar, starEnd
		default:
			return false
		}
	}
	return true
}
