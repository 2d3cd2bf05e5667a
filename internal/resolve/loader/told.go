package loader

import (
	"cmp"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// tellTools applies the [told.PROGRAM] tables of the built-in files.
func (r *resolver) tellTools() {
	path, _ := r.spec.Getenv("PATH")
	for _, e := range r.builtin.ToolSettings {
		if slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return r.Lstat(hostfs.Join(dir, e.Name)).Err == nil }) {
			r.tell(e)
		}
	}
}

func (r *resolver) tell(tool policies.ToolSetting) {
	value, origin := r.firstBuiltin(tool.Values)
	name := tool.Variable.Value
	given, isGiven := r.spec.Getenv(name)
	if !isGiven {
		r.spec.SetVariable(policy.Variable{Name: name, Value: value, Origin: origin})
	}
	if file, origin := r.firstBuiltin(tool.Files); filepath.IsAbs(file) {
		at := r.Resolve(file)
		at.Node = hostfs.Node{Mode: unix.S_IFREG} // whatever the host has there
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: tool.Key.Value + cmp.Or(given, value) + "\n"}, effect: offers, optional: true}, origin)
	}
}
