package loader

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// layerRank returns the rank of the candidates of the layer with this index.
func layerRank(index int) candidate.Rank { return candidate.RankFirstLayer + candidate.Rank(index) }

// readLayers returns the agent's layer, if there is an agent, and then those of [config.Host.ReadLayers].
// It lists their sources in the Spec, and protects their files. With an error it returns the layers beneath it.
func (r *resolver) readLayers() ([]*config.Layer, error) {
	var layers []*config.Layer
	if agent := r.request.Agent; agent != nil {
		doc, err := agent.document()
		if err != nil {
			return nil, err
		}
		layers = append(layers, &config.Layer{Document: doc, Dir: r.Base()})
		r.Spec.Agent = agent.Name
	}
	read, err := r.ReadLayers(config.Sources{
		Workspace: r.Workspace,
		Base:      r.Base(),
		Enclosing: r.enclosingDirs(),
		Policy:    r.request.Policy,
		Flags:     r.request.Flags,
	})
	layers = append(layers, read...)

	for _, l := range layers {
		if l.Syntax != config.FlagSyntax {
			source := policy.Source{Name: l.Source, NarrowsOnly: l.NarrowsOnly, IsAboveGrants: l.IsAboveGrants()}
			r.Spec.Sources = append(r.Spec.Sources, source)
		}
		if l.File == nil {
			continue
		}
		// A project's own file is tracked like any other, and a change to it applies only once the user allows it.
		isProjects := l.Project != "" && l.File.Path == hostfs.Join(l.Project, config.ProjectFile)
		inUse := policy.Rule{Holds: isProjects, Origin: policy.Origin{Source: "a policy file in use"}}
		r.Candidates.Protect(*l.File, candidate.Candidate{Rule: inUse, Rank: candidate.RankReserved})
		if l.Project == "" && !r.IsCordons(l.File.Path) {
			r.namedPolicies = append(r.namedPolicies, *l.File)
		}
	}
	return layers, err
}

// setCommands applies commands.allow and [[approval]]. Both only restrict, so they count in every layer.
func (r *resolver) setCommands(layers []*config.Layer) {
	commands, approved := &r.Spec.Commands, r.request.Approved
	for _, l := range layers {
		if l.AllowsCommands != nil {
			list := policy.CommandList{Origin: *l.AllowsCommands}
			for _, e := range l.Entries(config.KeyAllowCommands) {
				list.Patterns = append(list.Patterns, e.Value)
			}
			commands.Allow = append(commands.Allow, list)
		}
		for _, approval := range l.Approvals {
			isGiven := approved != nil && policy.MatchesCommand(approval.Pattern, approved)
			if !isGiven {
				commands.Approvals = append(commands.Approvals, approval.CommandRule)
			}
		}
	}
}
