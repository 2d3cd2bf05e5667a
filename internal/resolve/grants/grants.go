// Package grants stores what the user has allowed with "cordon allow", or in answer to a question.
//
// Each grant is a file of its own under the state directory, which no confined command can see. It is written by a
// rename and named by what it grants, so writers need no lock, and one that is killed loses nothing of another's.
// docs/stored-files.md has the format. The loader applies the grants, and a [Follower] tracks those of the network.
package grants

import (
	"cmp"
	"strings"
	"time"

	"cordon/internal/base/policy"
)

// A Scope says for which runs a grant holds.
type Scope uint8

// The scopes.
const (
	ForProject      Scope = iota // The runs in any worktree of one repository.
	ForUser                      // The runs in every project.
	ForConversation              // The runs of one conversation with an agent, in one repository.
	ForRun                       // One run. Such a grant is never stored.
)

// String returns the word that users see.
func (s Scope) String() string {
	switch s {
	case ForUser:
		return "user"
	case ForConversation:
		return "conversation"
	case ForRun:
		return "run"
	default:
		return "project"
	}
}

// A Stored is a grant with its scope. Its value may be any bytes.
type Stored struct {
	policy.Grant
	Scope Scope
	// Expires is zero if the grant lasts until it is removed.
	Expires time.Time
	// Conversation is the key of the conversation, if that is the scope. [Store.Add] takes its own for an empty one.
	Conversation string
	// Via is the absolute path that the user has named, if that leads to the value through symlinks. While it still
	// does, the command finds those symlinks too.
	Via string
	// IsProject is set for a directory that gets the rules of a project: its secret files are masked, and the settings
	// that agents and git obey there are protected.
	IsProject bool
}

// Origin returns the origin of the rules that come of the grant.
func (g Stored) Origin() policy.Origin {
	var source string
	switch g.Scope {
	case ForProject:
		source = "cordon allow"
	case ForUser:
		source = "cordon allow --user"
	case ForConversation:
		source = "allowed for this conversation"
	case ForRun:
		source = "allowed once"
	}
	return policy.Origin{Kind: policy.FromGrant, Source: source, Key: string(g.Key)}
}

// Is reports whether the two are the same grant in the same scope, whenever they expire.
func (g Stored) Is(other Stored) bool {
	return g.Grant == other.Grant && g.Scope == other.Scope && g.Conversation == other.Conversation
}

func (g Stored) hasExpired(now time.Time) bool { return !g.Expires.IsZero() && !now.Before(g.Expires) }

// Subject returns what a grant is about. A scope holds one grant for each, so a new limit, or a new value of a
// variable, replaces the old one.
func Subject(g policy.Grant) policy.Grant {
	switch {
	case g.Key.TakesOne():
		g.Value = ""
	case g.Key == policy.GrantSetEnv:
		g.Key = policy.GrantEnv
		g.Value, _, _ = strings.Cut(g.Value, "=")
	}
	return g
}

// compare orders grants as they are applied. The narrowest scope comes last, so that its limits prevail.
func compare(a, b Stored) int {
	return cmp.Or(
		cmp.Compare(a.Scope.rank(), b.Scope.rank()),
		cmp.Compare(a.Conversation, b.Conversation),
		cmp.Compare(a.Key, b.Key),
		cmp.Compare(a.Value, b.Value),
	)
}

func (s Scope) rank() int {
	if s == ForUser {
		return -1
	}
	return int(s)
}
