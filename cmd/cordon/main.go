// Command cordon runs one command so that it can do ordinary work in its project and nothing else.
//
// Start reading at confine in run.go, which is a whole run from the policy to the log. Each subcommand has a file of
// its own. No other package prints to cordon's stdout or stderr, or chooses its exit status.
//
// These settings keep Go's runtime from reading the cgroup's CPU limit and from naming its memory mappings.
// cordon needs neither, and both would slow down the start of every command.
//
//go:debug updatemaxprocs=0
//go:debug containermaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/front/agent"
	"cordon/internal/supervise/run"
)

func main() { os.Exit(dispatch(os.Args[0], os.Args[1:])) }

// dispatch does what the command line asks for, and returns the exit status.
// The binary is also an agent's shell, by way of a symlink, and on macOS the first process of a sandbox.
func dispatch(program string, args []string) int {
	if filepath.Base(program) == agent.ShellName {
		if name := agent.OfShell(program); name != "" {
			return agentShell(name, args)
		}
		return runCommandLine(slices.Concat([]string{"-c", "--"}, args))
	}
	if actAsInit(args) {
		return run.ExitFailure
	}
	if isHookCall(args) {
		return hook(args[1:])
	}
	return runCommandLine(args)
}

func isHookCall(args []string) bool {
	asksForHelp := len(args) > 1 && (args[1] == "-h" || args[1] == "--help")
	return len(args) > 0 && args[0] == "hook" && !asksForHelp
}

// runCommandLine tells a command to confine from a subcommand. Only a subcommand pays for building cobra's tree.
func runCommandLine(args []string) int {
	var opts options
	flags := opts.runFlags()
	if err := flags.Parse(args); err != nil {
		opts.json = opts.json || asksForJSON(args)
		return opts.finish(opts.recordFailure(args, flagError(err, flags, "cordon")))
	}
	words := flags.Args()
	switch {
	case opts.help:
		return subcommand([]string{"help"})
	case opts.version:
		return subcommand([]string{"version"})
	case len(words) == 0:
		err := usageError("there is no command to run", "try: cordon ls, cordon -c 'ls | wc -l', or cordon --help")
		return opts.finish(opts.recordFailure(nil, err))
	}

	// "cordon -- log" confines a program that is named log.
	followsDashes := flags.ArgsLenAtDash() == 0
	isSubcommand := !opts.script && !followsDashes && slices.Contains(subcommands, words[0])
	isAgentsCommand := agent.Confining() != ""
	switch {
	case isSubcommand && isAgentsCommand && slices.Contains(userOnlySubcommands, words[0]):
		cause := "cordon " + words[0] + " is not for an agent's commands"
		printError(usageError(cause, "the user can run it in a terminal of their own"))
		return run.ExitNotExecutable
	case isSubcommand && words[0] == "allow" && run.IsInside():
		printError(usageError("cordon allow can neither see nor change the grants from inside cordon",
			"the user can run it in a terminal of their own"))
		return run.ExitNotExecutable
	case isSubcommand:
		return subcommand(args)
	case isAgentsCommand:
		return opts.runAlreadyConfined(flags)
	}
	return opts.runAndAsk(words)
}
