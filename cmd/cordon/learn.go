package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"cordon/internal/base/policy"
	"cordon/internal/explain/author"
	"cordon/internal/explain/display"
	"cordon/internal/explain/notes"
	"cordon/internal/front/asking"
	"cordon/internal/front/terminal"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// learnCommand returns "cordon learn", which sets *status to the exit status of the command that it has run.
func learnCommand(status *int) *cobra.Command {
	opts := options{learning: true, request: loader.Request{WatchReads: true}}
	cmd := &cobra.Command{
		Use:   "learn [flags] [--] COMMAND [ARG...]",
		Short: "Run a command confined, and propose the rules that it lacked",
		Long: "Run a command confined, watching its reads too, and print the smallest policy\n" +
			"that would have allowed what was refused. The command's own output goes to stderr.\n" +
			"On a terminal, cordon then offers to add the rules to this project's .cordon.toml.",
		Example: "  cordon learn -- python3 train.py\n  cordon learn -c 'make test' > proposal.toml",
		RunE: func(_ *cobra.Command, words []string) error {
			if len(words) == 0 {
				return usageError("there is no command to learn from", "try: cordon learn -- make test")
			}
			modes := terminal.ModesOf(os.Stderr)
			end := opts.confine(words)
			if hasStarted := end.Tier != ""; hasStarted {
				end.err = errors.Join(end.err, opts.propose(end, modes))
			}
			if end.err != nil {
				end.ExitCode = max(end.ExitCode, 1)
			}
			*status = opts.finish(end)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	opts.addCommandFlags(flags)
	return cmd
}

// propose prints the rules that the command lacked. On a terminal it offers to add them to the project's policy.
// before are the terminal's modes from before the command.
func (o *options) propose(end outcome, before terminal.Modes) error {
	proposal := notes.Propose(end.Summary.Denials, end.View)
	canAsk := len(proposal.Grants) > 0 && end.spec.Workspace != "" && run.OnTerminal()
	if canAsk {
		if err := announceProposal(before); err != nil {
			return err
		}
	}
	if _, err := fmt.Print(proposal.TOML(display.Printable)); err != nil {
		return fmt.Errorf("cannot print the proposal: %w", err)
	}
	o.printNotes(caveats(end, len(proposal.Grants) > 0))
	if !canAsk || !confirm("add these rules to .cordon.toml?") {
		return nil
	}
	return o.amendPolicy(end.spec.Workspace, proposal.Grants)
}

// announceProposal takes the terminal back from the command, which may have tried to hide what cordon prints next.
func announceProposal(before terminal.Modes) error {
	screen, err := terminal.Open()
	if err != nil {
		return err
	}
	defer screen.Close()
	asking.ReleaseSignals()
	if err := screen.Reclaim(before); err != nil {
		return err
	}
	return screen.Say("the command has ended, and lacked these rules:")
}

// caveats returns the reasons why a proposal may be incomplete.
func caveats(end outcome, hasGrants bool) []string {
	var lines []string
	if !end.Watched {
		lines = append(lines, "this system gave cordon no seccomp listener, so only the command line was examined")
	}
	if count := end.Summary.LeftOut["denials"]; count > 0 {
		lines = append(lines, strconv.Itoa(count)+" more refusals did not fit; learn again with these rules")
	} else if end.ExitCode != 0 && hasGrants {
		lines = append(lines,
			"the command failed, and may need more once it gets further; learn again with these rules")
	}
	return lines
}

// amendPolicy adds grants to the .cordon.toml of workspace, and tells the user whether the file is trusted now.
func (o *options) amendPolicy(workspace string, grants []policy.Grant) error {
	host, err := config.NewHost(o.request.Dir, os.Environ())
	if err != nil {
		return err
	}
	name, trusted, err := author.Amend(host, workspace, grants)
	switch {
	case err != nil:
		return err
	case trusted:
		printNote("added them to " + name + ", and trusted it")
	default:
		printNote("added them to " + name + "; the rest of it is not trusted, so read it and run: cordon trust")
	}
	return nil
}
