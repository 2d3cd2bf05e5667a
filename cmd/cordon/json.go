package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/explain/audit"
	"cordon/internal/explain/report"
	"cordon/internal/front/doctor"
)

func printJSON(end outcome) error {
	r := report.Report{
		ID: end.id, ExitCode: end.ExitCode, Signal: orNull(signalName(end.Signal)), Limit: orNull(end.Limit),
		Stdout: end.Stdout, Stderr: end.Stderr, Truncated: end.Truncated,
		DurationMS: end.Duration.Milliseconds(), MaxMemoryBytes: end.MaxMemory,
		Tier: orNull(end.Tier), NotEnforced: append([]string{}, end.NotEnforced...),
		Written: end.relative(end.Summary.Written), Removed: end.relative(end.Summary.Removed),
		Denials: append([]event.Denial{}, end.Summary.Denials...), LeftOut: map[string]int{}, Notes: append([]string{}, end.notes...),
		Connections: append([]event.Connection{}, end.Summary.Connections...),
	}
	for _, list := range []string{"written", "removed", "denials", "connections", "unobserved"} {
		if count := end.Summary.LeftOut[list]; count > 0 {
			r.LeftOut[list] = count
		}
	}
	if end.err != nil {
		r.Error, r.Hint = end.err.Error(), hintOf(end.err)
	}
	return printObjects(&r)
}

func (end outcome) relative(paths []string) []string {
	relative := []string{}
	for _, path := range paths {
		if root := end.spec.Workspace; path != root && hostfs.Within(path, root) {
			path = path[len(root)+1:]
		}
		relative = append(relative, path)
	}
	return relative
}

// printObjects prints a line for each. It also escapes the control characters that JSON lets stand.
func printObjects[T report.Report | audit.Run | doctor.Report](objects ...*T) error {
	out := bufio.NewWriter(os.Stdout)
	for _, object := range objects {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(object); err != nil {
			return err
		}
		for _, r := range text.String() {
			if r < 0x7f || strconv.IsPrint(r) {
				_, _ = out.WriteRune(r) // Flush reports it
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				_, _ = fmt.Fprintf(out, `\u%04x`, unit)
			}
		}
	}
	return out.Flush()
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func signalName(signal unix.Signal) string {
	if name := unix.SignalName(signal); name != "" || signal == 0 {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}
