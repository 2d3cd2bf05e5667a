package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/front/agent/confirmation"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/news"
	"cordon/internal/resolve/loader"
)

const (
	// ShellName is the name of a symlink to cordon. Started under that name, cordon acts as a shell.
	ShellName = "cordon-shell"
	// linksParent is the directory, among cordon's settings, that has a directory of symlinks for each agent.
	linksParent = "agents"
)

// A Command says how to run a script that an agent has started.
type Command struct {
	// Request asks for the policy.
	Request loader.Request
	// Shell is the program to start, or "" for the default shell. Arguments are its arguments.
	Shell     string
	Arguments []string
	// Labels are for the log.
	Labels map[string]string
	// IsUsers is set for a hook or an MCP server that the user has declared. It runs unconfined,
	// as it would without cordon, and only Arguments is set.
	IsUsers bool
	// FailureNote, if set, is to be printed if the command fails.
	FailureNote string
	// Reporter passes the run's refusals on to the conversation.
	Reporter *news.Reporter
	// Finish must be called after the run.
	Finish func()
}

// script returns the argument that follows -c.
func (c *Command) script() string {
	if len(c.Arguments) < 2 {
		return ""
	}
	return c.Arguments[1]
}

// NotesOnFailedStart points to the agent's own sandbox as a cause, unless failure is a mistake in the policy.
// spec is nil if the policy could not be loaded.
func (c *Command) NotesOnFailedStart(spec *policy.Spec, failure error) []string {
	mistake, isMistake := errors.AsType[*policy.Error](failure)
	// An agent's sandbox can keep the policy from loading too, by closing cordon's own directories.
	isClosedOff := errors.Is(failure, fs.ErrPermission) || errors.Is(failure, syscall.EROFS)
	if isMistake && !mistake.Origin.IsZero() || spec == nil && !isClosedOff {
		return nil
	}
	return []string{"the command did not start, perhaps as the agent's own sandbox is in the way; " +
		"the user can find out with: cordon agent status " + c.Labels["agent"]}
}

// ShellLink returns the path of the agent's own cordon-shell. The path tells cordon which agent has started it.
func (a *Agent) ShellLink() string { return filepath.Join(a.linksDir, ShellName) }

// OfShell returns the name of the agent whose cordon-shell is at path, or "" if it is no agent's.
func OfShell(path string) string {
	linksDir := filepath.Dir(path)
	name := filepath.Base(linksDir)
	if strings.HasSuffix(filepath.Dir(linksDir), "cordon/"+linksParent) && slices.Contains(Names, name) {
		return name
	}
	return ""
}

// Rewritten returns the command for "cordon hook NAME run ID SCRIPT", to which the hook rewrites the model's commands.
func (a *Agent) Rewritten(id, script string) (*Command, error) {
	c, err := a.readConversation(id)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, a.unknownProjectError()
	}
	return a.confinedCommand(c, []string{"-c", script})
}

// AsShell returns the command for the arguments with which the agent has started cordon-shell.
func (a *Agent) AsShell(args []string) (*Command, error) {
	if a.Name != claudeName {
		return a.commandInConversation(a.Getenv("CORDON_CONVERSATION"), args)
	}
	if len(args) != 1 {
		return nil, errors.New("Claude Code's shell prefix takes one script") //nolint:staticcheck // It is a name.
	}
	return a.claudeCommand(args[0])
}

// commandInConversation returns a confined command of the conversation id. Without an id it belongs to none.
func (a *Agent) commandInConversation(id string, args []string) (*Command, error) {
	if !isSafeID(id) {
		return nil, errors.New("the agent names no conversation")
	}
	// The hook has usually stored the conversation by now, but not before a command that the user has typed.
	// The agent's process does not change directory, so its working directory is where it was started.
	start, _ := proc.Dir(conversations.FindAgent().PID) // If it is needed and unknown, the calls below fail.
	var c *conversation
	var err error
	if id == "" {
		c, err = a.newConversation(id, start)
	} else {
		c, err = a.openConversation(id, start, "")
	}
	if err != nil {
		return nil, err
	}
	return a.confinedCommand(c, args)
}

// Trial returns a command that does nothing, and is confined as one of the agent's would be if that was started in dir.
func (a *Agent) Trial(dir string) (*Command, error) {
	c, err := a.newConversation("", dir)
	if err != nil {
		return nil, err
	}
	return a.confinedCommand(c, []string{"-c", "true"})
}

func (a *Agent) confinedCommand(c *conversation, args []string) (*Command, error) {
	command := &Command{
		Request:   a.request(c, loader.TableCommands),
		Arguments: args,
		Labels:    c.Labels(),
		Reporter:  news.Of(c).Reporter(),
		Finish:    func() {},
	}
	if a.adapter.promptAnswer != nil {
		command.Reporter.Also = func(spec *policy.Spec, denials []event.Denial) {
			_ = confirmation.Of(c).NoteRefusals(command.script(), spec, denials) // "cordon allow" still lists them.
		}
	}
	// Such an agent tells its model that commands run in the user's shell.
	if a.Data.About.Shell.Value != "" {
		command.Shell = UsersShell()
	}
	if a.adapter.prepareCommand == nil {
		return command, nil
	}
	return command, a.adapter.prepareCommand(a, command, c)
}

// UsersShell returns $SHELL if that is bash or zsh, the shells that agents use, and otherwise "".
func UsersShell() string {
	shell := os.Getenv("SHELL")
	if filepath.IsAbs(shell) && slices.Contains([]string{"bash", "zsh"}, filepath.Base(shell)) {
		return shell
	}
	return ""
}

// UsesShell reports whether the agent starts its commands through cordon-shell.
func (a *Agent) UsesShell() bool { return a.adapter.usesCordonShell != nil }

// Link creates a symlink in the agent's linksDir, or changes its target.
func (a *Agent) Link(name, target string) error {
	if err := os.MkdirAll(a.linksDir, 0o700); err != nil {
		return err
	}
	return hostfs.ReplaceSymlink(filepath.Join(a.linksDir, name), target)
}
