// Command cordon runs one command so that it can do ordinary work in its
// project and nothing else.
//
// Following cgroup limits and naming mappings are of no use to it, and slow its start.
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

// dispatch tells a subcommand from a command to confine. Only the former pays
// for building the tree of subcommands.
func dispatch(program string, args []string) int {
	switch isShell := filepath.Base(program) == agent.ShellName; {
	case isShell && agent.OfShell(program) != "":
		return agentShell(agent.OfShell(program), args)
	case !isShell && actAsInit(args):
		return run.ExitFailure
	case isShell:
		args = slices.Concat([]string{"-c", "--"}, args)
	case len(args) > 0 && args[0] == "hook" && !slices.Contains([]string{"-h", "--help"}, append(args, "")[1]):
		return hook(args[1:])
	}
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
		return opts.finish(opts.recordFailure(nil, usageError("there is no command to run", "try: cordon ls, cordon -c 'ls | wc -l', or cordon --help")))
	}
	isSubcommand := !opts.script && flags.ArgsLenAtDash() != 0 && slices.Contains(subcommands, words[0])
	if agent.Confining() != "" {
		if status, answered := opts.insideAgent(flags, isSubcommand); answered {
			return status
		}
	}
	if !isSubcommand {
		return opts.run(words)
	}
	return subcommand(args)
}
