package loader

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
)

// setEnvironment builds the command's environment from listed names only.
func (r *resolver) setEnvironment(layers []*layer) {
	env := map[string]policy.Variable{}
	for _, e := range r.builtin.entries[keyPass] {
		r.pass(env, e, false)
	}
	// A granted socket is of no use without the variable that says where it is.
	for i := range r.claims {
		if c := &r.claims[i]; c.Access == policy.Socket {
			for name, value := range r.env {
				if path := strings.TrimPrefix(value, "unix://"); filepath.IsAbs(path) && r.Resolve(path).Path == c.Path {
					env[name] = policy.Variable{Name: name, Value: value, Origin: c.Origin}
				}
			}
		}
	}
	for _, l := range layers {
		if l.narrowsOnly {
			for _, e := range slices.Concat(l.entries[keyPass], l.entries[keySet]) {
				l.ignore(e)
			}
			continue
		}
		for _, e := range l.entries[keyPass] {
			r.pass(env, e, true)
		}
		for _, e := range l.entries[keySet] {
			name, value, _ := strings.Cut(e.value, "=")
			env[name] = policy.Variable{Name: name, Value: value, Origin: e.origin}
		}
	}
	if r.agent != nil {
		env[InsideVariable] = policy.Variable{Name: InsideVariable, Value: r.agent.Name, Origin: policy.Origin{Kind: policy.FromBuiltinFile, Source: r.agent.data.source}}
	}
	r.spec.Dropped = make([]policy.Variable, 0, len(r.env))
	for name, value := range r.env {
		if kept, passed := env[name]; !passed || kept.Value != value {
			r.spec.Dropped = append(r.spec.Dropped, policy.Variable{Name: name, Value: value, Origin: policy.EverythingElse.Origin})
		}
	}
	r.spec.Env = slices.SortedFunc(maps.Values(env), func(a, b policy.Variable) int { return strings.Compare(a.Name, b.Name) })
}

// pass copies the variables that e names. Only an exact name that the user
// wrote passes a value that looks like a secret.
func (r *resolver) pass(env map[string]policy.Variable, e entry, byUser bool) {
	if !strings.Contains(e.value, "*") {
		if value, ok := r.env[e.value]; ok && (byUser || !secret.IsValue(value)) {
			env[e.value] = policy.Variable{Name: e.value, Value: value, Origin: e.origin}
		}
		return
	}
	for name, value := range r.env {
		if glob.Match(e.value, "*", name) && !secret.IsName(name) && !secret.IsValue(value) {
			env[name] = policy.Variable{Name: name, Value: value, Origin: e.origin}
		}
	}
}
