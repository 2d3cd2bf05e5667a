package relocate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// Environment points the view's variables and its working directory at the relocated directories, and lists in to
// what the mirror must hold for that. It comes first, while the view still has the rules of the Spec.
// extraOptions are the tier's own additions to the built-in options for tools.
func Environment(view *policy.View, to *policy.Relocation, tier policy.Tier, extraOptions policies.List) {
	m := &mirror{view: view, disk: hostfs.NewResolver(0), to: to, added: map[string]bool{}}
	set := func(name, value string, origin policy.Origin) {
		view.SetVariable(policy.Variable{Name: name, Value: value, Origin: origin})
	}
	for i := range view.Env {
		if v := &view.Env[i]; namesOnePath(*v) {
			v.Value = m.relocate(v.Value)
		}
	}

	origin := policy.TierOrigin(tier)
	set("HOME", m.relocate(view.Home), origin)
	temporary, _ := view.Getenv("TMPDIR")
	if view.Decide(m.realPath(hostfs.Absolute("/", temporary))).Access != policy.Writable {
		set("TMPDIR", to.TemporaryName, origin)
	}
	if view.Decide(view.Dir).Access == policy.Private {
		view.Dir = m.relocate(view.Dir)
		set("PWD", view.Dir, origin)
	}

	// Some programs do not go by $HOME, and need a variable of their own.
	for _, entry := range policies.Reduced.Relocated.Files {
		name, path, _ := strings.Cut(entry.Value, " ")
		if relocated := m.relocate(path); relocated != path {
			set(name, relocated, policy.BuiltinOrigin(entry))
		}
	}
	quotedValue := func(name string) string {
		value, _ := view.Getenv(name)
		return quoteOption(value)
	}
	// Each option goes in front of the variable's value, so that the user's own options come last and win.
	for _, entry := range slices.Backward(slices.Concat(policies.Reduced.Relocated.Options, extraOptions)) {
		name, option, _ := strings.Cut(entry.Value, " ")
		given, _ := view.Getenv(name)
		set(name, strings.TrimSpace(os.Expand(option, quotedValue)+" "+given), policy.BuiltinOrigin(entry))
	}
}

// namesOnePath reports whether a variable holds a single absolute path, other than the working directory.
func namesOnePath(v policy.Variable) bool {
	isList := strings.Contains(v.Value, ":") && (strings.HasSuffix(v.Name, "PATH") || strings.HasSuffix(v.Name, "DIRS"))
	return filepath.IsAbs(v.Value) && !isList && v.Name != "PWD"
}

// quoteOption quotes a value as Java does in JAVA_TOOL_OPTIONS, which knows no backslash.
func quoteOption(value string) string {
	if strings.ContainsAny(value, " \t\n'\"") {
		return `"` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
	}
	return value
}
