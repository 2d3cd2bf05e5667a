package loader

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// addAgent adds the rules for files that the agent's tables have, if there is an agent.
func (r *resolver) addAgent() error {
	agent := r.request.Agent
	if agent == nil {
		return nil
	}
	r.Spec.IsWholeAgent = agent.uses(TableWhole)
	if r.Spec.IsWholeAgent {
		r.needAgentsDirs()
	}

	rules := agent.rules()
	r.addAgentsGrants(rules)
	r.protectAgentsPaths(rules.Protect)
	r.unhideAgentsSecrets(rules.Shown)
	if agent.Login {
		r.unhideAgentsSecrets(rules.Login)
	} else {
		r.protectAgentsPaths(rules.Login) // Otherwise a later conversation could be led to somebody else's account.
	}
	for _, path := range agent.Protect {
		r.Protect(r.Resolve(path), candidate.RankBuiltin, agent.origin())
	}
	r.protectAgentsProjectSettings(rules)
	r.offerAgentsProgram()

	// Agents start login shells. The system's profile resets their PATH. The user's own profile would set it again,
	// but it is hidden, so this one takes its place.
	profile := "# Written by cordon.\nexport PATH=" + shell.Quote(r.Env["PATH"]) + "\n"
	for _, found := range r.findAgentsPaths(rules.Profiles) {
		r.OfferText(found.Location, profile, found.origin)
	}
	return nil
}

// needAgentsDirs has a confined agent's state directory created, with the caches in it. If the agent created them for
// itself, no rule would cover them.
func (r *resolver) needAgentsDirs() {
	agent := r.request.Agent
	state := agent.Getenv(agentPrefix + "STATE")
	for _, dir := range append(agent.Expand(agent.Data.Whole.Cache), state) {
		if hostfs.Within(dir, state) && !r.Resolve(dir).Is(unix.S_IFDIR) {
			r.needDir(neededDir{path: dir, failure: "cannot make the state folder of " + agent.Name})
		}
	}
}

// An agentPath is what an entry in the agent's file leads to.
type agentPath struct {
	hostfs.Location
	origin policy.Origin
}

// findAgentsPaths resolves the absolute paths in a list of the agent's file.
func (r *resolver) findAgentsPaths(paths policies.List) []agentPath {
	var found []agentPath
	for _, e := range paths {
		path, err := r.request.Agent.host.Expand(e.Value, config.FileSyntax)
		if err != nil || !filepath.IsAbs(path) {
			continue
		}
		for _, at := range r.Find(path) {
			found = append(found, agentPath{at, policy.BuiltinOrigin(e)})
		}
	}
	return found
}

// findAgentsGrants is like findAgentsPaths, but leaves out a path that the agent may have replaced by a symlink.
func (r *resolver) findAgentsGrants(paths policies.List) []agentPath {
	return slices.DeleteFunc(r.findAgentsPaths(paths), func(found agentPath) bool {
		return slices.ContainsFunc(found.Links, r.agentCanPlant)
	})
}

// agentCanPlant reports whether a symlink lies where "cordon agent run" lets the agent create one.
func (r *resolver) agentCanPlant(link hostfs.Link) bool {
	agent := r.request.Agent
	whole := &agent.Data.Whole
	holdsLink := func(dir string) bool { return hostfs.Within(filepath.Dir(link.Path), r.Resolve(dir).Path) }
	if !slices.ContainsFunc(agent.Expand(whole.Write), holdsLink) {
		return false
	}
	// The protected path may be the symlink itself, so its last name is not resolved.
	coversLink := func(path string) bool {
		return hostfs.Within(link.Path, hostfs.Join(r.Resolve(filepath.Dir(path)).Path, filepath.Base(path)))
	}
	return !slices.ContainsFunc(agent.Expand(slices.Concat(whole.Protect, whole.Cache)), coversLink)
}

func (r *resolver) addAgentsGrants(rules policies.AgentRules) {
	for _, found := range r.findAgentsGrants(rules.Read) {
		r.Offer(found.Location, found.origin)
	}
	mayBeMissing := r.request.Agent.uses(TableFiles) // A file tool creates the directories that it writes to.
	for _, found := range r.findAgentsGrants(rules.Write) {
		if r.IsGrantable(found.Location) || (mayBeMissing && found.IsMissing()) {
			found.Err = nil // The rule is to hold as if the path existed.
			rule := policy.Rule{Access: policy.Writable, Origin: found.origin}
			r.AddOptional(found.Location, rule, candidate.UnlessHidden)
		}
	}
	for _, found := range r.findAgentsGrants(rules.Cache) {
		r.Protect(found.Location, candidate.RankBuiltin, found.origin) // This holds if the path cannot be a cache.
		r.addCache(found.Location, policy.Rule{Downloads: true, Origin: found.origin}, candidate.UnlessHidden)
	}
}

func (r *resolver) protectAgentsPaths(paths policies.List) {
	for _, found := range r.findAgentsPaths(paths) {
		r.Protect(found.Location, candidate.RankBuiltin, found.origin)
	}
}

// unhideAgentsSecrets removes the built-in rules that hide these paths. A rule of the user's stays.
func (r *resolver) unhideAgentsSecrets(paths policies.List) {
	for _, found := range r.findAgentsGrants(paths) {
		r.Candidates.Remove(func(c candidate.Candidate) bool {
			return c.Path == found.Path && c.Secret && c.Rank == candidate.RankBuiltin
		})
	}
}

// protectAgentsProjectSettings protects the settings in each directory from which the agent reads them: the projects,
// and those between the workspace and the directory in which it was started.
func (r *resolver) protectAgentsProjectSettings(rules policies.AgentRules) {
	dirs := slices.Clone(r.Projects)
	for _, dir := range hostfs.Upward(r.request.Agent.Start) {
		if hostfs.Within(dir, r.Workspace) && dir != r.Workspace {
			dirs = append(dirs, dir)
		}
	}
	entries := slices.Concat(r.Builtin.FS.Protect, rules.Protect)
	for _, dir := range dirs {
		for _, e := range entries {
			if !startsWithVariable(e) && !strings.HasPrefix(e.Value, "~") {
				r.ProtectBuiltin(r.Resolve(hostfs.Join(dir, e.Value)), "", e)
			}
		}
	}
}

// offerAgentsProgram shows the agent's program, and the npm packages that it was installed with.
func (r *resolver) offerAgentsProgram() {
	program := r.request.Agent.Program
	if program == "" {
		return
	}
	at, origin := r.Resolve(program), policy.Origin{Source: "the agent's program"}
	r.Offer(at, origin)
	if prefix, _, isPackage := strings.Cut(at.Path, "/node_modules/"); isPackage {
		packages := r.Resolve(prefix + "/node_modules")
		packages.Links = at.Links // If one of those was planted, this grant has to be dropped too.
		r.Offer(packages, origin)
	}
}
