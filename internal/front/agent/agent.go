// Package agent puts coding agents behind cordon: it edits their settings, answers their hooks,
// and says how their commands, or they themselves, are to be run.
//
// What it knows of each is data in policies/agents, and one small adapter.
package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// Names lists the agents that have an adapter.
var Names = []string{"claude", "codex", "gemini", "opencode", "copilot", "cursor"}

// An adapter is what differs between agents, and is not data.
type adapter struct {
	// entries are what add puts in the agent's settings.
	entries func(*Agent) []entry
	// beside, if set, returns the changes to other files that go with one to the settings.
	beside func(*installation) ([]change, error)
	// effects tell the user at add what becomes of their own rules.
	effects []string

	// events maps the agent's names to those that the hook answers.
	events map[string]hookEvent
	// ownShell is set if cordon-shell is the agent's shell, and reports whether that holds for a call.
	// Otherwise the hook rewrites each command.
	ownShell func(*Agent, *payload) bool
	// assent, rewrite and refuse are the answers.
	assent  string
	rewrite func(input arguments, remark string) string
	refuse  func(reason string) string

	// The rest are optional.

	// isForeign recognises the call of another agent that has read this one's settings.
	isForeign func(*Agent, *payload) bool
	// locate sets the variables that the agent's data needs in a conversation.
	locate func(*Agent, *conversation)
	// vet may refuse a tool call for a reason of this agent's own.
	vet func(*call) (reason string, err error)
	// prepare makes a command ready to run.
	prepare func(*Agent, *Command, *conversation) error
	// check adds to what status finds.
	check func(*inspection)
	// apis returns those that the user's own settings name.
	apis func(*Agent) []loader.API
	// introduce and furnish come before the whole agent starts, the latter once its policy is known.
	introduce func(*Agent, *introduction) error
	furnish   func(*Agent, *policy.Spec) error
}

// An Agent is one of Names, for the user who runs this process.
type Agent struct {
	*loader.Agent
	adapter
	// cordon is this binary.
	cordon      string
	home, state string
	// links is the folder with the names under which the agent finds cordon.
	links string
}

// Open returns the agent of a name.
func Open(name string) (*Agent, error) {
	at := slices.Index(Names, name)
	if at < 0 {
		advice := "the agents are " + strings.Join(Names, ", ")
		if near := hint.Nearest(name, Names); near != "" {
			advice = "did you mean " + near + "?"
		}
		return nil, &policy.Error{Cause: fmt.Sprintf("there is no agent %q", name), Hint: advice}
	}
	data, err := loader.ReadAgent(name, os.Environ())
	if err != nil {
		return nil, err
	}
	a := &Agent{Agent: data, adapter: []func() adapter{claude, codex, gemini, opencode, copilot, cursor}[at]()}
	if a.cordon, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("cannot find cordon's own binary: %w", err)
	}
	var config string
	a.home, config, a.state = data.Folders()
	a.links = filepath.Join(config, linksFolder, name)
	a.Set("CORDON", a.cordon)
	a.Set("LINKS", a.links)
	return a, nil
}

// Title is the agent's name in a sentence.
func (a *Agent) Title() string { return a.Text("agent.title") }

func (a *Agent) short(path string) string { return hostfs.Shorten(path, a.home) }

// Confining returns the agent for which this process is confined, or "".
// The variable alone would not do, as whatever is told so runs commands as they are.
func Confining() string {
	if name := os.Getenv(loader.InsideVariable); name != "" && run.IsInside() {
		return name
	}
	return ""
}
