package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cordon/internal/explain/display"
	"cordon/internal/front/allow"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
)

// allowOptions holds the flags of "cordon allow".
type allowOptions struct {
	options
	// granting holds the flags that name grants. They are kept out of the request, whose policy they are to join.
	granting           config.Flags
	lifetime           string
	user, list, remove bool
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
			"  cordon allow --list\n" +
			"  cordon allow --remove --net api.example.com",
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			if len(words) > 0 {
				return usageError("cordon allow takes only flags", "put --net before a host, --read or --write before "+
					"a path, and each flag before one value; a program named allow runs with: cordon -- allow")
			}
			return opts.allow()
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, flag := range config.GrantingFlags() {
		flags.Var(&keyFlag{flag, &opts.granting}, flag.Name, flag.Usage)
	}
	flags.Var((*onceValue)(&opts.lifetime), "for", "let the grant end after `DURATION`, such as 1h or '2 days'")
	flags.BoolVar(&opts.user, "user", false, "for every project")
	flags.BoolVar(&opts.remove, "remove", false, "remove the grants that the flags name")
	flags.BoolVar(&opts.list, "list", false, "list the grants that hold here")
	flags.BoolVar(&opts.json, "json", false, "with --list, print one JSON object for each")
	opts.addRootFlag(flags)
	return cmd
}

func (o *allowOptions) allow() error {
	namesGrant := slices.ContainsFunc(config.GrantingFlags(), func(flag config.Flag) bool {
		return len(o.granting.Get(flag.Key)) > 0
	})
	switch {
	case o.list && (namesGrant || o.remove || o.lifetime != ""):
		return usageError("--list takes no grant, no --remove and no --for", "ask for one or the other")
	case o.list:
		return o.listGrants()
	case o.json:
		return usageError("--json goes with --list", "run: cordon allow --list --json")
	case !namesGrant:
		return usageError("no flag names a grant", "add one such as --net HOST or --read PATH; see cordon allow --help")
	case o.remove && o.lifetime != "":
		return usageError("--remove takes no --for", "to shorten a grant, allow it again with --for")
	case o.remove:
		return printDone(allow.Remove(o.requestHere(), o.granting, o.user))
	}
	return o.addGrants()
}

func (o *allowOptions) addGrants() error {
	var expires time.Time
	if o.lifetime != "" {
		lifetime, err := config.ParseDuration(o.lifetime)
		if err != nil || lifetime == 0 {
			return usageError("--for: "+o.lifetime+" is no time for which a grant could last",
				"write a number and a unit, such as 30m, 1h or '2 days'; without --for it lasts until it is removed")
		}
		expires = time.Now().Add(lifetime)
	}
	wanted, err := allow.FromFlags(o.requestHere(), o.granting)
	if err != nil {
		return err
	}
	for i := range wanted {
		wanted[i].Expires = expires
		if o.user {
			wanted[i].Scope = grants.ForUser
		}
	}
	return printDone(allow.ApplyAll(o.requestHere(), wanted))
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
	if o.user {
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
