package loader

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// InsideVariable names the agent in the environment of what is confined for it.
const InsideVariable = "CORDON_AGENT"

// The tables of rules in policies/agents.
const (
	TableCommands = "commands"
	TableFiles    = "files"
	TableWhole    = "whole"
)

// agentPrefix starts the variables that cordon, and never the caller, sets for those files.
const agentPrefix = "AGENT_"

// An Agent is a coding agent's file in policies/agents, and what a run takes from it.
type Agent struct {
	Name string
	// Conversation is empty if it is not known.
	Conversation string
	// Start is the folder in which the agent was started.
	Start string
	// Tables are those whose rules apply.
	Tables []string
	// Protect adds real paths to them.
	Protect []string
	// Program is the agent's own, as it was found, if it is to run inside.
	Program string
	APIs    []API
	// Login is set if the agent is to read and renew the login that it has stored.
	Login bool

	// Data is the agent's file.
	Data *policies.Agent

	host *host
}

// ReadAgent reads an agent's file for a caller with this environment.
func ReadAgent(name string, environ []string) (*Agent, error) {
	data := policies.Agents.Named(name)
	if data == nil {
		return nil, fmt.Errorf("there is no agent %q", name)
	}
	h, err := config.NewHost("/", environ)
	if err != nil {
		return nil, err
	}
	a := &Agent{Name: name, Data: data, host: &host{h}}
	maps.DeleteFunc(a.host.Env, func(name, _ string) bool { return strings.HasPrefix(name, agentPrefix) })
	if paths := a.Expand(data.About.State); len(paths) > 0 {
		a.Set("STATE", paths[0])
	}
	if paths := a.Expand(data.About.Config); len(paths) > 0 {
		a.Set("CONFIG", paths[0])
	}
	return a, nil
}

// Set gives $AGENT_name a value.
func (a *Agent) Set(name, value string) { a.host.Env[agentPrefix+name] = value }

// Getenv returns a variable of the caller's, or one that [Agent.Set] has set.
func (a *Agent) Getenv(name string) string { return a.host.Env[name] }

// Folders returns the home, and where cordon keeps its settings and its state.
func (a *Agent) Folders() (home, configDir, stateDir string) {
	return a.host.Home, a.host.ConfigDir, a.host.Resolve(a.host.StateDir).Path
}

// Expand returns the paths of a list in the agent's file, leaving out those whose variables are not all set.
func (a *Agent) Expand(list policies.List) (paths []string) {
	for _, e := range list {
		if path, err := a.host.Expand(e.Value, config.FileSyntax); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (a *Agent) origin() policy.Origin { return policy.BuiltinFileOrigin("agents/" + a.Name + ".toml") }

// rules joins the table [always] and those in a.Tables.
func (a *Agent) rules() policies.AgentRules {
	all := a.Data.Always
	for _, table := range a.Tables {
		var more policies.AgentRules
		switch table {
		case TableCommands:
			more = a.Data.Commands
		case TableFiles:
			more = a.Data.Files
		case TableWhole:
			more = a.Data.Whole.AgentRules
		}
		all = policies.AgentRules{
			Read: slices.Concat(all.Read, more.Read), Write: slices.Concat(all.Write, more.Write),
			Cache: slices.Concat(all.Cache, more.Cache), Protect: slices.Concat(all.Protect, more.Protect),
			Pass: slices.Concat(all.Pass, more.Pass), Shown: slices.Concat(all.Shown, more.Shown),
			Login: slices.Concat(all.Login, more.Login), Profiles: slices.Concat(all.Profiles, more.Profiles),
		}
	}
	return all
}

// agentLayer has what an agent adds but for files. It lies beneath the user's own policy.
func (r *resolver) agentLayer() (*config.Layer, error) {
	a := r.agent
	origin := a.origin()
	doc := config.NewDocument(origin.Source)
	for _, e := range a.rules().Pass {
		if err := doc.Add(config.KeyPass, e.Value, policy.BuiltinOrigin(e)); err != nil {
			return nil, err
		}
	}
	if slices.Contains(a.Tables, TableWhole) {
		// It has the network, so it must not run what the project's other commands leave in their session.
		if err := doc.Add(config.KeySession, "agent-"+a.Name, origin); err != nil {
			return nil, err
		}
	}
	for _, api := range a.APIs {
		if err := api.addTo(doc, origin); err != nil {
			return nil, err
		}
	}
	return &config.Layer{Document: doc, Dir: r.base()}, nil
}

// claimAgent makes the claims of the agent's tables.
func (r *resolver) claimAgent() error {
	a := r.agent
	if a == nil {
		return nil
	}
	if err := a.makeFolders(); err != nil {
		return err
	}
	clear(r.Nodes)
	r.spec.IsWholeAgent = slices.Contains(a.Tables, TableWhole)
	rules := a.rules()
	each := func(paths policies.List, do func(at hostfs.Location, origin policy.Origin)) {
		for _, e := range paths {
			if path, err := a.host.Expand(e.Value, config.FileSyntax); err == nil && filepath.IsAbs(path) {
				for _, at := range r.find(path) {
					do(at, policy.BuiltinOrigin(e))
				}
			}
		}
	}
	// Inside, the whole agent can put a symlink in the place of what is granted here.
	grant := func(paths policies.List, do func(at hostfs.Location, origin policy.Origin)) {
		each(paths, func(at hostfs.Location, origin policy.Origin) {
			if !slices.ContainsFunc(at.Links, r.agentCanPlant) {
				do(at, origin)
			}
		})
	}
	show := func(at hostfs.Location, _ policy.Origin) {
		r.claims = slices.DeleteFunc(r.claims, func(c claim) bool { return c.Path == at.Path && c.Secret && c.rank == rankBuiltin })
	}
	protect := func(at hostfs.Location, origin policy.Origin) { r.narrow(at, claim{effect: protects}, origin) }
	// A file tool makes the folders that it writes to.
	mayBeMissing := slices.Contains(a.Tables, TableFiles)
	grant(rules.Read, r.offer)
	grant(rules.Write, func(at hostfs.Location, origin policy.Origin) {
		if r.grantable(at) || mayBeMissing && at.IsMissing() {
			at.Err = nil
			r.add(at, claim{Rule: policy.Rule{Access: policy.Writable}, effect: covers, optional: true}, origin)
		}
	})
	grant(rules.Cache, func(at hostfs.Location, origin policy.Origin) {
		protect(at, origin) // should it be no folder
		r.claimCache(at, covers, true, origin)
	})
	each(rules.Protect, protect)
	grant(rules.Shown, show)
	if a.Login {
		grant(rules.Login, show)
	} else {
		each(rules.Login, protect) // or a later conversation could be led to another's account
	}
	for _, path := range a.Protect {
		protect(r.Resolve(path), a.origin())
	}
	r.claimAgentsProjects()
	r.claimAgentsProgram()
	// Agents start login shells, whose PATH the system's profile resets and the user's no longer mends.
	each(rules.Profiles, func(at hostfs.Location, origin policy.Origin) {
		at.Node = hostfs.Node{Mode: unix.S_IFREG} // whatever the host has there
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: "# Written by cordon.\nexport PATH=" + shell.Quote(r.Env["PATH"]) + "\n"}, effect: offers, optional: true}, origin)
	})
	if hostfs.Within(a.Start, r.workspace) && a.Start != r.Dir && !slices.Contains(r.projects, a.Start) && r.Resolve(a.Start).Is(unix.S_IFDIR) {
		return r.claimDotenv(a.Start)
	}
	return nil
}

// agentCanPlant reports whether a symlink lies where agent run lets the agent make one.
func (r *resolver) agentCanPlant(link hostfs.Link) bool {
	whole := &r.agent.Data.Whole
	isWritten := slices.ContainsFunc(r.agent.Expand(whole.Write), func(path string) bool {
		return hostfs.Within(filepath.Dir(link.Path), r.Resolve(path).Path)
	})
	return isWritten && !slices.ContainsFunc(r.agent.Expand(slices.Concat(whole.Protect, whole.Cache)), func(path string) bool {
		return hostfs.Within(link.Path, hostfs.Join(r.Resolve(filepath.Dir(path)).Path, filepath.Base(path)))
	})
}

// makeFolders makes those of a whole agent that it would otherwise make for itself, where no rule can reach them.
func (a *Agent) makeFolders() error {
	if !slices.Contains(a.Tables, TableWhole) {
		return nil
	}
	state := a.Getenv(agentPrefix + "STATE")
	for _, dir := range append(a.Expand(a.Data.Whole.Cache), state) {
		if !hostfs.Within(dir, state) {
			continue
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("cannot make the state folder of %s: %w", a.Name, err)
		}
	}
	return nil
}

// claimAgentsProjects protects agents' settings in each folder that this one reads them from.
func (r *resolver) claimAgentsProjects() {
	between := slices.DeleteFunc(hostfs.Upward(r.agent.Start), func(dir string) bool { return !hostfs.Within(dir, r.workspace) || dir == r.workspace })
	for _, dir := range slices.Concat(r.projects, between) {
		for _, e := range slices.Concat(r.builtin.FS.Protect, r.agent.rules().Protect) {
			if !strings.ContainsAny(e.Value[:1], "$~") {
				r.narrow(r.Resolve(hostfs.Join(dir, e.Value)), claim{effect: protects, binds: true}, policy.BuiltinOrigin(e))
			}
		}
	}
}

// claimAgentsProgram offers it, and the packages that it was installed with.
func (r *resolver) claimAgentsProgram() {
	if r.agent.Program == "" {
		return
	}
	const packages = "/node_modules"
	at, origin := r.Resolve(r.agent.Program), policy.Origin{Source: "the agent's program"}
	r.offer(at, origin)
	if outer, _, found := strings.Cut(at.Path, packages+"/"); found {
		tree := r.Resolve(outer + packages)
		tree.Links = at.Links
		r.offer(tree, origin)
	}
}

// ConversationSession names the session that session.per_conversation gives a conversation.
func ConversationSession(agent, conversation string) string { return agent + ":" + conversation }
