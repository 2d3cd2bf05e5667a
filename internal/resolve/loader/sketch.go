package loader

import (
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// Sketch returns what can be known without a valid policy: the directories, the repository, the session, whether to
// log, and the variables to redact from the log.
// The result has no rules, and must not be used to confine anything.
func Sketch(request Request) (*policy.Spec, error) {
	r, err := newResolver(request)
	if err != nil {
		return nil, err
	}
	_ = r.findWorkspace()       // After a mistake there is no workspace.
	layers, _ := r.readLayers() // The layers beneath a broken one still count.
	merged, err := config.Merge(new(policy.Spec), layers)
	if err != nil {
		return nil, err
	}

	spec := &r.Spec
	spec.Watch, spec.Log = merged.Watch, merged.Log
	if spec.Repository == "" {
		r.identify()
	}
	spec.TakesGrants = r.takesGrants(layers)
	r.setEnvironment(layers)
	// The flags' own layer may be missing, and a value of --env may still be a secret.
	for _, variable := range request.Env {
		name, value, _ := strings.Cut(variable, "=")
		spec.Dropped = append(spec.Dropped, policy.Variable{Name: name, Value: value})
	}
	spec.Workspace, spec.Session.Project = r.Workspace, r.Base()
	if config.CheckSession(layers) == nil { // After a mistake the session has no name.
		r.setSession(merged)
	}
	return spec, nil
}
