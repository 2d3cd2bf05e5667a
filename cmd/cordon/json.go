package main

import (
	"os"

	"cordon/internal/explain/audit"
	"cordon/internal/explain/display"
	"cordon/internal/explain/report"
	"cordon/internal/front/doctor"
)

// printJSON prints the outcome of a run for --json. An empty list is [] there, and never null.
func printJSON(end outcome) error {
	r := report.Report{
		ID:             end.id,
		ExitCode:       end.ExitCode,
		Signal:         report.OrNull(report.SignalName(end.Signal)),
		Limit:          report.OrNull(end.Limit),
		Stdout:         end.Stdout,
		Stderr:         end.Stderr,
		Truncated:      end.Truncated,
		DurationMS:     end.Duration.Milliseconds(),
		MaxMemoryBytes: end.MaxMemory,
		Tier:           report.OrNull(end.Tier),
		NotEnforced:    append([]string{}, end.NotEnforced...),
		Notes:          append([]string{}, end.notes...),
	}
	var workspace string
	if end.spec != nil {
		workspace = end.spec.Workspace
	}
	r.SetSummary(end.Summary, workspace)
	if end.err != nil {
		r.Error = end.err.Error()
		r.Hint = hintOf(end.err)
	}
	return printObjects(&r)
}

// printObjects prints one line of JSON for each object. Its types are those whose JSON users rely on.
func printObjects[T report.Report | audit.Run | doctor.Report](objects ...*T) error {
	return display.JSONLines(os.Stdout, objects...)
}
