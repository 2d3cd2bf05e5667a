package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/audit"
	"cordon/internal/resolve/config"
)

// A logQuery is the flags of cordon log.
type logQuery struct {
	options
	all, denied bool
	since       filled
	labelled    []string
	last        int
}

// tableRows is how many runs a table shows unless --last says otherwise.
const tableRows = 30

func logCommand() *cobra.Command {
	var q logQuery
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List this project's runs",
		Example: "  cordon log --denied --since 2h\n" +
			"  cordon log --all --label agent=claude --json\n" +
			"  cordon log show 3f9a\n" +
			"  cordon log verify",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("last") && !q.json {
				q.last = tableRows
			}
			return q.list()
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&q.all, "all", false, "list the runs of every project")
	flags.BoolVar(&q.denied, "denied", false, "only runs that were refused something")
	flags.Var(&q.since, "since", "only runs since `WHEN`: 2h, 3 days, 2026-01-31 or '2026-01-31 14:00'")
	flags.StringArrayVar(&q.labelled, "label", nil, "only runs with this label: `KEY[=VALUE]`")
	flags.IntVarP(&q.last, "last", "n", 0, "only the last `N` runs; 0 for all (a table shows 30)")
	q.addRootFlag(flags)
	cmd.PersistentFlags().BoolVar(&q.json, "json", false, "print one JSON object a run")

	cmd.AddCommand(&cobra.Command{
		Use: "show ID", Short: "Show one run; the start of its id will do", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return q.show(args[0]) },
	}, &cobra.Command{
		Use: "verify", Short: "Check that no entry was edited, removed or reordered", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return q.verify() },
	})
	return cmd
}

func readLog(here *policy.Spec, wanted func(*audit.Start) bool) ([]*audit.Run, error) {
	runs, edited, err := audit.Read(audit.Folder(here), wanted)
	if edited > 0 {
		printLine("note", "entries that were edited are left out; see cordon log verify")
	}
	return runs, unreadableLog(here, err)
}

func unreadableLog(here *policy.Spec, err error) error {
	if err != nil {
		return fmt.Errorf("cannot read the log in %s: %w", hostfs.Shorten(audit.Folder(here), here.Home), err)
	}
	return nil
}

func (q *logQuery) list() error {
	here, err := q.sketch()
	if err != nil {
		return err
	}
	since, err := parseSince(string(q.since), time.Now())
	if err != nil {
		return err
	}
	if q.last < 0 {
		return usageError("--last takes no negative number", "write 0 for all runs")
	}
	runs, err := readLog(here, func(s *audit.Start) bool {
		inProject := s.Workspace == here.Workspace && (s.Workspace != "" || s.Dir == here.Dir)
		return (q.all || inProject) && !s.Time.Before(since) && hasLabels(s, q.labelled)
	})
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(r *audit.Run) bool { return q.denied && (!r.Ended || len(r.Denials) == 0 && r.Error == "") })
	earlier := 0
	if q.last > 0 {
		earlier = max(len(runs)-q.last, 0)
	}
	switch {
	case q.json:
		return printObjects(runs[earlier:]...)
	case len(runs) == 0 && q.all:
		printLine("note", "no run matches")
		return nil
	case len(runs) == 0:
		printLine("note", "no run of this project matches; --all looks at every project")
		return nil
	case earlier > 0:
		printLine("note", strconv.Itoa(earlier)+" earlier runs are left out; --last 0 shows all")
	}
	return listRuns(runs[earlier:], here, q.all).print()
}

func hasLabels(s *audit.Start, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(pair string) bool {
		key, value, hasValue := strings.Cut(pair, "=")
		found, ok := s.Labels[key]
		return !ok || hasValue && found != value
	})
}

// parseSince reads a time, or how long ago one was.
func parseSince(text string, now time.Time) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if when, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return when, nil
		}
	}
	ago, err := config.ParseDuration(strings.TrimSuffix(text, " ago"))
	if err != nil {
		return now, usageError(fmt.Sprintf("--since: %q is neither a duration nor a date", text), "write 2h, '3 days', today, 2026-01-31 or '2026-01-31 14:00'")
	}
	return now.Add(-ago), nil
}

func (q *logQuery) show(id string) error {
	here, err := q.sketch()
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
	case q.json:
		return printObjects(runs[0])
	}
	return showRun(runs[0], here).print()
}

// errTampered is the one error of a subcommand that is not cordon's failure.
var errTampered = errors.New("the log is not as it was written")

func (q *logQuery) verify() error {
	if q.json {
		return usageError("--json does not apply to verify", "its exit status is 0 or 1")
	}
	here, err := q.sketch()
	if err != nil {
		return err
	}
	verdict, err := audit.Verify(audit.Folder(here))
	if err != nil {
		return unreadableLog(here, err)
	}
	var out table
	for _, fault := range verdict.Faults {
		out.row(fault)
	}
	if more := verdict.FaultCount - len(verdict.Faults); more > 0 {
		out.row(fmt.Sprintf("and %d more faults", more))
	}
	if verdict.FaultCount > 0 {
		return errors.Join(out.print(), fmt.Errorf("%w: %s", errTampered, hostfs.Shorten(audit.Folder(here), here.Home)))
	}
	out.row(fmt.Sprintf("%d entries are intact", verdict.Entries))
	if verdict.Torn > 0 {
		out.row(fmt.Sprintf("lines that a crash left unfinished: %d", verdict.Torn))
	}
	if verdict.Entries > 0 {
		out.row("the last one's hash is " + verdict.Last)
	}
	return out.print()
}
