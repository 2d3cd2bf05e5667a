package loader

import (
	"fmt"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/survey"
	"cordon/policies"
)

// A Project is a workspace that has been found, but whose policy has not been read.
// It is for the subcommands that write or accept that policy.
type Project struct {
	*config.Host
	// Workspace is empty if there is none. Objection then says why.
	Workspace, Objection string
	// Base is the workspace, or else the directory from which it was looked for.
	Base string

	r *resolver
}

// FindProject looks for the workspace as [Load] does. Of the request it uses only the directories and the environment.
func FindProject(request Request) (*Project, error) {
	r, err := newResolver(request)
	if err != nil {
		return nil, err
	}
	if err := r.findWorkspace(); err != nil {
		return nil, err
	}
	p := &Project{Host: r.Host, Workspace: r.Workspace, Base: r.Base(), r: r}
	if r.Workspace == "" {
		p.Objection = r.Spec.Notes[0]
	}
	return p, nil
}

// Survey finds the entries of the workspace that have these names, as a run's survey would.
func (p *Project) Survey(names []string) (*survey.Result, error) {
	return p.r.Survey(p.Workspace, names)
}

// IsInIndex reports whether git's index holds a file of the workspace with exactly its present content.
func (p *Project) IsInIndex(path string) bool { return p.r.secrets.IsInIndex(path) }

// CouldBeWorkspace reports whether dir is neither the home, nor a directory of the system, of a tool or of cordon.
func (p *Project) CouldBeWorkspace(dir string) bool { return p.r.CouldBeWorkspace(dir) }

// CommandsCanChange reports whether a confined command may have written the file at path, or a symlink on the way.
func (p *Project) CommandsCanChange(path string) bool { return p.r.CommandsCanChange(path) }

// Unconfined finds a program that cordon may run unconfined, because no confined command can have changed it.
func (p *Project) Unconfined(argv []string) (policy.UnconfinedCommand, error) {
	return p.r.Unconfined(argv)
}

// FindFlagPaths returns what the value of a flag such as --read names. via is the absolute path as it is written, or
// "" if that is a pattern.
func (p *Project) FindFlagPaths(value string) (found []hostfs.Location, via string, err error) {
	path, err := p.Expand(value, config.FlagSyntax)
	if err != nil {
		return nil, "", policy.Mistake(policy.Origin{}, fmt.Sprintf("%q: %v", value, err), "write the path out")
	}
	path = hostfs.Absolute(p.Dir, path)
	if !strings.Contains(path, config.Wildcard) {
		via = path
	}
	return p.r.Find(path), via, nil
}

// RepositoryID returns what [policy.Spec.Repository] would be for a project in dir.
func (p *Project) RepositoryID(dir string) string { return p.r.git.RepositoryID(dir) }

// FindBuiltin resolves the paths of a built-in list. It leaves out those whose variable is not set.
func (p *Project) FindBuiltin(paths policies.List) []hostfs.Location {
	var found []hostfs.Location
	for at := range p.r.FindBuiltin(paths) {
		found = append(found, at)
	}
	return found
}
