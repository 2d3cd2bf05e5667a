package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"cordon/internal/front/agent"
	"cordon/internal/supervise/run"
)

const (
	// exitBlock is the one exit status at which every agent refuses the tool call. A Go panic exits with it too.
	exitBlock = 2
	// hookTimeout is shorter than any agent's own timeout, after which the agent would make the call unchecked.
	hookTimeout = 10 * time.Second
)

const hookHelp = "An agent's settings call this before each use of a tool, " +
	"once `cordon agent add` has put it there.\n" +
	"It reads the agent's JSON on stdin and answers on stdout. After any error it exits with 2, which blocks the call."

// hook takes the arguments that follow "cordon hook". With only an agent's name, it decides on one tool call.
// Its answer may rewrite a shell command into a second call of the hook, which runs the command.
// The agent also starts it as the MCP server that asks the person.
func hook(args []string) int {
	isRewritten := len(args) == 4 && args[1] == agent.RunWord
	isConfirmed := len(args) == 5 && args[1] == agent.YesWord
	isServer := len(args) == 2 && args[1] == agent.AskWord
	if len(args) != 1 && !isRewritten && !isConfirmed && !isServer {
		return blockCall(usageError("hook takes the name of an agent", "see cordon hook --help"))
	}
	a, err := agent.Open(args[0])
	switch {
	case err != nil:
		return blockCall(err)
	case isServer:
		return serveQuestions(a)
	case len(args) == 1:
		return answerHook(a)
	case agent.Confining() != "":
		return execute(bashOr("sh"), "-c", args[len(args)-1]) // This process is confined already.
	case isConfirmed:
		return runForAgent(a.Confirmed(args[2], args[3], args[4]))
	}
	return runForAgent(a.Rewritten(args[2], args[3]))
}

func serveQuestions(a *agent.Agent) int {
	if err := a.ServeQuestions(os.Stdin, os.Stdout, version); err != nil {
		printError(err)
		return run.ExitFailure
	}
	return 0
}

func blockCall(err error) int {
	printError(err)
	return exitBlock
}

// answerHook reads an agent's tool call from stdin, and prints the decision.
func answerHook(a *agent.Agent) int {
	timer := time.AfterFunc(hookTimeout, func() { os.Exit(blockCall(errors.New("the hook has taken too long"))) })
	answer, err := a.Hook(os.Stdin)
	recordToolRefusal(answer.Refused)
	if answer.Await != nil {
		timer.Reset(agent.Patience + hookTimeout/2)
		answer, err = answer.Await()
		recordToolRefusal(answer.Refused)
	}
	if err == nil && answer.Text != "" {
		_, err = fmt.Println(answer.Text)
	}
	if err != nil {
		return blockCall(err)
	}
	return 0
}

// recordToolRefusal does nothing for nil.
func recordToolRefusal(refused *agent.Refusal) {
	if refused != nil {
		opts := options{labels: refused.Labels}
		argv := []string{refused.Denial.Program, refused.Denial.Target}
		opts.recordDenial(refused.Spec, argv, refused.Denial, nil) // The call is refused even if it cannot be logged.
	}
}

// agentShell does the work of cordon-shell, which the agent with this name calls in the place of its shell.
func agentShell(name string, args []string) int {
	if agent.Confining() != "" {
		// This process is confined already, so the real shell will do. Claude Code passes a script without -c.
		if len(args) == 1 && !strings.HasPrefix(args[0], "-") {
			args = []string{"-c", args[0]}
		}
		return execute(cmp.Or(agent.UsersShell(), bashOr("sh")), args...)
	}
	a, err := agent.Open(name)
	if err != nil {
		return runForAgent(nil, err)
	}
	return runForAgent(a.AsShell(args))
}

// runForAgent runs a command that an agent has issued. err is the error, if any, from working out that command.
func runForAgent(command *agent.Command, err error) int {
	if err != nil {
		printError(err)
		return run.ExitFailure
	}
	if command.IsUsers {
		// This is a hook or an MCP server that the user has declared in the agent's settings. It runs unconfined.
		return execute("/bin/sh", command.Arguments...)
	}
	opts := options{request: command.Request, labels: command.Labels, forAgent: true, onDenial: command.Reporter.Add}
	shell := cmp.Or(command.Shell, bashOr("/bin/sh"))
	end := opts.confine(append([]string{shell}, command.Arguments...))
	command.Finish()
	command.Reporter.Finish(end.Summary.Denials, end.View, end.err)
	if end.ExitCode != 0 && command.FailureNote != "" {
		end.notes = append(end.notes, command.FailureNote)
	}
	if end.ExitCode == run.ExitFailure && end.err != nil {
		end.notes = append(end.notes, command.NotesOnFailedStart(end.spec, end.err)...)
	}
	return opts.finish(end)
}

// runAlreadyConfined serves an agent's command that has put "cordon" before its words. That command is in a sandbox
// already, which this process cannot change. So the words are executed as they are, and a policy flag is refused.
func (o *options) runAlreadyConfined(flags *pflag.FlagSet) int {
	var refused string
	flags.Visit(func(given *pflag.Flag) {
		if !slices.Contains([]string{"script", "shell", "quiet"}, given.Name) {
			refused = given.Name
		}
	})
	if refused != "" {
		cause := "an agent's command is confined already, and cannot choose --" + refused
		printError(usageError(cause, "the user can change the policy; leave cordon out"))
		return run.ExitNotExecutable
	}
	o.shell = cmp.Or(o.shell, bashOr("sh"))
	argv := o.argv(nil, flags.Args())
	return execute(argv[0], argv[1:]...)
}

// bashOr returns "bash" if that is on PATH, and otherwise fallback.
func bashOr(fallback string) string {
	if _, err := exec.LookPath("bash"); err != nil {
		return fallback
	}
	return "bash"
}

// execute replaces this process by a program, as execvp does. If that fails, it returns a shell's exit status for it.
func execute(program string, args ...string) int {
	path, err := exec.LookPath(program)
	if err == nil || errors.Is(err, exec.ErrDot) {
		err = unix.Exec(path, append([]string{program}, args...), os.Environ())
		if errors.Is(err, unix.ENOEXEC) {
			// The file is a script without a #! line.
			err = unix.Exec("/bin/sh", append([]string{"sh", path}, args...), os.Environ())
		}
	}
	printError(err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, unix.ENOENT) {
		return run.ExitNotFound
	}
	return run.ExitNotExecutable
}
