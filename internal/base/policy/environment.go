package policy

import (
	"slices"
	"strings"

	"cordon/internal/base/secret"
)

// A Variable is an environment variable.
type Variable struct {
	Name, Value string
	Origin      Origin
}

// IsSecret reports whether the variable's name or its value suggests a secret.
func (v Variable) IsSecret() bool { return secret.IsName(v.Name) || secret.IsValue(v.Value) }

// Getenv returns the value of a variable in the command's environment, and reports whether it is set.
func (s *Spec) Getenv(name string) (string, bool) {
	i := slices.IndexFunc(s.Env, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return "", false
	}
	return s.Env[i].Value, true
}

// SetVariable adds a variable to the command's environment, or replaces the one of that name. Env must be sorted.
//
// It is the only method that changes a Spec. Only the loader may call it, before it returns the Spec, and a tier,
// on its own [View].
func (s *Spec) SetVariable(v Variable) {
	at, found := slices.BinarySearchFunc(s.Env, v.Name, func(v Variable, name string) int {
		return strings.Compare(v.Name, name)
	})
	if !found {
		s.Env = slices.Insert(s.Env, at, v)
		return
	}
	// The old value may be a secret, which must still be redacted from the log.
	s.Dropped = append(s.Dropped, s.Env[at])
	s.Env[at] = v
}
