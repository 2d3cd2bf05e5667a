package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
	"cordon/internal/resolve/loader"
)

const (
	// ShellName is the name under which cordon takes a script.
	ShellName   = "cordon-shell"
	linksFolder = "agents"
)

// A Command is how to run what an agent has asked for.
type Command struct {
	Request loader.Request
	// Shell is empty for the usual one. Arguments follow it.
	Shell     string
	Arguments []string
	Labels    map[string]string
	// IsUsers is set for a hook or an MCP server of the user's, which runs as it would without cordon.
	IsUsers bool
	// FailureNote, if set, is to be printed if the command fails.
	FailureNote string
	// Finish comes after the run.
	Finish func()
}

func (a *Agent) shellLink() string { return filepath.Join(a.links, ShellName) }

// OfShell returns the name of the agent that knows cordon-shell by this path, or "".
func OfShell(path string) string {
	dir := filepath.Dir(path)
	if name := filepath.Base(dir); strings.HasSuffix(filepath.Dir(dir), "cordon/"+linksFolder) && slices.Contains(Names, name) {
		return name
	}
	return ""
}

// Rewritten takes the end of a command that the hook has rewritten.
func (a *Agent) Rewritten(id, script string) (*Command, error) {
	c, err := readConversation(a.fileOf(id))
	if err == nil && c == nil {
		_, err = a.begin(id, "") // which says so
	}
	if err != nil {
		return nil, err
	}
	return a.command(c, []string{"-c", script})
}

// AsShell takes the arguments with which the agent has started cordon-shell.
func (a *Agent) AsShell(args []string) (*Command, error) {
	if a.Name != claudeName {
		return a.shellCommand(a.Getenv("CORDON_CONVERSATION"), args)
	}
	if len(args) != 1 {
		return nil, errors.New("Claude Code's shell prefix takes one script") //nolint:staticcheck // a name
	}
	return a.claudeScript(args[0])
}

// shellCommand returns a confined command of the conversation id.
func (a *Agent) shellCommand(id string, args []string) (*Command, error) {
	if !isID(id) {
		return nil, errors.New("the agent names no conversation")
	}
	// The hook has pinned it, unless this is a command that the user has typed. The agent itself stays where it was started.
	start, _ := proc.Dir(caller().PID)
	join := a.begin
	if id != "" {
		join = func(id, start string) (*conversation, error) { return a.join(id, start, "") }
	}
	c, err := join(id, start)
	if err != nil {
		return nil, err
	}
	return a.command(c, args)
}

func (a *Agent) command(c *conversation, args []string) (*Command, error) {
	command := &Command{Request: a.request(c, loader.TableCommands), Arguments: args, Labels: c.labels(), Finish: func() {}}
	if a.Text("agent.shell") != "" { // it tells the model that this is its shell
		command.Shell = UsersShell()
	}
	if a.prepare == nil {
		return command, nil
	}
	return command, a.prepare(a, command, c)
}

// UsersShell returns $SHELL if agents would use that, or "".
func UsersShell() string {
	if shell := os.Getenv("SHELL"); filepath.IsAbs(shell) && slices.Contains([]string{"bash", "zsh"}, filepath.Base(shell)) {
		return shell
	}
	return ""
}

// link makes a symlink in the agent's folder of links, or changes where it leads.
func (a *Agent) link(name, target string) error {
	if err := os.MkdirAll(a.links, 0o700); err != nil {
		return err
	}
	return hostfs.ReplaceSymlink(filepath.Join(a.links, name), target)
}
