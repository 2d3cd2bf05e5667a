// Package agent puts coding agents behind cordon, in one of two ways.
//
// "cordon agent add" has each of an agent's commands confined in a run of its own. Package setup edits and checks the
// agent's settings, so that the agent calls cordon's hook before each tool (hook.go), and starts its commands through
// cordon (command.go).
//
// "cordon agent run" confines the whole agent instead (whole.go).
//
// What cordon knows about each agent is data in policies/agents, and one [adapter] in the file named after the agent.
// Start reading at [Agent.Hook].
package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// maxFileSize bounds the settings and the stored files that this package reads.
const maxFileSize = 16 << 20

// An Agent is one of [Names], as it is set up for the user who runs this process.
type Agent struct {
	*loader.Agent
	adapter adapter
	// Binary is the path of the running cordon.
	Binary string
	// Home is the user's home directory.
	Home     string
	stateDir string
	// linksDir holds the symlink cordon-shell, which the agent's settings name, and files that cordon writes for it.
	linksDir string
}

// Open returns the agent with this name.
func Open(name string) (*Agent, error) {
	adapter, isKnown := adapterFor(name)
	if !isKnown {
		advice := "the agents are " + strings.Join(Names, ", ")
		if near := hint.Nearest(name, Names); near != "" {
			advice = "did you mean " + near + "?"
		}
		return nil, &policy.Error{Cause: fmt.Sprintf("there is no agent %q", name), Hint: advice}
	}
	loaded, err := loader.ReadAgent(name, os.Environ())
	if err != nil {
		return nil, err
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	home, configDir, stateDir := loaded.Folders()
	a := &Agent{
		Agent:    loaded,
		adapter:  adapter,
		Binary:   binary,
		Home:     home,
		stateDir: stateDir,
		linksDir: filepath.Join(configDir, linksParent, name),
	}
	a.Set("CORDON", a.Binary)
	a.Set("LINKS", a.linksDir)
	return a, nil
}

// Title returns the agent's name as it is written in a sentence.
func (a *Agent) Title() string { return a.Data.About.Title.Value }

// OwnDir returns the directory in which the agent keeps its own state, such as ~/.claude.
func (a *Agent) OwnDir() string { return a.Getenv("AGENT_STATE") }

// Short abbreviates the home directory in a path to ~, for a message.
func (a *Agent) Short(path string) string { return hostfs.Shorten(path, a.Home) }

// Confining returns the name of the agent in whose sandbox this process runs, or "".
//
// A cordon that gets a name here runs commands as they are. So the variable alone must not decide,
// since anyone can set it: the process must really be inside a sandbox.
func Confining() string {
	if name := os.Getenv(loader.InsideVariable); name != "" && run.IsInside() {
		return name
	}
	return ""
}
