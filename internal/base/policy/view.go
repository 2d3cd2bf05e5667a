package policy

import (
	"maps"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
)

// A View is what a command really gets: a tier's own copy of the Spec, with the rules, the environment and the
// working directory adapted to what that tier can do. The Spec that it was made from does not change.
type View struct {
	Spec
	// HasMounts is set if the command has a mount namespace of its own. Hidden files are then absent or masked, and
	// private directories are at their usual paths. Otherwise the command uses the host's paths: a hidden file
	// exists but cannot be opened, and the private directories are where Relocation says.
	HasMounts bool
	// Relocation is the zero value if there are mounts.
	Relocation Relocation
}

// NewView returns the view that a tier with mounts gives. It shares nothing that a tier may change with spec.
func NewView(spec *Spec) *View {
	view := &View{Spec: *spec, HasMounts: true}
	view.Rules = slices.Clone(spec.Rules)
	view.Env = slices.Clone(spec.Env)
	view.Dropped = slices.Clone(spec.Dropped)
	view.Limits = maps.Clone(spec.Limits)
	return view
}

// RelocatedPath returns the path under which the command finds a private directory that lasts with the session.
func (v *View) RelocatedPath(usual string) string { return v.Relocation.Mirror + usual }

// UsualPath is the inverse of [View.RelocatedPath]. It returns any other path unchanged.
func (v *View) UsualPath(path string) string {
	if !hostfs.Within(filepath.Dir(path), v.Relocation.Mirror) {
		return path
	}
	return path[len(v.Relocation.Mirror):]
}
