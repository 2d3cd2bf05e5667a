package policy

import (
	"cmp"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// tellTools applies the [told.PROGRAM] tables of the built-in files.
func (r *resolver) tellTools() {
	path, _ := r.spec.Getenv("PATH")
	for _, e := range r.builtin.entries[keyTold] {
		if slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return r.lstat(inside(dir, e.value)).err == nil }) {
			r.tell("told." + e.value)
		}
	}
}

func (r *resolver) tell(table string) {
	value, origin := r.firstBuiltin(table + ".value")
	name, _ := r.firstBuiltin(table + ".variable")
	given, isGiven := r.spec.Getenv(name)
	if !isGiven {
		r.spec.setVariable(Variable{name, value, origin})
	}
	if file, origin := r.firstBuiltin(table + ".file"); filepath.IsAbs(file) {
		key, _ := r.firstBuiltin(table + ".key")
		at := r.locate(file)
		at.node = node{mode: unix.S_IFREG} // whatever the host has there
		r.add(at, claim{Rule: Rule{Access: Replaced, Content: key + cmp.Or(given, value) + "\n"}, effect: offers, optional: true}, origin)
	}
}
