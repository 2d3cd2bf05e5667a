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
	for _, e := range policies.Base.ToolSettings {
		if slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return r.Lstat(hostfs.Join(dir, e.Name)).Err == nil }) {
			r.tell("told." + e.Name)
		}
	}
}

func (r *resolver) tell(table string) {
	value, origin := r.firstBuiltin(table + ".value")
	name, _ := r.firstBuiltin(table + ".variable")
	given, isGiven := r.spec.Getenv(name)
	if !isGiven {
		r.spec.SetVariable(policy.Variable{Name: name, Value: value, Origin: origin})
	}
	if file, origin := r.firstBuiltin(table + ".file"); filepath.IsAbs(file) {
		key, _ := r.firstBuiltin(table + ".key")
		at := r.Resolve(file)
		at.Node = hostfs.Node{Mode: unix.S_IFREG} // whatever the host has there
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: key + cmp.Or(given, value) + "\n"}, effect: offers, optional: true}, origin)
	}
}
