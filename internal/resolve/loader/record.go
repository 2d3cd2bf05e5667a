package loader

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// recordSetting returns the one spelling of a value of record.watch or record.log.
func recordSetting(key, text string, origin policy.Origin) (string, error) {
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case word == "false" || word == "off":
		return "off", nil
	case word == "true" || word == "on":
		return policy.WatchFull.String(), nil
	case key == keyLog:
		return "", policy.Mistake(origin, fmt.Sprintf("%q is neither true nor false", text), "write log = false")
	case slices.Contains(policy.WatchNames[:policy.WatchReads], word):
		return word, nil
	}
	return "", policy.Mistake(origin, fmt.Sprintf("%q is not a level of the watch", text), `write "full", "light" or "off"`)
}

// setRecord applies [record]. A file that only narrows has no say in it.
func (r *resolver) setRecord(layers []*layer) {
	levels := map[string]policy.Watch{keyWatch: policy.WatchFull, keyLog: policy.WatchFull}
	for _, l := range layers {
		for _, e := range slices.Concat(l.entries[keyWatch], l.entries[keyLog]) {
			if level := policy.Watch(slices.Index(policy.WatchNames, e.value)); !l.narrowsOnly {
				levels[e.origin.Key] = level
			} else if level != levels[e.origin.Key] {
				l.ignore(e)
			}
		}
	}
	r.spec.Watch, r.spec.Log = levels[keyWatch], levels[keyLog] != policy.WatchOff
}

// Sketch returns what can be known without a valid policy: the folders, the
// secrets, and whether to log. It has no rules, and confines nothing.
func Sketch(request Request) (*policy.Spec, error) {
	r, err := newResolver(request)
	if r == nil {
		return nil, err
	}
	layers, _ := r.readLayers(request) // those beneath a broken one still count
	r.setRecord(layers)
	r.setEnvironment(layers)
	for _, variable := range request.Env {
		name, value, _ := strings.Cut(variable, "=")
		r.spec.Dropped = append(r.spec.Dropped, policy.Variable{Name: name, Value: value})
	}
	r.spec.Workspace, r.spec.Session.Project = r.workspace, r.base()
	_ = r.setSession(layers) // a mistake there leaves it without a name
	return &r.spec, nil
}
