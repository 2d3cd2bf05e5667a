package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// These are set by the linker, alike in the Makefile, install.sh and .goreleaser.yaml.
var version, commit = "unknown", "unknown"

var subcommands = []string{
	"doctor", "explain", "init", "trust", "learn", "log", "session", "review", "approve", "agent", "hook", "mcp", "version", "help", "completion",
	cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd,
}

const help = `cordon runs a command so that it can do ordinary work in its project and nothing
else: no secrets, no writes outside, no network, no other processes.

Usage:
  cordon [flags] [--] COMMAND [ARG...]
  cordon [flags] -c SCRIPT [ARG...]
  cordon doctor                      show what this machine enforces, and how to get the rest
  cordon explain [flags] [PATH|HOST] show the policy in force, or one verdict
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
  cordon explain ~/.aws/credentials

Flags:
%s
The exit status is the command's own, or 124 after a timeout, 125 if cordon failed
and the command did not start, 126 if it is not executable, is refused by a rule or waits
for approval, 127 if it was not found, 137 if it was ended for passing a limit.
`

func subcommand(args []string) (status int) {
	root := &cobra.Command{Use: "cordon", SilenceErrors: true, SilenceUsage: true}
	root.Flags().AddFlagSet(new(options).runFlags())
	root.AddCommand(doctorCommand(&status), explainCommand(), initCommand(), trustCommand(), learnCommand(&status), logCommand(), sessionCommand())
	root.AddCommand(reviewCommand(&status), approveCommand(&status), agentCommand(&status), mcpCommand(&status), &cobra.Command{
		Use: "hook NAME", Short: "Answer an agent's hook", Long: hookHelp,
		Run: func(_ *cobra.Command, args []string) { status = hook(args) },
	}, &cobra.Command{
		Use: "version", Short: "Show the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("cordon %s (%s, %s/%s, commit %s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, commit)
		},
	})
	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		var text strings.Builder
		if cmd.SetOut(&text); cmd == root {
			fmt.Fprintf(&text, help, new(options).runFlags().FlagUsages())
		} else {
			usual(cmd, args)
		}
		const clutter = "[=true|false]" // which pflag puts after every switch
		fmt.Print(strings.ReplaceAll(text.String(), clutter, strings.Repeat(" ", len(clutter))))
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return flagError(err, cmd.Flags(), cmd.CommandPath()) })
	root.InitDefaultCompletionCmd("completion")
	root.InitDefaultHelpCmd()
	// Left alone, cobra answers these mistakes with help and success.
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(*cobra.Command, []string) error {
				return usageError("completion needs a shell", "name bash, zsh or fish")
			}
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				if found, _, err := root.Find(topic); len(topic) > 0 && (err != nil || found == root) {
					return usageError("there is no subcommand "+topic[0], "see cordon --help")
				}
				return nil
			}
		}
	}
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		if printError(err); errors.Is(err, errTampered) {
			return 1
		}
		return run.ExitFailure
	}
	return status
}

func trustCommand() *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Accept this project's .cordon.toml as it is now",
		Long: "Accept this project's .cordon.toml, and all that it extends, as it is now.\n" +
			"Until then, and after any change, the file can only narrow the policy.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			opts.request.Environ = os.Environ()
			name, granted, err := loader.Trust(opts.request)
			if err != nil {
				return err
			}
			var out table
			out.row("trusted " + name)
			for _, setting := range granted {
				out.row("", setting.Value, setting.Origin.String())
			}
			return out.print()
		},
	}
	opts.addRootFlag(cmd.Flags())
	return cmd
}
