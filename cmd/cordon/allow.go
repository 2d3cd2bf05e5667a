package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"cordon/internal/explain/display"
	"cordon/internal/front/allow"
	"cordon/internal/front/consent"
	"cordon/internal/front/terminal"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
)

// allowOptions holds the flags of "cordon allow".
type allowOptions struct {
	options
	wish         allow.Wish
	list, remove bool
	changes      []string
}

func allowCommand(status *int) *cobra.Command {
	var opts allowOptions
	cmd := &cobra.Command{
		Use:   "allow [flags]",
		Short: "Allow a host, a path or more for this project's commands",
		Long: "Allow a host, a path or more for the commands in all of this repository's worktrees and branches.\n" +
			"The grant is stored outside the repository. With no flags, pick from what was refused lately.",
		Example: "  cordon allow --net api.example.com\n" +
			"  cordon allow --for 1h --read ~/data\n" +
			"  cordon allow --user --host-port 5432\n" +
			"  cordon allow --change .mcp.json\n" +
			"  cordon allow --list\n" +
			"  cordon allow --remove --net api.example.com",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if len(words) > 0 {
				return usageError("cordon allow takes only flags", allow.Meant(words[0]))
			}
			hasOnlyRoot := cmd.Flags().NFlag() == 1 && cmd.Flags().Changed("root")
			if cmd.Flags().NFlag() > 0 && !hasOnlyRoot {
				return opts.allow()
			}
			*status, err = opts.pickRefusals()
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, flag := range config.GrantingFlags() {
		flags.Var(&keyFlag{flag, &opts.wish.Flags}, flag.Name, flag.Usage)
	}
	flags.StringArrayVar(&opts.changes, "change", nil, "show and apply the held changes at and beneath `PATH`")
	flags.Var((*onceValue)(&opts.wish.Lifetime), "for", "let the grant end after `DURATION`, such as 1h or '2 days'")
	flags.BoolVar(&opts.wish.ForUser, "user", false, "for every project")
	flags.BoolVar(&opts.remove, "remove", false, "remove the grants that the flags name")
	flags.BoolVar(&opts.list, "list", false, "list the grants that hold here")
	flags.BoolVar(&opts.json, "json", false, "with --list, print one JSON object for each")
	opts.addRootFlag(flags)
	return cmd
}

func (o *allowOptions) allow() error {
	namesGrant := o.wish.NamesGrant()
	switch {
	case len(o.changes) > 0 && (namesGrant || o.list || o.remove || o.json || o.wish.ForUser || o.wish.Lifetime != ""):
		return usageError("--change takes no other flag but --root", "to drop a held change: cordon review discard PATH")
	case len(o.changes) > 0:
		here, err := o.sketch()
		if err != nil {
			return err
		}
		return printDone(consent.Allow(here, o.changes, terminal.PatchScreen(os.Stdout, isTerminal(os.Stdout))))
	case o.list && (namesGrant || o.remove || o.wish.Lifetime != ""):
		return usageError("--list takes no grant, no --remove and no --for", "ask for one or the other")
	case o.list:
		return o.listGrants()
	case o.json:
		return usageError("--json goes with --list", "run: cordon allow --list --json")
	case !namesGrant:
		return usageError("no flag names a grant", "add one such as --net HOST or --read PATH; see cordon allow --help")
	case o.remove && o.wish.Lifetime != "":
		return usageError("--remove takes no --for", "to shorten a grant, allow it again with --for")
	case o.remove:
		return printDone(allow.Remove(o.requestHere(), o.wish))
	}
	return printDone(allow.Add(o.requestHere(), o.wish))
}

// printDone prints the lines that tell what was done, even if the rest has failed.
func printDone(lines []string, err error) error {
	var out table
	out.lines(lines)
	return errors.Join(err, out.print())
}

func (o *allowOptions) listGrants() error {
	entries, notes, err := allow.List(o.requestHere())
	if err != nil {
		return err
	}
	o.printNotes(notes)
	if o.wish.ForUser {
		entries = slices.DeleteFunc(entries, func(e *allow.Entry) bool { return e.Scope != grants.ForUser.String() })
	}
	if o.json {
		return display.JSONLines(os.Stdout, entries...)
	}
	var out table
	if len(entries) == 0 {
		out.row("there are no grants here")
	}
	for _, e := range entries {
		out.row(e.Cells()...)
	}
	return out.print()
}
