package loader

import (
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// Sketch returns what can be known without a valid policy: the folders, the
// secrets, and whether to log. It has no rules, and confines nothing.
func Sketch(request Request) (*policy.Spec, error) {
	r, err := newResolver(request)
	if r == nil {
		return nil, err
	}
	read, _ := r.readLayers(request) // those beneath a broken one still count
	merged, err := config.Merge(new(policy.Spec), read)
	if err != nil {
		return nil, err
	}
	r.spec.Watch, r.spec.Log = merged.Watch, merged.Log
	r.setEnvironment(ranked(read))
	for _, variable := range request.Env {
		name, value, _ := strings.Cut(variable, "=")
		r.spec.Dropped = append(r.spec.Dropped, policy.Variable{Name: name, Value: value})
	}
	r.spec.Workspace, r.spec.Session.Project = r.workspace, r.base()
	if config.CheckSession(read) == nil { // a mistake there leaves it without a name
		r.setSession(merged)
	}
	return &r.spec, nil
}
