package policy

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// setEnvironment builds the command's environment from listed names only.
func (r *resolver) setEnvironment(layers []*layer) {
	env := map[string]Variable{}
	for _, e := range r.builtin.entries[keyPass] {
		r.pass(env, e, false)
	}
	// A granted socket is of no use without the variable that says where it is.
	for i := range r.claims {
		if c := &r.claims[i]; c.Access == Socket {
			for name, value := range r.env {
				if path := strings.TrimPrefix(value, "unix://"); filepath.IsAbs(path) && r.locate(path).path == c.Path {
					env[name] = Variable{name, value, c.Origin}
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
			env[name] = Variable{name, value, e.origin}
		}
	}
	if r.agent != nil {
		env[InsideVariable] = Variable{InsideVariable, r.agent.Name, Origin{Source: r.agent.data.source}}
	}
	r.spec.Dropped = make([]Variable, 0, len(r.env))
	for name, value := range r.env {
		if kept, passed := env[name]; !passed || kept.Value != value {
			r.spec.Dropped = append(r.spec.Dropped, Variable{name, value, everythingElse.Origin})
		}
	}
	r.spec.Env = slices.SortedFunc(maps.Values(env), func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
}

// pass copies the variables that e names. Only an exact name that the user
// wrote passes a value that looks like a secret.
func (r *resolver) pass(env map[string]Variable, e entry, byUser bool) {
	if !strings.Contains(e.value, "*") {
		if value, ok := r.env[e.value]; ok && (byUser || !secretValue(value)) {
			env[e.value] = Variable{e.value, value, e.origin}
		}
		return
	}
	for name, value := range r.env {
		if matches(e.value, "*", name) && !secretName(name) && !secretValue(value) {
			env[name] = Variable{name, value, e.origin}
		}
	}
}

// setVariable adds to the environment, or changes it, once that has been built.
func (s *Spec) setVariable(v Variable) {
	at, found := slices.BinarySearchFunc(s.Env, v.Name, func(v Variable, name string) int { return strings.Compare(v.Name, name) })
	if !found {
		s.Env = slices.Insert(s.Env, at, v)
		return
	}
	// The value that gives way may be a secret, which the log must still know to leave out.
	s.Dropped = append(s.Dropped, s.Env[at])
	s.Env[at] = v
}
