package loader

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// InsideVariable names the agent in the environment of what is confined for it.
const InsideVariable = "CORDON_AGENT"

// The tables of rules in policies/agents.
const (
	tableAlways   = "always"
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

	data *document
	host *host
}

// ReadAgent reads an agent's file for a caller with this environment.
func ReadAgent(name string, environ []string) (*Agent, error) {
	a := &Agent{Name: name, data: newDocument("")}
	var err error
	if a.host, err = newHost("/", environ); err != nil {
		return nil, err
	}
	for _, file := range []string{"common", name} {
		if err := readBuiltin(a.data, "agents/"+file); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(a.host.env, func(name, _ string) bool { return strings.HasPrefix(name, agentPrefix) })
	for _, folder := range []string{"state", "config"} {
		if paths := a.Paths("agent." + folder); len(paths) > 0 {
			a.Set(strings.ToUpper(folder), paths[0])
		}
	}
	return a, nil
}

// Set gives $AGENT_name a value.
func (a *Agent) Set(name, value string) { a.host.env[agentPrefix+name] = value }

// Getenv returns a variable of the caller's, or one that [Agent.Set] has set.
func (a *Agent) Getenv(name string) string { return a.host.env[name] }

// Folders returns the home, and where cordon keeps its settings and its state.
func (a *Agent) Folders() (home, config, state string) {
	return a.host.home, a.host.configDir, a.host.Resolve(a.host.stateDir).Path
}

// List returns the values of a key.
func (a *Agent) List(key string) (values []string) {
	for _, e := range a.data.entries[key] {
		values = append(values, e.value)
	}
	return values
}

// Text returns a key's first value, or "".
func (a *Agent) Text(key string) string { return append(a.List(key), "")[0] }

// Lists reports whether word fits one of a key's patterns.
func (a *Agent) Lists(key, word string) bool {
	return slices.ContainsFunc(a.data.entries[key], func(e entry) bool { return glob.Match(e.value, "*", word) })
}

// Paths returns those of a key that have all their variables.
func (a *Agent) Paths(key string) (paths []string) {
	for _, e := range a.data.entries[key] {
		if path, err := a.host.expand(e.value, fileSyntax); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (a *Agent) entries(key string) []entry {
	entries := a.data.entries[tableAlways+"."+key]
	for _, table := range a.Tables {
		entries = slices.Concat(entries, a.data.entries[table+"."+key])
	}
	return entries
}

// agentLayer has what an agent adds but for files. It lies beneath the user's own policy.
func (r *resolver) agentLayer() (*layer, error) {
	a := r.agent
	doc, origin := newDocument(a.data.source), policy.Origin{Kind: policy.FromBuiltinFile, Source: a.data.source}
	doc.entries[keyPass] = a.entries("pass")
	if slices.Contains(a.Tables, TableWhole) {
		// It has the network, so it must not run what the project's other commands leave in their session.
		doc.entries[keySession] = []entry{{"agent-" + a.Name, origin}}
	}
	for _, api := range a.APIs {
		if err := api.addTo(doc, origin); err != nil {
			return nil, err
		}
	}
	return &layer{document: doc, rank: rankLayers, dir: r.base()}, nil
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
	each := func(key string, do func(at hostfs.Location, origin policy.Origin)) {
		for _, e := range a.entries(key) {
			if path, err := a.host.expand(e.value, fileSyntax); err == nil && filepath.IsAbs(path) {
				for _, at := range r.find(path) {
					do(at, e.origin)
				}
			}
		}
	}
	// Inside, the whole agent can put a symlink in the place of what is granted here.
	grant := func(key string, do func(at hostfs.Location, origin policy.Origin)) {
		each(key, func(at hostfs.Location, origin policy.Origin) {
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
	grant("read", r.offer)
	grant("write", func(at hostfs.Location, origin policy.Origin) {
		if r.grantable(at) || mayBeMissing && at.IsMissing() {
			at.Err = nil
			r.add(at, claim{Rule: policy.Rule{Access: policy.Writable}, effect: covers, optional: true}, origin)
		}
	})
	grant("cache", func(at hostfs.Location, origin policy.Origin) {
		protect(at, origin) // should it be no folder
		r.claimCache(at, covers, true, origin)
	})
	each("protect", protect)
	grant("shown", show)
	if a.Login {
		grant("login", show)
	} else {
		each("login", protect) // or a later conversation could be led to another's account
	}
	for _, path := range a.Protect {
		protect(r.Resolve(path), policy.Origin{Kind: policy.FromBuiltinFile, Source: a.data.source})
	}
	r.claimAgentsProjects()
	r.claimAgentsProgram()
	// Agents start login shells, whose PATH the system's profile resets and the user's no longer mends.
	each("profiles", func(at hostfs.Location, origin policy.Origin) {
		at.Node = hostfs.Node{Mode: unix.S_IFREG} // whatever the host has there
		r.add(at, claim{Rule: policy.Rule{Access: policy.Replaced, Content: "# Written by cordon.\nexport PATH=" + shell.Quote(r.env["PATH"]) + "\n"}, effect: offers, optional: true}, origin)
	})
	if hostfs.Within(a.Start, r.workspace) && a.Start != r.dir && !slices.Contains(r.projects, a.Start) && r.Resolve(a.Start).Is(unix.S_IFDIR) {
		return r.claimDotenv(a.Start)
	}
	return nil
}

// agentCanPlant reports whether a symlink lies where agent run lets the agent make one.
func (r *resolver) agentCanPlant(link hostfs.Link) bool {
	isIn := func(key string) bool {
		return slices.ContainsFunc(r.agent.Paths(TableWhole+"."+key), func(path string) bool {
			if key == "write" {
				return hostfs.Within(filepath.Dir(link.Path), r.Resolve(path).Path)
			}
			return hostfs.Within(link.Path, hostfs.Join(r.Resolve(filepath.Dir(path)).Path, filepath.Base(path)))
		})
	}
	return isIn("write") && !isIn("protect") && !isIn("cache")
}

// makeFolders makes those of a whole agent that it would otherwise make for itself, where no rule can reach them.
func (a *Agent) makeFolders() error {
	if !slices.Contains(a.Tables, TableWhole) {
		return nil
	}
	state := a.Getenv(agentPrefix + "STATE")
	for _, dir := range append(a.Paths(TableWhole+".cache"), state) {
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
		for _, e := range slices.Concat(r.builtin.entries[keyProtect], r.agent.entries("protect")) {
			if !strings.ContainsAny(e.value[:1], "$~") {
				r.narrow(r.Resolve(hostfs.Join(dir, e.value)), claim{effect: protects, binds: true}, e.origin)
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
