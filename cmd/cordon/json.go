package main

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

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
		Signal:         orNull(signalName(end.Signal)),
		Limit:          orNull(end.Limit),
		Stdout:         end.Stdout,
		Stderr:         end.Stderr,
		Truncated:      end.Truncated,
		DurationMS:     end.Duration.Milliseconds(),
		MaxMemoryBytes: end.MaxMemory,
		Tier:           orNull(end.Tier),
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

// orNull returns what JSON spells as the text, or as null if the text is empty.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// signalName returns a name such as "SIGTERM", or "SIG34" for a real-time signal, or "" for no signal.
func signalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" || signal == 0 {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}
