// Package logview chooses runs from the log, and writes them for people. Package audit stores and reads the log.
package logview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
)

// A table shows this many characters of a run's id, and of its command.
const (
	idWidth      = 8
	commandWidth = 100
)

// A List says how to write a table with one row for each run.
type List struct {
	// Here is where the reader is.
	Here *policy.Spec
	// WithProject adds a column for the project. WithDenials adds lines under each row, for what the run was refused.
	WithProject, WithDenials bool
	// Unwrap returns the model's own command, given the script in which an agent has wrapped it.
	Unwrap func(script string) string
}

// Print writes the table.
func (l List) Print(w io.Writer, runs []*audit.Run) error {
	withLabels := slices.ContainsFunc(runs, func(r *audit.Run) bool { return len(r.Labels) > 0 })
	var out display.Table
	addRow := func(cells []string, project, labels, command string) {
		if l.WithProject {
			cells = append(cells, project)
		}
		if withLabels {
			cells = append(cells, labels)
		}
		out.Row(append(cells, command)...)
	}
	addRow([]string{"ID", "STARTED", "EXIT", "TOOK", "DENIED"}, "PROJECT", "LABELS", "COMMAND")
	for _, r := range runs {
		project := hostfs.Shorten(cmp.Or(r.Workspace, r.Dir), l.Here.Home)
		addRow(firstCells(r), project, Labels(r.Labels), l.shortCommand(r))
	}
	if !l.WithDenials {
		return out.Print(w)
	}

	// The rows are aligned first, as the lines between them have no columns.
	var aligned strings.Builder
	if err := out.Print(&aligned); err != nil {
		return err
	}
	rows := strings.SplitAfter(aligned.String(), "\n")
	text := rows[:1:1]
	stored := storedGrants{}
	for i, r := range runs {
		text = append(text, rows[i+1])
		for _, line := range refusalLines(r, l.Here, stored) {
			text = append(text, "    "+display.Printable(line)+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(text, ""))
	return err
}

func shortID(run *audit.Start) string { return run.ID[:min(len(run.ID), idWidth)] }

// firstCells returns the cells of the columns that every table has, but for the command.
func firstCells(r *audit.Run) []string {
	id := shortID(&r.Start)
	started := r.Time.Local().Format(time.DateTime)
	denied := strconv.Itoa(deniedCount(r))
	if !r.Ended {
		return []string{id, started, "no end", "", denied}
	}
	return []string{id, started, exitText(r.End), durationText(r.DurationMS), denied}
}

func (l List) shortCommand(r *audit.Run) string {
	command := []rune(commandLine(r.Argv))
	isAgentsScript := r.Labels["agent"] != "" && len(r.Argv) == 3 && r.Argv[1] == "-c"
	if isAgentsScript {
		command = []rune(l.Unwrap(r.Argv[2]))
	}
	if len(command) > commandWidth {
		return string(command[:commandWidth-1]) + "…"
	}
	return string(command)
}

// Labels returns a run's labels as sorted KEY=VALUE pairs, separated by spaces.
func Labels(labels map[string]string) string {
	var pairs []string
	for key, value := range labels {
		pairs = append(pairs, key+"="+value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

// exitText returns the exit status, followed by the limit or the signal that caused it.
func exitText(end *audit.End) string {
	if cause := cmp.Or(end.Limit, end.Signal); cause != nil {
		return fmt.Sprintf("%d %s", end.ExitCode, *cause)
	}
	return strconv.Itoa(end.ExitCode)
}

func durationText(milliseconds int64) string {
	return (time.Duration(milliseconds) * time.Millisecond).String()
}

func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = shell.Quote(arg)
	}
	return strings.Join(words, " ")
}
