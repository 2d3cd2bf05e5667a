package loader

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
)

// setEnvironment builds the command's environment from listed names only.
func (r *resolver) setEnvironment(layers []*layer) {
	env := map[string]policy.Variable{}
	for _, e := range r.builtin.Env.Pass {
		r.pass(env, builtinEntry(e), false)
	}
	// A granted socket is of no use without the variable that says where it is.
	for i := range r.claims {
		if c := &r.claims[i]; c.Access == policy.Socket {
			for name, value := range r.Env {
				if path := strings.TrimPrefix(value, "unix://"); filepath.IsAbs(path) && r.Resolve(path).Path == c.Path {
					env[name] = policy.Variable{Name: name, Value: value, Origin: c.Origin}
				}
			}
		}
	}
	for _, l := range layers {
		for _, e := range l.Entries(config.KeyPass) {
			r.pass(env, e, true)
		}
		for _, e := range l.Entries(config.KeySet) {
			name, value, _ := strings.Cut(e.Value, "=")
			env[name] = policy.Variable{Name: name, Value: value, Origin: e.Origin}
		}
	}
	if r.agent != nil {
		env[InsideVariable] = policy.Variable{Name: InsideVariable, Value: r.agent.Name, Origin: r.agent.origin()}
	}
	r.spec.Dropped = make([]policy.Variable, 0, len(r.Env))
	for name, value := range r.Env {
		if kept, passed := env[name]; !passed || kept.Value != value {
			r.spec.Dropped = append(r.spec.Dropped, policy.Variable{Name: name, Value: value, Origin: policy.DefaultRule.Origin})
		}
	}
	r.spec.Env = slices.SortedFunc(maps.Values(env), func(a, b policy.Variable) int { return strings.Compare(a.Name, b.Name) })
}

// pass copies the variables that e names. Only an exact name that the user
// wrote passes a value that looks like a secret.
func (r *resolver) pass(env map[string]policy.Variable, e config.Entry, byUser bool) {
	if !strings.Contains(e.Value, "*") {
		if value, ok := r.Env[e.Value]; ok && (byUser || !secret.IsValue(value)) {
			env[e.Value] = policy.Variable{Name: e.Value, Value: value, Origin: e.Origin}
		}
		return
	}
	for name, value := range r.Env {
		if glob.Match(e.Value, "*", name) && !secret.IsName(name) && !secret.IsValue(value) {
			env[name] = policy.Variable{Name: name, Value: value, Origin: e.Origin}
		}
	}
}
