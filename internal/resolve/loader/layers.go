package loader

import (
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A layer is a [config.Layer] with the rank of its claims.
type layer struct {
	*config.Layer
	rank int
}

// ranked gives each layer a higher rank than the one before.
func ranked(read []*config.Layer) []*layer {
	layers := make([]*layer, len(read))
	for i, l := range read {
		layers[i] = &layer{l, rankLayers + i}
	}
	return layers
}

// readLayers returns the agent's layer, if there is an agent, and then those of [config.Host.ReadLayers].
// It lists their sources in the Spec, and protects their files. With an error it returns the layers beneath it.
func (r *resolver) readLayers(request Request) ([]*config.Layer, error) {
	var layers []*config.Layer
	if r.agent != nil {
		own, err := r.agentLayer()
		if err != nil {
			return nil, err
		}
		layers = append(layers, own)
		r.spec.Agent = r.agent.Name
	}
	read, err := r.ReadLayers(config.Sources{
		Workspace: r.workspace, Base: r.base(), Enclosing: r.enclosing(), Policy: request.Policy, Flags: request.Flags,
	})
	layers = append(layers, read...)
	for _, l := range layers {
		if l.Syntax != config.FlagSyntax {
			r.spec.Sources = append(r.spec.Sources, policy.Source{Name: l.Source, NarrowsOnly: l.NarrowsOnly})
		}
		if l.File == nil {
			continue
		}
		r.narrow(*l.File, claim{effect: protects, rank: rankOwn}, policy.Origin{Source: "a policy file in use"})
		if l.Project == "" && !r.isOwn(l.File.Path) {
			r.named = append(r.named, *l.File)
		}
	}
	return layers, err
}

// enclosing lists the working directory, the workspace and the folders above
// them, outermost first.
func (r *resolver) enclosing() []string {
	dirs := slices.Concat(hostfs.Upward(r.Dir), hostfs.Upward(r.base()))
	slices.SortFunc(dirs, hostfs.ComparePaths)
	return slices.Compact(dirs)
}
