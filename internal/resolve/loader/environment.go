package loader

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/config"
)

// An environment holds the command's variables by name, while they are being chosen.
type environment map[string]policy.Variable

func (env environment) set(name, value string, origin policy.Origin) {
	env[name] = policy.Variable{Name: name, Value: value, Origin: origin}
}

// setEnvironment builds the command's environment. A variable of the caller's is passed only if something names it,
// or if its value is plainly harmless.
func (r *resolver) setEnvironment(layers []*config.Layer) {
	env := environment{}
	for _, e := range r.Builtin.Env.Pass {
		r.passUnlessSecret(env, e.Value, policy.BuiltinOrigin(e))
	}
	r.passHarmless(env, layers)
	r.passSocketVariables(env)
	for _, l := range layers {
		for _, e := range l.Entries(config.KeyPass) {
			// Only an exact name that a policy gives passes a value that looks like a secret.
			if strings.Contains(e.Value, "*") {
				r.passUnlessSecret(env, e.Value, e.Origin)
			} else if value, isSet := r.Env[e.Value]; isSet {
				env.set(e.Value, value, e.Origin)
			}
		}
		for _, e := range l.Entries(config.KeySet) {
			name, value, _ := strings.Cut(e.Value, "=")
			env.set(name, value, e.Origin)
		}
	}
	if agent := r.request.Agent; agent != nil {
		env.set(InsideVariable, agent.Name, agent.origin())
	}

	byName := func(a, b policy.Variable) int { return cmp.Compare(a.Name, b.Name) }
	r.Spec.Env = slices.SortedFunc(maps.Values(env), byName)
	r.Spec.Dropped = make([]policy.Variable, 0, len(r.Env))
	for name, value := range r.Env {
		if kept, isPassed := env[name]; !isPassed || kept.Value != value {
			dropped := policy.Variable{Name: name, Value: value, Origin: policy.DefaultRule.Origin}
			r.Spec.Dropped = append(r.Spec.Dropped, dropped)
		}
	}
}

// passHarmless passes the variables whose values are plainly no secret, such as PORT=3000. It leaves out a stranger's
// script, which is to learn nothing, and an approved command, whose approver has not seen the caller's variables.
func (r *resolver) passHarmless(env environment, layers []*config.Layer) {
	if r.request.Approved != nil || slices.ContainsFunc(layers, emptiesWorkspace) {
		return
	}
	for name, value := range r.Env {
		if _, isPassed := env[name]; isPassed || !shell.IsVariableName(name) {
			continue
		}
		if secret.IsHarmless(name, value) && !r.Builtin.Env.NotByValue.Matches(name) {
			env.set(name, value, policy.Origin{Source: "a harmless value"})
		}
	}
}

// passUnlessSecret passes the caller's variables that match a pattern, unless their value looks like a secret.
// If the pattern has a wildcard, their name must not suggest one either.
func (r *resolver) passUnlessSecret(env environment, pattern string, origin policy.Origin) {
	if !strings.Contains(pattern, "*") {
		if value, isSet := r.Env[pattern]; isSet && !secret.IsValue(value) {
			env.set(pattern, value, origin)
		}
		return
	}
	for name, value := range r.Env {
		if glob.Match(pattern, "*", name) && !secret.IsName(name) && !secret.IsValue(value) {
			env.set(name, value, origin)
		}
	}
}

// passSocketVariables passes each variable that names a granted socket, such as SSH_AUTH_SOCK. Without it, programs
// would not find the socket.
func (r *resolver) passSocketVariables(env environment) {
	for i := range r.Candidates.All {
		socket := &r.Candidates.All[i]
		if socket.Access != policy.Socket {
			continue
		}
		for name, value := range r.Env {
			path := strings.TrimPrefix(value, "unix://")
			if filepath.IsAbs(path) && r.Resolve(path).Path == socket.Path {
				env.set(name, value, socket.Origin)
			}
		}
	}
}
