// Package setup puts cordon into an agent's settings, takes it out again, and checks it: "cordon agent add", "remove"
// and "status".
//
//   - install.go works out every change before it writes the first, and entries.go edits the main file of settings.
//   - askserver.go declares the MCP server that asks the user.
//   - choices.go has what the user may give up of the agent's own safeguards.
//   - status.go checks the settings, and answering.go looks for hooks that could answer for the user.
//   - show.go words the results.
//
// What differs between the agents is one [adapter] in the file named after each.
package setup

import (
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
)

const (
	claudeName = "claude"
	codexName  = "codex"
)

// An Agent is an agent whose settings are to be changed or checked.
type Agent struct {
	*agent.Agent
	adapter adapter
}

// An adapter holds what differs between the settings of agents. Only entries is required.
type adapter struct {
	// entries returns what "agent add" puts in the agent's settings.
	entries func(*Agent) []entry
	// otherChanges returns the changes to other files that go with a change to the settings.
	otherChanges func(*installation) ([]fileChange, error)
	// addNotes tell the user after "agent add" what becomes of their own permission rules.
	addNotes []string
	// inspect adds the agent's own checks to "agent status".
	inspect func(*inspection)
}

// A settingsFile is a file of an agent's settings that has been parsed.
type settingsFile struct {
	*jsonfile.File
	path string
}

// Open returns the agent with this name, which is one of [agent.Names].
func Open(name string) (*Agent, error) {
	opened, err := agent.Open(name)
	if err != nil {
		return nil, err
	}
	adapters := map[string]func() adapter{
		claudeName: claudeAdapter,
		codexName:  codexAdapter,
		"gemini":   geminiAdapter,
		"opencode": opencodeAdapter,
		"copilot":  copilotAdapter,
		"cursor":   cursorAdapter,
	}
	return &Agent{Agent: opened, adapter: adapters[name]()}, nil
}
