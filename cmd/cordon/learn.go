package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"cordon/internal/explain/notes"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// learnCommand sets *status to the command's.
func learnCommand(status *int) *cobra.Command {
	opts := options{learning: true}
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
			end := opts.confine(words)
			if end.Tier != "" {
				end.err = errors.Join(end.err, opts.propose(end))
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

// resetTerminal undoes the ways in which the command could keep the real question
// out of sight behind one of its own: an open sequence, held output, other glyphs,
// margins, attributes and colours.
const resetTerminal = "\x18\x1b\\" + "\x1b[?2026l\x1b[4i" + "\x0f\x1b(B" + "\x1b[!p\x1b7\x1b[r\x1b8\x1b[?7h" + "\x1b[0m" +
	"\x1b]104\a\x1b]110\a\x1b]111\a" + "\x1b[J"

func (o *options) propose(end outcome) error {
	proposal := notes.Propose(end.Summary.Denials, end.View)
	canAsk := len(proposal.Grants) > 0 && end.spec.Workspace != "" && run.OnTerminal()
	if canAsk {
		fmt.Fprint(os.Stderr, resetTerminal+"\r\ncordon: the command has ended, and lacked these rules:\n")
	}
	if _, err := fmt.Print(proposal.TOML(printable)); err != nil {
		return fmt.Errorf("cannot print the proposal: %w", err)
	}
	var notes []string
	if !end.Watched {
		notes = append(notes, "this system gave cordon no seccomp listener, so only the command line was examined")
	}
	if count := end.Summary.LeftOut["denials"]; count > 0 {
		notes = append(notes, strconv.Itoa(count)+" more refusals did not fit; learn again with these rules")
	} else if end.ExitCode != 0 && len(proposal.Grants) > 0 {
		notes = append(notes, "the command failed, and may need more once it gets further; learn again with these rules")
	}
	o.printNotes(notes)

	if !canAsk || !confirm("add these rules to .cordon.toml?") {
		return nil
	}
	name, trusted, err := loader.Amend(o.request, end.spec.Workspace, proposal.Grants)
	switch {
	case err != nil:
		return err
	case trusted:
		printLine("note", "added them to "+name+", and trusted it")
	default:
		printLine("note", "added them to "+name+"; the rest of it is not trusted, so read it and run: cordon trust")
	}
	return nil
}

func confirm(question string) bool {
	if run.DiscardTyped() != nil {
		return false
	}
	fmt.Fprint(os.Stderr, "cordon: "+question+" [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func initCommand() *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a .cordon.toml for this project",
		Long: "Write a short .cordon.toml for the toolchains that this project uses.\n" +
			"It hides the secrets that cordon would not find by itself, and needs no trust.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			opts.request.Environ = os.Environ()
			survey, err := loader.Init(opts.request)
			if err != nil {
				return err
			}
			opts.printNotes(survey.Notes)
			var out table
			out.row("wrote " + survey.File)
			if len(survey.Toolchains) > 0 {
				out.row("", "found", strings.Join(survey.Toolchains, ", "))
			}
			for _, path := range survey.Hidden {
				out.row("", "hides", path)
			}
			for _, mirror := range survey.Mirrors {
				out.row("", "offers", string(mirror.Key)+" "+mirror.Value+", in a comment")
			}
			return out.print()
		},
	}
	opts.addRootFlag(cmd.Flags())
	return cmd
}
