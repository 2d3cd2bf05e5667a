package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent"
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
		installCommand("add", "Confine each command that the agent issues from now on", (*agent.Agent).Add),
		installCommand("remove", "Undo add", (*agent.Agent).Remove),
		agentStatusCommand(status), agentRunCommand(status),
	)
	return cmd
}

func namesAnAgent(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 1 && cmd.Name() != "run" {
		return usageError(cmd.Name()+" takes the name of one agent", "the agents are "+strings.Join(agent.Names, ", "))
	}
	return nil
}

func installCommand(verb, short string, do func(*agent.Agent, string) (agent.Report, error)) *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use: verb + " NAME", Short: short, Args: namesAnAgent, ValidArgs: agent.Names,
		RunE: func(_ *cobra.Command, args []string) error {
			a, err := agent.Open(args[0])
			if err != nil {
				return err
			}
			here, err := new(options).sketch()
			if err != nil {
				return err
			}
			project := ""
			if inProject {
				if project = here.Workspace; project == "" {
					return usageError("--project needs a project, and "+hostfs.Shorten(here.Dir, here.Home)+" is none", "change to its folder")
				}
			}
			report, err := do(a, project)
			var out table
			for _, path := range report.Changed {
				out.row("changed " + path)
			}
			if err == nil {
				concludeInstall(&out, a, here, report, verb == "add")
			}
			return cmp.Or(out.print(), err)
		},
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "change this project's settings instead of yours")
	return cmd
}

func concludeInstall(out *table, a *agent.Agent, here *policy.Spec, report agent.Report, added bool) {
	if len(report.Changed) == 0 {
		out.row("nothing needed to change")
	}
	for _, note := range report.Notes {
		out.row("note: " + note)
	}
	status := a.Inspect(here.Dir, here.Session.Project)
	wrong := slices.DeleteFunc(status.Findings, func(f agent.Finding) bool { return f.Remedy == "" })
	switch {
	case !added && status.Added:
		out.row("cordon is still in other settings of " + a.Title() + "'s; see cordon agent status " + a.Name)
	case !added:
		out.row("from its next start, " + a.Title() + " runs its commands unconfined")
	case len(wrong) == 0:
		out.row("from its next start, " + a.Title() + " runs each command confined")
	default:
		out.row("before " + a.Title() + " runs its commands confined here:")
		showFindings(out, wrong)
	}
}

func showFindings(out *table, findings []agent.Finding) (allWell bool) {
	allWell = true
	for _, f := range findings {
		if f.Remedy == "" {
			out.row("", "ok", f.Subject, f.Text)
			continue
		}
		out.row("", "WRONG", f.Subject, f.Text)
		out.row("", "", "", f.Remedy)
		allWell = false
	}
	return allWell
}

func agentStatusCommand(status *int) *cobra.Command {
	return &cobra.Command{
		Use: "status [NAME]...", Short: "Check that an agent which is started here has its commands confined", ValidArgs: agent.Names,
		Long: "Check that an agent which is started here has its commands confined. The exit status is 1 if not.\n" +
			"Without a name, check each that has been added.",
		RunE: func(_ *cobra.Command, named []string) error {
			here, err := new(options).sketch()
			if err != nil {
				return err
			}
			names := named
			if len(names) == 0 {
				names = agent.Names
			}
			var out table
			anyAdded := false
			for _, name := range names {
				a, err := agent.Open(name)
				if err != nil {
					return err
				}
				found := a.Inspect(here.Dir, here.Session.Project)
				if anyAdded = anyAdded || found.Added; !found.Added && len(found.Findings) == 1 && len(named) == 0 {
					out.row(name + ": not added")
					continue
				}
				if out.row(name + ":"); found.Added {
					found.Findings = append(found.Findings, tryCommand())
				}
				if !showFindings(&out, found.Findings) {
					*status = 1
				}
			}
			if !anyAdded {
				*status = 1
			}
			return out.print()
		},
	}
}

// tryCommand is the chain's last link: the policy and the machine.
func tryCommand() agent.Finding {
	end := (&options{json: true}).confine([]string{"true"})
	if end.err != nil || end.ExitCode != 0 {
		return agent.Finding{Subject: "run", Text: fmt.Sprint("no command can run here: ", end.err), Remedy: cmp.Or(hintOf(end.err), "see cordon doctor")}
	}
	return agent.Finding{Subject: "run", Text: "a command ran in the " + end.Tier + " tier"}
}

func agentRunCommand(status *int) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use: "run [flags] NAME [ARG...]", Short: "Run the agent itself confined, with its file tools and MCP servers", Args: namesAnAgent, ValidArgs: agent.Names,
		RunE: func(_ *cobra.Command, args []string) error {
			a, err := agent.Open(args[0])
			if err != nil {
				return err
			}
			argv, notes, err := a.Whole(&opts.request, args[1:])
			if err == nil {
				err = opts.labels.Set("agent=" + a.Name)
			}
			if err != nil {
				return err
			}
			opts.printNotes(notes)
			opts.wholeAgent = a
			*status = opts.run(argv)
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().SortFlags = false
	opts.addPolicyFlags(cmd.Flags())
	opts.addLabelFlag(cmd.Flags())
	return cmd
}
