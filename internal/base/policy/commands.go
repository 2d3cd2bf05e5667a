package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
)

// Commands are the rules on what may be run, by name. They guard against mistakes; the walls are the boundary.
type Commands struct {
	// Allow has each layer's list. A command must be on all.
	Allow []CommandList
	Deny  []CommandRule
	// Approvals are those that the run does not have.
	Approvals []CommandRule
}

// A CommandList is one layer's commands.allow.
type CommandList struct {
	Patterns []string
	Origin   Origin
}

// A CommandRule is one pattern.
type CommandRule struct {
	Pattern string
	Origin  Origin
}

// A CommandVerdict is why a command may not run. The zero one lets it.
type CommandVerdict struct {
	// CommandRule has no pattern if the command is missing from a list.
	CommandRule
	NeedsApproval bool
}

// Allowed reports whether there is no objection.
func (v CommandVerdict) Allowed() bool { return v == CommandVerdict{} }

// IsEmpty reports whether every command may run.
func (c *Commands) IsEmpty() bool { return len(c.Allow)+len(c.Deny)+len(c.Approvals) == 0 }

// Decide judges a command's words. One of the shell's own need not be on a list.
func (c *Commands) Decide(words []string, isShells bool) CommandVerdict {
	fits := func(pattern string) bool { return MatchesCommand(pattern, words) }
	for _, rule := range c.Deny {
		if fits(rule.Pattern) {
			return CommandVerdict{CommandRule: rule}
		}
	}
	for _, list := range c.Allow {
		if !isShells && !slices.ContainsFunc(list.Patterns, fits) {
			return CommandVerdict{CommandRule: CommandRule{Origin: list.Origin}}
		}
	}
	for _, rule := range c.Approvals {
		if fits(rule.Pattern) {
			return CommandVerdict{rule, true}
		}
	}
	return CommandVerdict{}
}

// MatchesCommand goes word by word. A * alone stands for any number of words, and within a word for any text.
// A program is known by its last name, as it has many paths.
func MatchesCommand(pattern string, words []string) bool {
	wanted := strings.Fields(pattern)
	if wanted[0] = filepath.Base(wanted[0]); len(words) > 0 {
		words = slices.Concat([]string{filepath.Base(words[0])}, words[1:])
	}
	// After a mismatch the last * takes one word more.
	star, resume := -1, 0
	for p, w := 0, 0; p < len(wanted) || w < len(words); {
		switch {
		case p < len(wanted) && wanted[p] == "*":
			p++
			star, resume = p, w
		case p < len(wanted) && w < len(words) && glob.Match(wanted[p], "*", words[w]):
			p, w = p+1, w+1
		case star >= 0 && resume < len(words):
			resume++
			p, w = star, resume
		default:
			return false
		}
	}
	return true
}
