package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/base/shell"
	"cordon/internal/front/agent/claudeconfig"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/resolve/loader"
)

// Claude Code starts three kinds of script through its shell prefix:
//
//   - The model's commands. Each is wrapped as claudewrapper.go describes.
//   - Hooks, the status line and the file suggestions. Each arrives exactly as its "command" stands in the settings.
//   - MCP servers. Each arrives as its "command" and "args", with ${NAME} expanded and every word quoted.
//
// The last two run unconfined if a file that no command can write declares them. Everything else is confined.

// claudeCommand decides how a script that has come through the prefix is to run.
func (a *Agent) claudeCommand(script string) (*Command, error) {
	// Confined, cordon's own hook would approve every call, so it must not depend on the checks below.
	if a.isOwnHook(script) {
		return unconfinedCommand(a.HookCommand()), nil
	}
	id := a.Getenv("CLAUDE_CODE_SESSION_ID")
	if a.mayBeFromModel(script) || !isSafeID(id) {
		return a.commandInConversation(id, []string{"-c", script})
	}
	// This needs no policy, so that a mistake in one does not cost the conversation its questions.
	if a.isOwnServer(script) {
		return unconfinedCommand("exec " + a.HookCommand() + " " + AskWord), nil
	}

	c, spec, err := a.projectPolicy(id)
	if err != nil {
		// The user's hook may be a safeguard, which a broken policy must not switch off. The user's own settings can be
		// believed without a policy, because they are protected by default. A plugin's directory cannot be checked.
		declared := a.commandIfDeclared(claudeconfig.Source{Path: a.UserSettingsPath()}, script)
		if declared != nil && a.Getenv(claudeconfig.PluginRootVariable) == "" {
			return declared, nil
		}
		return nil, err
	}
	declared, writable := a.findDeclared(script, c.Start, spec)
	if declared != nil {
		return declared, nil
	}
	return a.confineUndeclared(c, script, writable)
}

// projectPolicy returns a conversation, and its project's policy without the agent's rules. Those rules protect a
// subdirectory's settings and skills only from some point in the conversation on, and a command may have written them
// before that. The same goes for whatever a survey finds.
func (a *Agent) projectPolicy(id string) (*conversation, *policy.Spec, error) {
	c, err := a.readConversation(id)
	if err == nil && (c == nil || c.IsOver()) {
		// A new conversation is not stored here, because only cordon's hook learns the transcript's path.
		c, err = a.newConversation(id, a.Getenv("CLAUDE_PROJECT_DIR"))
	}
	if err != nil {
		return nil, nil, err
	}
	// The working directory plays no part, since the model chooses it.
	spec, err := loader.Load(loader.Request{Dir: c.Project, From: c.Project, Environ: os.Environ(), SkipsSurveys: true})
	return c, spec, err
}

// isOwnHook reports whether script does nothing but call the hook of this very binary.
func (a *Agent) isOwnHook(script string) bool {
	word, isHook := strings.CutSuffix(script, " hook "+a.Name)
	program := shell.UnquotePortable(word)
	return isHook && filepath.IsAbs(program) && hostfs.RealPath(program) == hostfs.RealPath(a.Binary)
}

// isOwnServer reports whether script does nothing but start this binary's asking server, as Claude Code quotes that.
func (a *Agent) isOwnServer(script string) bool {
	words, isOneCommand := shell.Alone(script)
	return isOneCommand && slices.Equal(words, []string{a.Binary, "hook", a.Name, AskWord})
}

// mayBeFromModel reports whether a script has any sign of being a command of the model's. Such a script is confined
// even if it equals a hook. The lack of these signs proves nothing, as a release of Claude Code may change them.
func (a *Agent) mayBeFromModel(script string) bool {
	return strings.Contains(script, cwdRedirect) ||
		a.Getenv("CLAUDE_CODE_EXECPATH") != "" ||
		a.Getenv("CLAUDE_PROJECT_DIR") == ""
}

func unconfinedCommand(script string) *Command {
	return &Command{IsUsers: true, Arguments: []string{"-c", script}}
}

// findDeclared returns an unconfined command if the user's configuration declares script. Otherwise it returns the
// paths that it has skipped because a command can write them. Those are hostile, and so are not even parsed.
func (a *Agent) findDeclared(script, start string, spec *policy.Spec) (declared *Command, writable []string) {
	// A plugin's script finds its programs through this variable. So a skill that a command has planted could
	// otherwise copy a real plugin's script, and have it run the skill's own programs.
	if root := a.Getenv(claudeconfig.PluginRootVariable); root != "" && spec.CanAlter(hostfs.Absolute(start, root)) {
		return nil, []string{root}
	}
	search := claudeconfig.Search{
		Scripts:     &a.Data.Scripts,
		Start:       start,
		StateDir:    a.OwnDir(),
		Home:        a.Home,
		Getenv:      a.Getenv,
		CommandLine: func() []string { return proc.Arguments(conversations.FindAgent().PID) },
	}
	for source := range search.Sources() {
		if source.Path != "" && spec.CanAlter(source.Path) {
			writable = append(writable, source.Path)
			continue
		}
		if declared := a.commandIfDeclared(source, script); declared != nil {
			return declared, nil
		}
	}
	return nil, writable
}

// commandIfDeclared returns an unconfined command if source declares script, and otherwise nil.
func (a *Agent) commandIfDeclared(source claudeconfig.Source, script string) *Command {
	words, isDeclared := source.Find(script, a.Getenv)
	if !isDeclared {
		return nil
	}
	if words == nil {
		return unconfinedCommand(script)
	}
	// The words are quoted anew, so that the words that were compared are the words that run.
	for i, word := range words {
		words[i] = shell.QuotePortable(word)
	}
	return unconfinedCommand(strings.Join(words, " "))
}

// confineUndeclared returns a confined command for what seems to be a hook or an MCP server.
// Should it fail, its note says why it was confined. writable is as from [Agent.findDeclared].
func (a *Agent) confineUndeclared(c *conversation, script string, writable []string) (*Command, error) {
	command, err := a.confinedCommand(c, []string{"-c", script})
	if err != nil {
		return nil, err
	}
	command.Shell = "/bin/sh" // Claude Code itself runs hooks in this shell.
	command.Labels["undeclared"] = "true"
	if len(writable) == 0 {
		command.FailureNote = fmt.Sprintf("this hook or MCP server ran confined, because cordon did not find it in "+
			"Claude Code's settings; to run it unconfined, the user can declare it in %s or with: claude mcp add",
			a.Short(a.UserSettingsPath()))
		return command, nil
	}
	const mostShown = 3
	var shown []string
	for _, path := range writable[:min(len(writable), mostShown)] {
		shown = append(shown, a.Short(path))
	}
	command.FailureNote = fmt.Sprintf("this hook or MCP server ran confined, because settings that a command can "+
		"write do not count (%s); to run it unconfined, the user can read them and add them to fs.protect",
		strings.Join(shown, ", "))
	return command, nil
}
