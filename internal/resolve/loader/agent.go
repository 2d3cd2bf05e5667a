package loader

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// InsideVariable names the agent in the environment of what is confined for it.
const InsideVariable = "CORDON_AGENT"

// The tables of rules in the files of policies/agents. See [policies.Agent].
const (
	TableCommands = "commands"
	TableFiles    = "files"
	TableWhole    = "whole"
)

// agentPrefix starts the names of the variables that cordon, and never the caller, sets for those files.
const agentPrefix = "AGENT_"

// An Agent is a coding agent's file in policies/agents, and what a run takes from it.
type Agent struct {
	Name string
	// Conversation is the ID of the agent's conversation, or empty if that is not known.
	Conversation string
	// Start is the directory in which the agent was started.
	Start string
	// Tables names the tables whose rules apply, beside [always].
	Tables []string
	// Protect holds further absolute paths to protect.
	Protect []string
	// Program is the path of the agent's own program. It is set if the agent itself is to run in the sandbox.
	Program string
	APIs    []API
	// Login is set if the agent is to read and renew the login that it has stored.
	Login bool

	// Data is the agent's file.
	Data *policies.Agent

	// host has the caller's variables, and those of [Agent.Set].
	host *config.Host
}

// ReadAgent returns the agent of this name, for a caller with this environment.
func ReadAgent(name string, environ []string) (*Agent, error) {
	data := policies.Agents.Named(name)
	if data == nil {
		return nil, fmt.Errorf("there is no agent %q", name)
	}
	host, err := config.NewHost("/", environ)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(host.Env, func(name, _ string) bool { return strings.HasPrefix(name, agentPrefix) })
	a := &Agent{Name: name, Data: data, host: host}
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

// Folders returns the home directory, and the directories in which cordon keeps its settings and its state.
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

func (a *Agent) uses(table string) bool { return slices.Contains(a.Tables, table) }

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
			Read:     slices.Concat(all.Read, more.Read),
			Write:    slices.Concat(all.Write, more.Write),
			Cache:    slices.Concat(all.Cache, more.Cache),
			Protect:  slices.Concat(all.Protect, more.Protect),
			Pass:     slices.Concat(all.Pass, more.Pass),
			Shown:    slices.Concat(all.Shown, more.Shown),
			Login:    slices.Concat(all.Login, more.Login),
			Profiles: slices.Concat(all.Profiles, more.Profiles),
		}
	}
	return all
}

// document returns what the agent adds to the policy, other than rules for files. It is the lowest layer.
func (a *Agent) document() (*config.Document, error) {
	origin := a.origin()
	doc := config.NewDocument(origin.Source)
	for _, e := range a.rules().Pass {
		if err := doc.Add(config.KeyPass, e.Value, policy.BuiltinOrigin(e)); err != nil {
			return nil, err
		}
	}
	if a.uses(TableWhole) {
		// The agent has the network, so it must not run what the project's other commands leave in their session.
		if err := doc.Add(config.KeySession, "agent-"+a.Name, origin); err != nil {
			return nil, err
		}
	}
	for _, api := range a.APIs {
		if err := api.addTo(doc, origin); err != nil {
			return nil, err
		}
	}
	return doc, nil
}
