package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/front/agent"
	"cordon/internal/front/agent/setup"
)

func agentCommand(status *int) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Put a coding agent behind cordon",
		Long:  "The agents are " + strings.Join(agent.Names, ", ") + ".",
		RunE: func(*cobra.Command, []string) error {
			return usageError("agent needs add, remove, status or run", "see cordon agent --help")
		},
	}
	cmd.AddCommand(
		agentAddCommand(), agentRemoveCommand(),
		agentStatusCommand(status), agentRunCommand(status),
	)
	return cmd
}

// checkAgentName checks that one agent is named. Only "agent run" takes further arguments.
func checkAgentName(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 1 && cmd.Name() != "run" {
		return usageError(cmd.Name()+" takes the name of one agent", "the agents are "+strings.Join(agent.Names, ", "))
	}
	return nil
}

func agentAddCommand() *cobra.Command {
	var cmd *cobra.Command
	choice := func(flag string) setup.Choice {
		isOn, _ := cmd.Flags().GetBool(flag) // The flag is defined below.
		switch {
		case !cmd.Flags().Changed(flag):
			return setup.Keep
		case isOn:
			return setup.SwitchOn
		}
		return setup.SwitchOff
	}
	add := func(a *setup.Agent, project string) (setup.Report, error) {
		choices := setup.Choices{
			AutoApprove:    choice(setup.AutoApproveFlag),
			NoAgentSandbox: choice(setup.NoAgentSandboxFlag),
		}
		if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
			a.Offer(project, &choices, confirmOffer)
		}
		return a.Add(project, choices)
	}
	cmd = installCommand("add", "Confine each command that the agent issues from now on", add)
	cmd.Flags().Bool(setup.AutoApproveFlag, false,
		"stop Claude Code's prompts for confined commands; your deny and ask rules still win (=false undoes it)")
	cmd.Flags().Bool(setup.NoAgentSandboxFlag, false,
		"switch off Codex's own sandbox, inside which cordon cannot work (=false undoes it)")
	return cmd
}

func confirmOffer(meaning []string, question string) bool {
	for _, line := range meaning {
		fmt.Fprintln(os.Stderr, line)
	}
	return confirm(question)
}

func agentRemoveCommand() *cobra.Command {
	return installCommand("remove", "Undo add", (*setup.Agent).Remove)
}

// A settingsChange adds cordon to an agent's settings, or removes it. An empty project stands for the user's own.
type settingsChange func(a *setup.Agent, project string) (setup.Report, error)

// installCommand returns "agent add" or "agent remove".
func installCommand(verb, short string, change settingsChange) *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use: verb + " NAME", Short: short, Args: checkAgentName, ValidArgs: agent.Names,
		RunE: func(_ *cobra.Command, args []string) error {
			a, err := setup.Open(args[0])
			if err != nil {
				return err
			}
			here, err := new(options).sketch()
			if err != nil {
				return err
			}
			var project string
			if inProject {
				project = here.Workspace
			}
			if inProject && project == "" {
				cause := "--project needs a project, and " + hostfs.Shorten(here.Dir, here.Home) + " is none"
				return usageError(cause, "change to its folder")
			}

			// The files that were changed before an error are listed too.
			report, err := change(a, project)
			var out table
			for _, path := range report.Changed {
				out.row("changed " + path)
			}
			if err == nil {
				a.ShowResult(&out.text, here, report, verb == "add")
			}
			return cmp.Or(out.print(), err)
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "change this project's settings instead of yours")
	return cmd
}

func agentStatusCommand(status *int) *cobra.Command {
	return &cobra.Command{
		Use:   "status [NAME]...",
		Short: "Check that an agent which is started here has its commands confined",
		Long: "Check that an agent which is started here has its commands confined. The exit status is 1 if not.\n" +
			"Without a name, check each that has been added.",
		ValidArgs: agent.Names,
		RunE: func(_ *cobra.Command, names []string) error {
			areConfined, err := checkAgents(names)
			if !areConfined {
				*status = 1
			}
			return err
		},
	}
}

// checkAgents prints the status of the named agents, or of all if none is named.
// It reports whether cordon has been added to at least one of them, and no problem was found.
func checkAgents(names []string) (areConfined bool, err error) {
	here, err := new(options).sketch()
	if err != nil {
		return false, err
	}
	checksAll := len(names) == 0
	if checksAll {
		names = agent.Names
	}
	var out table
	var anyAdded, anyProblem bool
	for _, name := range names {
		a, err := setup.Open(name)
		if err != nil {
			return false, err
		}
		found := a.Inspect(here.Dir, here.Session.Project)
		if checksAll && !found.Added && len(found.Findings) == 1 {
			out.row(name + ": not added") // The one finding says no more than this.
			continue
		}
		if found.Added {
			anyAdded = true
			found.Findings = append(found.Findings, tryCommand(a, here.Dir))
		}
		anyProblem = anyProblem || found.HasFailed()
		out.row(name + ":")
		found.Show(&out.text)
	}
	return anyAdded && !anyProblem, out.print()
}

// tryCommand confines "true" as the agent would, to find out whether the policy and the machine let any command run.
func tryCommand(a *setup.Agent, dir string) setup.Finding {
	command, err := a.Trial(dir)
	if err != nil {
		return setup.RunFailure(err, hintOf(err))
	}
	opts := options{request: command.Request, json: true} // This captures the output and the notes.
	end := opts.confine(append([]string{cmp.Or(command.Shell, bashOr("/bin/sh"))}, command.Arguments...))
	command.Finish()
	if end.err != nil {
		return setup.RunFailure(end.err, hintOf(end.err))
	}
	if end.ExitCode != 0 {
		return setup.RunFailure(fmt.Errorf("a shell that was to do nothing has exited with %d", end.ExitCode), "")
	}
	return setup.Finding{Subject: "run", Text: "a command ran in the " + end.Tier + " tier"}
}
