// Package draft holds a Spec while the loader works on it, and answers the questions that all of its parts share: where
// a pattern leads, whether a directory may be a workspace, and whether a confined command may have written a file.
//
// The parts themselves are in the packages loader, gitrules, netrules and secretrules.
// Only [RememberWorkspace] and [Draft.SaveSurveys] write to the disk.
package draft

import (
	"cmp"
	"fmt"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/listing"
	"cordon/internal/resolve/survey"
	"cordon/policies"
)

// A Draft is the work in progress on one Spec.
type Draft struct {
	*config.Host
	// Spec has no rules until the candidates have been merged into it.
	Spec       policy.Spec
	Candidates *candidate.Set
	Listings   *listing.Lister

	// System is the one whose built-in rules apply. It is macOS also when Linux explains the seatbelt tier.
	System  policy.System
	Builtin *policies.Rules

	// SearchStart is the directory from which the workspace was looked for.
	SearchStart string
	// Workspace is the directory that was found, or "". Spec.Workspace stays empty if a rule hides that directory.
	Workspace string
	// Projects are the workspace and the project roots above it or above the working directory, the outermost first.
	// The directories that the user has added to an agent follow.
	// What is hidden or protected in any of them applies.
	Projects []string
	// SystemDirs are the directories that can never be a workspace.
	SystemDirs []string
	// ToolPaths are the fixed paths that the built-in files grant or hide.
	ToolPaths []string
	// Pruned holds the expanded, absolute paths of fs.prune, which no survey enters.
	Pruned []string

	surveys []*survey.Result
}

// New returns a Draft without any candidates.
func New(host *config.Host, system policy.System) *Draft {
	d := &Draft{
		Host:       host,
		Candidates: candidate.NewSet(host.Resolver),
		Listings:   listing.New(host.CacheDir),
		System:     system,
		Builtin:    &policies.Base,
	}
	if system == policy.MacOS {
		d.Builtin = &policies.MacOSBase
	}
	d.Spec = policy.Spec{
		Dir:       host.Dir,
		Home:      host.Home,
		StateDir:  host.Resolve(host.StateDir).Path,
		ConfigDir: host.ConfigDir,
		Sources:   []policy.Source{{Name: policy.BuiltinFileOrigin(policy.DefaultPolicyFile).Source}},
	}
	return d
}

// Base returns the directory at which relative paths start.
func (d *Draft) Base() string { return cmp.Or(d.Workspace, d.SearchStart, d.Dir) }

// Note adds a message for the user.
func (d *Draft) Note(format string, args ...any) {
	d.Spec.Notes = append(d.Spec.Notes, fmt.Sprintf(format, args...))
}

// SetDefaultVariable sets a variable of the command's, unless it is set already.
func (d *Draft) SetDefaultVariable(v policy.Variable) {
	if _, isSet := d.Spec.Getenv(v.Name); !isSet {
		d.Spec.SetVariable(v)
	}
}
