package main

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/supervise/run"
)

// The linker sets these. The Makefile, install.sh and .goreleaser.yaml all do it in the same way.
var version, commit = "unknown", "unknown"

// subcommands lets main tell a subcommand from a command to confine, without building cobra's tree.
var subcommands = []string{
	"doctor", "explain", "init", "trust", "learn", "log", "session", "review", "approve", "agent", "hook", "mcp",
	"allow", "version", "help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd,
}

// userOnlySubcommands are refused to an agent's commands, because they change what such commands may do.
var userOnlySubcommands = []string{"trust", "approve", "agent", "learn", "review"}

// help is the text of "cordon --help". The flags take the place of its %s.
const help = `cordon runs a command so that it can do ordinary work in its project and nothing
else: no secrets, no writes outside, no network, no other processes.

Usage:
  cordon [flags] [--] COMMAND [ARG...]
  cordon [flags] -c SCRIPT [ARG...]
  cordon doctor                      show what this machine enforces, and how to get the rest
  cordon explain [flags] [PATH|HOST] show the policy in force, or one verdict
  cordon allow [flags]               allow a host or a path from now on, or pick from what was refused
  cordon init                        write a .cordon.toml for this project
  cordon trust                       accept this project's .cordon.toml as it is now
  cordon learn [flags] -- COMMAND    run it, and propose the rules that it lacked
  cordon log [show ID | verify]      see what ran, and what was refused
  cordon session list | rm           see or remove what commands have kept
  cordon review [COMMAND]            list, diff, apply or discard the changes made with --review
  cordon approve [ID]                see the commands that wait for approval, or sign for one
  cordon agent add | remove NAME     confine each command of a coding agent's, or stop that
  cordon agent status [NAME]         check that it is so
  cordon agent run NAME [ARG...]     run the whole agent confined
  cordon mcp [flags]                 serve a confined shell to an MCP client
  cordon version
  cordon completion SHELL

Examples:
  cordon go test ./...
  cordon -c 'make 2>&1 | tail'
  cordon --read ~/datasets --timeout 10m python3 train.py
  cordon --net git.example.com -- git fetch
  cordon --policy readonly --json -- git log -1
  cordon allow --net registry.example.com
  cordon explain ~/.aws/credentials

Flags:
%s
The exit status is the command's own, or 124 after a timeout, 125 if cordon failed
and the command did not start, 126 if it is not executable, is refused by a rule or waits
for approval, 127 if it was not found, 137 if it was ended for passing a limit.
`

// subcommand runs the subcommand that args name, and returns the exit status.
func subcommand(args []string) (status int) {
	root := &cobra.Command{Use: "cordon", SilenceErrors: true, SilenceUsage: true}
	root.Flags().AddFlagSet(new(options).runFlags())
	root.AddCommand(
		doctorCommand(&status), explainCommand(), initCommand(), trustCommand(), learnCommand(&status), logCommand(),
		sessionCommand(), reviewCommand(&status), approveCommand(&status), agentCommand(&status), mcpCommand(&status),
		allowCommand(&status), hookSubcommand(&status), versionCommand(),
	)
	setHelp(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return flagError(err, cmd.Flags(), cmd.CommandPath())
	})
	addCobraCommands(root)
	root.SetArgs(args)

	err := root.Execute()
	if err == nil {
		return status
	}
	printError(err)
	if errors.Is(err, errTampered) {
		return 1
	}
	return run.ExitFailure
}

// hookSubcommand gives "cordon hook" its help. An agent's calls do not come this way, as main answers them directly.
func hookSubcommand(status *int) *cobra.Command {
	return &cobra.Command{
		Use: "hook NAME", Short: "Answer an agent's hook", Long: hookHelp,
		Run: func(_ *cobra.Command, args []string) { *status = hook(args) },
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Show the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			fmt.Printf("cordon %s (%s, %s, commit %s)\n", version, runtime.Version(), platform, commit)
		},
	}
}

// setHelp gives the root command its own help text. The subcommands keep the one that cobra writes.
func setHelp(root *cobra.Command) {
	cobraHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		var text strings.Builder
		cmd.SetOut(&text)
		if cmd == root {
			fmt.Fprintf(&text, help, new(options).runFlags().FlagUsages())
		} else {
			cobraHelp(cmd, args)
		}
		const clutter = "[=true|false]" // pflag puts this after every switch.
		fmt.Print(strings.ReplaceAll(text.String(), clutter, strings.Repeat(" ", len(clutter))))
	})
}

// addCobraCommands adds cobra's "completion" and "help". Left alone, they would answer a missing shell or an unknown
// topic with their help and exit status 0.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd("completion")
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(*cobra.Command, []string) error {
				return usageError("completion needs a shell", "name bash, zsh or fish")
			}
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error { return checkHelpTopic(root, topic) }
		}
	}
}

func checkHelpTopic(root *cobra.Command, topic []string) error {
	if len(topic) == 0 {
		return nil
	}
	if found, _, err := root.Find(topic); err != nil || found == root {
		return usageError("there is no subcommand "+topic[0], "see cordon --help")
	}
	return nil
}
