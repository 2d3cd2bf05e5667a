package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/logview"
	"cordon/internal/front/agent"
	"cordon/internal/supervise/run"
)

// logOptions holds the flags of "cordon log".
type logOptions struct {
	options
	all, denied  bool
	follow       bool
	since        onceValue
	wantedLabels []string
	last         int
}

// tableRows is how many runs a table shows unless --last says otherwise.
const tableRows = 30

// errTampered is a finding of "cordon log verify" rather than a failure of cordon, so its exit status is 1.
var errTampered = errors.New("the log is not as it was written")

func logCommand() *cobra.Command {
	var opts logOptions
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List this project's runs",
		Example: "  cordon log --denied --since 2h\n" +
			"  cordon log --follow\n" +
			"  cordon log --all --label agent=claude --json\n" +
			"  cordon log show 3f9a\n" +
			"  cordon log verify",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			here, filter, err := opts.filter()
			if err != nil {
				return err
			}
			hasLast := cmd.Flags().Changed("last")
			switch {
			case opts.follow && hasLast:
				return opts.followLog(here, filter, &opts.last)
			case opts.follow:
				return opts.followLog(here, filter, nil)
			case !hasLast && !opts.json:
				opts.last = tableRows
			}
			return opts.list(here, filter)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&opts.all, "all", false, "list the runs of every project")
	flags.BoolVar(&opts.denied, "denied", false, "show what was refused, and the command that allows it")
	flags.BoolVarP(&opts.follow, "follow", "f", false, "show refusals as they happen; on a terminal, ask about each")
	flags.Var(&opts.since, "since", "only runs since `WHEN`: 2h, 3 days, 2026-01-31 or '2026-01-31 14:00'")
	flags.StringArrayVar(&opts.wantedLabels, "label", nil, "only runs with this label: `KEY[=VALUE]`")
	flags.IntVarP(&opts.last, "last", "n", 0, "only the last `N` runs; 0 for all (a table shows 30)")
	opts.addRootFlag(flags)
	cmd.PersistentFlags().BoolVar(&opts.json, "json", false, "print one JSON object a run, or with --follow a refusal")

	cmd.AddCommand(&cobra.Command{
		Use: "show ID", Short: "Show one run; the start of its id will do", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return opts.show(args[0]) },
	})
	cmd.AddCommand(&cobra.Command{
		Use: "verify", Short: "Check that no entry was edited, removed or reordered", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return opts.verify() },
	})
	return cmd
}

func logReadError(here *policy.Spec, err error) error {
	return fmt.Errorf("cannot read the log in %s: %w", audit.FolderName(here), err)
}

func readLog(here *policy.Spec, isWanted func(*audit.Start) bool) ([]*audit.Run, error) {
	runs, edited, err := audit.Read(audit.Folder(here), isWanted)
	if edited > 0 {
		printNote("entries that were edited are left out; see cordon log verify")
	}
	if err != nil {
		return nil, logReadError(here, err)
	}
	return runs, nil
}

// findLog returns a Spec that says where the log is.
func (o *logOptions) findLog() (*policy.Spec, error) {
	if run.IsInside() {
		return nil, usageError("this is inside cordon, which cannot see the log", "run cordon log outside the sandbox")
	}
	return o.sketch()
}

func (o *logOptions) list(here *policy.Spec, filter logview.Filter) error {
	runs, err := readLog(here, filter.Matches)
	if err != nil {
		return err
	}
	if o.denied {
		runs = slices.DeleteFunc(runs, func(r *audit.Run) bool { return !logview.WasDenied(r) })
	}
	earlier := 0
	if o.last > 0 {
		earlier = max(len(runs)-o.last, 0)
	}
	switch {
	case o.json:
		return printObjects(runs[earlier:]...)
	case len(runs) == 0 && o.all:
		printNote("no run matches")
		return nil
	case len(runs) == 0:
		printNote("no run of this project matches; --all looks at every project")
		return nil
	case earlier > 0:
		printNote(fmt.Sprintf("%d earlier runs are left out; --last 0 shows all", earlier))
	}
	list := logview.List{Here: here, WithProject: o.all, WithDenials: o.denied, Unwrap: agent.Issued}
	return list.Print(os.Stdout, runs[earlier:])
}

// filter returns where the log is, and which of its runs the flags choose.
func (o *logOptions) filter() (here *policy.Spec, filter logview.Filter, err error) {
	if o.last < 0 {
		return nil, filter, usageError("--last takes no negative number", "write 0 for all runs")
	}
	filter.Labels = o.wantedLabels
	filter.Since, err = logview.ParseSince(string(o.since), time.Now())
	if err != nil {
		return nil, filter, err
	}
	here, err = o.findLog()
	if !o.all {
		filter.Project = here
	}
	return here, filter, err
}

func (o *logOptions) show(id string) error {
	here, err := o.findLog()
	if err != nil {
		return err
	}
	runs, err := readLog(here, func(s *audit.Start) bool { return id != "" && strings.HasPrefix(s.ID, id) })
	switch {
	case err != nil:
		return err
	case len(runs) == 0:
		return usageError(fmt.Sprintf("no run's id starts with %q", id), "cordon log --all lists them")
	case len(runs) > 1:
		return usageError(fmt.Sprintf("%d runs' ids start with %q", len(runs), id), "give more of the id")
	case o.json:
		return printObjects(runs[0])
	}
	return logview.Show(os.Stdout, runs[0], here.Home)
}

func (o *logOptions) verify() error {
	if o.json {
		return usageError("--json does not apply to verify", "its exit status is 0 or 1")
	}
	here, err := o.findLog()
	if err != nil {
		return err
	}
	verdict, err := audit.Verify(audit.Folder(here))
	if err != nil {
		return logReadError(here, err)
	}
	err = logview.Verification(os.Stdout, verdict)
	if verdict.FaultCount > 0 {
		return errors.Join(err, fmt.Errorf("%w: %s", errTampered, audit.FolderName(here)))
	}
	return err
}
