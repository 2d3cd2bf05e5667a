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

	"cordon/internal/explain/recorder"
	"cordon/internal/front/agent"
	"cordon/internal/supervise/run"
)

const (
	// exitBlock is the one status at which every agent refuses the call. A panic has it too.
	exitBlock = 2
	// hookPatience ends before an agent's, which would run the call unchecked.
	hookPatience = 10 * time.Second
)

const hookHelp = "An agent's settings call this before each use of a tool, once `cordon agent add` has put it there.\n" +
	"It reads the agent's JSON on stdin and answers on stdout. After any error it exits with 2, which blocks the call."

// hook takes what follows `cordon hook`. It comes before every tool call, and so does without the tree of subcommands.
func hook(args []string) int {
	block := func(err error) int {
		printError(err)
		return exitBlock
	}
	isRun := len(args) == 4 && args[1] == agent.RunWord
	if len(args) != 1 && !isRun {
		return block(usageError("hook takes the name of an agent", "see cordon hook --help"))
	}
	a, err := agent.Open(args[0])
	switch {
	case err != nil:
		return block(err)
	case isRun && agent.Confining() != "":
		return become(cmp.Or(shellOnPath(), "sh"), "-c", args[3])
	case isRun:
		return runForAgent(a.Rewritten(args[2], args[3]))
	}
	time.AfterFunc(hookPatience, func() { os.Exit(block(errors.New("the hook has taken too long"))) })
	answer, err := a.Hook(os.Stdin)
	if refused := answer.Refused; refused != nil {
		record := (&options{labels: refused.Labels}).newRecord(refused.Spec, []string{refused.Denial.Program, refused.Denial.Target})
		// The call is refused whether or not the log takes it.
		_ = record.finish(run.Result{ExitCode: run.ExitNotExecutable, Summary: recorder.Only(refused.Denial)}, nil)
	}
	if err == nil && answer.Text != "" {
		_, err = fmt.Println(answer.Text)
	}
	if err != nil {
		return block(err)
	}
	return 0
}

// agentShell is cordon-shell, as an agent's shell.
func agentShell(name string, args []string) int {
	if agent.Confining() != "" {
		if len(args) == 1 && !strings.HasPrefix(args[0], "-") {
			args = []string{"-c", args[0]}
		}
		return become(append([]string{cmp.Or(agent.UsersShell(), shellOnPath(), "sh")}, args...)...)
	}
	a, err := agent.Open(name)
	if err != nil {
		return runForAgent(nil, err)
	}
	return runForAgent(a.AsShell(args))
}

func runForAgent(command *agent.Command, err error) int {
	switch {
	case err != nil:
		printError(err)
		return run.ExitFailure
	case command.IsUsers:
		return become(append([]string{"/bin/sh"}, command.Arguments...)...)
	}
	opts := options{request: command.Request, labels: command.Labels, forAgent: true}
	end := opts.confine(append([]string{cmp.Or(command.Shell, shellOnPath(), "/bin/sh")}, command.Arguments...))
	command.Finish()
	if end.ExitCode != 0 && command.FailureNote != "" {
		end.notes = append(end.notes, command.FailureNote)
	}
	if end.ExitCode == run.ExitFailure && end.err != nil {
		end.notes = append(end.notes, "the command did not start, perhaps as the agent's own sandbox is in the way; the user can find out with: cordon agent status "+command.Labels["agent"])
	}
	return opts.finish(end)
}

// shellOnPath returns bash, if there is one.
func shellOnPath() string {
	if _, err := exec.LookPath("bash"); err != nil {
		return ""
	}
	return "bash"
}

// become executes a command in cordon's place.
func become(argv ...string) int {
	path, err := exec.LookPath(argv[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		if err = unix.Exec(path, argv, os.Environ()); errors.Is(err, unix.ENOEXEC) {
			err = unix.Exec("/bin/sh", slices.Concat([]string{"sh", path}, argv[1:]), os.Environ())
		}
	}
	if printError(err); errors.Is(err, exec.ErrNotFound) || errors.Is(err, unix.ENOENT) {
		return run.ExitNotFound
	}
	return run.ExitNotExecutable
}

// usersOwn are the subcommands that are not for an agent's commands.
var usersOwn = []string{"trust", "approve", "agent", "learn", "review"}

// insideAgent answers a cordon that an agent's command has started, unless that only asks a question.
// The walls are up already, and this cordon could not move them.
func (o *options) insideAgent(flags *pflag.FlagSet, isSubcommand bool) (status int, answered bool) {
	words, chosen := flags.Args(), ""
	flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"script", "shell", "quiet"}, f.Name) {
			chosen = f.Name
		}
	})
	switch {
	case isSubcommand && !slices.Contains(usersOwn, words[0]):
		return 0, false
	case isSubcommand:
		printError(usageError("cordon "+words[0]+" is not for an agent's commands", "the user can run it in a terminal of their own"))
	case chosen != "":
		printError(usageError("an agent's command is confined already, and cannot choose --"+chosen, "the user can change the policy; leave cordon out"))
	default:
		o.shell = cmp.Or(o.shell, shellOnPath(), "sh")
		return become(o.argv(nil, words)...), true
	}
	return run.ExitNotExecutable, true
}
