package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
)

// Claude Code starts three kinds of script through its shell prefix:
//
//   - The model's commands. Each is wrapped in a script that ends by writing its directory to a file.
//   - Hooks, the status line and the file suggestions. Each arrives exactly as its "command" stands in the settings.
//   - MCP servers. Each arrives as its "command" and "args", with ${NAME} expanded and every word quoted.
//
// The last two run unconfined if a file that no command can write declares them. Everything else is confined.

// claudeScript decides how a script that has come through the prefix is to run.
func (a *Agent) claudeScript(text string) (*Command, error) {
	// Confined, cordon's own hook would approve every call, so it must not depend on the checks below.
	if a.isOwnHook(text) {
		return unconfined(a.hookCommand()), nil
	}
	id := a.Getenv("CLAUDE_CODE_SESSION_ID")
	if a.mayBeModels(text) || !isID(id) {
		return a.shellCommand(id, []string{"-c", text})
	}

	c, spec, err := a.projectPolicy(id)
	if err != nil {
		// A hook may be a guard, which a broken policy must not switch off. The user's own settings are protected by default.
		own := source{path: a.settingsFile("", "")}
		if declared := own.find(text, a.Getenv); declared != "" && a.Getenv(pluginRootVariable) == "" {
			return unconfined(declared), nil
		}
		return nil, err
	}
	declared, writable := a.findDeclared(text, c.Start, spec)
	if declared != "" {
		return unconfined(declared), nil
	}
	return a.confineUndeclared(c, text, writable)
}

// projectPolicy returns a conversation, and its project's policy without the agent's rules. Those rules protect a
// subfolder's settings and skills only from some point in the conversation on, and a command may have written them before.
func (a *Agent) projectPolicy(id string) (*conversation, *policy.Spec, error) {
	// This must not pin a new conversation, because the pin holds the transcript, which only cordon's hook is told.
	c, err := readConversation(a.fileOf(id))
	if err == nil && (c == nil || c.isOver()) {
		c, err = a.begin(id, a.Getenv("CLAUDE_PROJECT_DIR"))
	}
	if err != nil {
		return nil, nil, err
	}
	// The working directory plays no part, since the model chooses it.
	spec, err := loader.Load(loader.Request{Dir: c.Project, From: c.Project, Environ: os.Environ()})
	return c, spec, err
}

func (a *Agent) isOwnHook(text string) bool {
	word, isHook := strings.CutSuffix(text, " hook "+a.Name)
	program := unquote(word)
	return isHook && filepath.IsAbs(program) && hostfs.RealPath(program) == hostfs.RealPath(a.cordon)
}

// mayBeModels reports whether a script has any sign of being a command of the model's. Such a script is confined even
// if it equals a hook. The lack of these signs proves nothing, as a release of Claude Code may change them.
func (a *Agent) mayBeModels(text string) bool {
	return strings.Contains(text, cwdMark) || a.Getenv("CLAUDE_CODE_EXECPATH") != "" || a.Getenv("CLAUDE_PROJECT_DIR") == ""
}

func unconfined(text string) *Command {
	return &Command{IsUsers: true, Arguments: []string{"-c", text}}
}

// findDeclared returns the script to run if the user's configuration declares text. Otherwise it returns the paths
// that it has passed over because a command can write them. Those are hostile, and so are not even parsed.
func (a *Agent) findDeclared(text, start string, spec *policy.Spec) (declared string, writable []string) {
	// A script finds its programs through this variable. A planted skill could otherwise borrow a real plugin's words.
	if root := a.Getenv(pluginRootVariable); root != "" && spec.CanAlter(hostfs.Absolute(start, root)) {
		return "", []string{root}
	}
	for source := range a.claudeSources(start) {
		if source.path != "" && spec.CanAlter(source.path) {
			writable = append(writable, source.path)
			continue
		}
		if declared := source.find(text, a.Getenv); declared != "" {
			return declared, nil
		}
	}
	return "", writable
}

func (a *Agent) confineUndeclared(c *conversation, text string, writable []string) (*Command, error) {
	command, err := a.command(c, []string{"-c", text})
	if err != nil {
		return nil, err
	}
	command.Shell = "/bin/sh" // Claude Code would run a hook in this one
	command.Labels["undeclared"] = "true"
	command.FailureNote = "this hook or MCP server ran confined, because cordon did not find it in Claude Code's settings; " +
		"to run it unconfined, the user can declare it in " + a.short(a.settingsFile("", "")) + " or with: claude mcp add"
	if len(writable) > 0 {
		const mostShown = 3
		var shown []string
		for _, path := range writable[:min(len(writable), mostShown)] {
			shown = append(shown, a.short(path))
		}
		command.FailureNote = fmt.Sprintf("this hook or MCP server ran confined, because settings that a command can "+
			"write do not count (%s); to run it unconfined, the user can read them and add them to fs.protect",
			strings.Join(shown, ", "))
	}
	return command, nil
}
