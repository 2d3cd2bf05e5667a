package loader

import (
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
)

// identify says in the Spec whose stored grants apply. The workspace must have been looked for.
func (r *resolver) identify() {
	r.Spec.Repository = r.git.RepositoryID(r.Base())
	r.Checkout = config.Checkout{Dir: r.Base(), Repository: r.Spec.Repository}
	r.Spec.Conversation = r.request.Conversation
	if agent := r.request.Agent; r.Spec.Conversation == "" && agent != nil && agent.Conversation != "" {
		r.Spec.Conversation = ConversationSession(agent.Name, agent.Conversation)
	}
}

func (r *resolver) takesGrants(layers []*config.Layer) bool {
	return r.request.Approved == nil && !slices.ContainsFunc(layers, emptiesWorkspace)
}

// withGrants adds the layer of the stored grants, if there are any. It leaves out those that cannot apply.
func (r *resolver) withGrants(layers []*config.Layer) ([]*config.Layer, error) {
	r.Spec.TakesGrants = r.takesGrants(layers)
	var stored []grants.Stored
	if r.Spec.TakesGrants {
		listing := grants.Of(&r.Spec).Read()
		stored = listing.Grants
		for _, g := range r.request.Once {
			stored = append(stored, grants.Stored{Grant: g, Scope: grants.ForRun, IsProject: g.Key.TakesPath()})
		}
		r.Spec.Notes = append(r.Spec.Notes, listing.Notes(r.Home)...)
	}
	trying := r.request.Trying
	if len(stored) == 0 && trying == nil {
		return layers, nil
	}

	layer := config.NewGrantLayer()
	for _, g := range stored {
		if slices.ContainsFunc(r.leftOut, g.Is) || !r.isStillThere(g) {
			continue
		}
		r.applied = append(r.applied, g)
		if err := r.addStored(layer, g); err != nil {
			return nil, err
		}
	}
	if trying != nil {
		if err := r.addStored(layer, *trying); err != nil {
			return nil, err
		}
	}
	return config.WithGrants(layers, layer), nil
}

// isStillThere reports false for a path that has gone, or that a symlink would lead elsewhere than the user meant.
func (r *resolver) isStillThere(g grants.Stored) bool {
	if !g.Key.TakesPath() {
		return true
	}
	at := r.Resolve(g.Value)
	if len(at.Links) > 0 {
		r.Note("the grant of %s is not applied, because %s has become a symlink; see: cordon allow --list",
			r.Short(g.Value), r.Short(at.Links[0].Path))
		return false
	}
	return !at.IsMissing()
}

// addStored checks a grant, and adds it to the layer and to the Spec's list.
func (r *resolver) addStored(layer *config.Layer, g grants.Stored) error {
	origin := g.Origin()
	if err := layer.AddGrant(g.Grant, origin); err != nil {
		return err
	}
	for _, key := range grantingKeys {
		if key.name != string(g.Key) {
			continue
		}
		at := r.Resolve(g.Value)
		if !filepath.IsAbs(g.Value) || len(at.Links) > 0 {
			return policy.Mistake(origin, fmt.Sprintf("%q is not a real path", g.Value), "name what it leads to")
		}
		if cause, advice := r.whyNotGrantable(at, key.access, ""); cause != "" {
			return policy.Mistake(origin, r.Short(at.Path)+" "+cause, advice)
		}
	}
	if g.IsProject && r.Resolve(g.Value).Is(unix.S_IFDIR) && !slices.Contains(r.Projects, g.Value) {
		r.Projects = append(r.Projects, g.Value)
	}
	applied := policy.AppliedGrant{Grant: g.Grant, Origin: origin, Expires: g.Expires, IsOnce: g.Scope == grants.ForRun}
	r.Spec.Grants = append(r.Spec.Grants, applied)
	return nil
}

// addGrantedPaths adds the candidates of the stored grants. Unlike --read, a grant to read never takes away the right
// to write: it may have been stored for all projects, or before the path was made writable.
func (r *resolver) addGrantedPaths(l *config.Layer, rank candidate.Rank) {
	for _, key := range grantingKeys {
		for _, e := range l.Entries(key.name) {
			c := candidate.Candidate{Rule: policy.Rule{Access: key.access, Origin: e.Origin}, Rank: rank}
			if key.access == policy.ReadOnly {
				c.Applies = candidate.UnlessWritable
			}
			r.Candidates.Add(r.Resolve(e.Value), c)
			r.addWaysTo(e.Value, c)
		}
	}
}

// addWaysTo lets the command reach a granted path through the symlinks by which the user has named it.
func (r *resolver) addWaysTo(path string, c candidate.Candidate) {
	c.Applies, c.Optional = candidate.IfUnspecified, true
	for _, g := range r.applied {
		if g.Value != path || !filepath.IsAbs(g.Via) {
			continue
		}
		if at := r.Resolve(g.Via); at.Path == path {
			r.Candidates.Add(at, c)
		}
	}
}

// checkTier fails if a stored grant to write gives a policy that this machine's tier cannot enforce. It also looks
// while such a grant is left out, so that the grant is not blamed for a policy that would fail without it.
func (r *resolver) checkTier() error {
	writes := func(g grants.Stored) bool { return g.Key == policy.GrantWrite }
	if r.request.CheckTier == nil || !slices.ContainsFunc(slices.Concat(r.applied, r.leftOut), writes) {
		return nil
	}
	return r.request.CheckTier(&r.Spec)
}

// resolveWithFewer is for a load that has failed with stored grants. A grant must not stop every command, so this
// finds out which of them are to blame, and leaves those out with a note.
func resolveWithFewer(stored []grants.Stored, request Request, mode dirMode) (*resolver, error) {
	bare := request
	bare.Trying = nil
	r, err := resolveWithout(stored, bare, mode)
	if err != nil {
		return nil, err
	}
	var failing []grants.Stored
	var notes []string
	for i, g := range stored {
		with, err := resolveWithout(slices.Concat(failing, stored[i+1:]), bare, mode)
		if err == nil {
			r = with
			continue
		}
		failing = append(failing, g)
		notes = append(notes, fmt.Sprintf("a stored grant is not applied (%v); see: cordon allow --list", err))
	}
	if request.Trying != nil {
		return resolveWithout(failing, request, mode)
	}
	r.Spec.Notes = append(r.Spec.Notes, notes...)
	return r, nil
}
