package loader

import (
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// NewSnapshot is [config.NewSnapshot]. It goes once front/mcp calls that.
func NewSnapshot() *config.Snapshot { return config.NewSnapshot() }

// CheckTier is [config.ParseTierFlag]. It goes once cordon doctor calls that.
func CheckTier(text string) (string, error) { return config.ParseTierFlag(text) }

// entries looks a key up by its name. It goes with the four methods below, once front/agent uses [Agent.Data].
func (a *Agent) entries(key string) policies.List {
	if a.byKey == nil {
		a.byKey = policies.Read("agents/common", "agents/"+a.Name)
	}
	return a.byKey[key]
}

// List returns the values of a key.
func (a *Agent) List(key string) []string { return a.entries(key).Values() }

// Text returns a key's first value, or "".
func (a *Agent) Text(key string) string { return a.entries(key).First() }

// Lists reports whether word fits one of a key's patterns.
func (a *Agent) Lists(key, word string) bool { return a.entries(key).Matches(word) }

// Paths returns those of a key that have all their variables.
func (a *Agent) Paths(key string) []string { return a.Expand(a.entries(key)) }
