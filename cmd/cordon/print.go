package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/explain/display"
	"cordon/internal/explain/notes"
)

// message returns one of cordon's own lines for stderr. kind is "note", "error" or "hint".
// The text may quote paths and arguments that a command has chosen, so it is escaped.
func message(kind, text string) string { return "cordon: " + kind + ": " + display.Printable(text) }

func printMessage(kind, text string) { fmt.Fprintln(os.Stderr, message(kind, text)) }

func printNote(text string) { printMessage("note", text) }

// noteLines returns notes as one text, without a newline at its end.
func noteLines(texts []string) string {
	var lines []string
	for _, text := range texts {
		lines = append(lines, message("note", text))
	}
	return strings.Join(lines, "\n")
}

// printNotes prints notes, or with --quiet only the warnings among them.
func (o *options) printNotes(lines []string) {
	for _, note := range lines {
		if !o.quiet || strings.HasPrefix(note, notes.Warning) {
			printNote(note)
		}
	}
}

// printError prints an error and its hint. Errors that were joined by [errors.Join] get a line each.
func printError(err error) {
	// An error from fmt.Errorf with several %w has the same method, but is one line.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, each := range joined.Unwrap() {
			printError(each)
		}
		return
	}
	printMessage("error", err.Error())
	if hint := hintOf(err); hint != "" {
		printMessage("hint", hint)
	}
}

// hintOf returns an error's advice on what to do about it, or "".
func hintOf(err error) string {
	if mistake, ok := errors.AsType[*policy.Error](err); ok {
		return mistake.Hint
	}
	if hinted, ok := errors.AsType[*hint.Error](err); ok {
		return hinted.Hint
	}
	return ""
}

func usageError(cause, hint string) error { return &policy.Error{Cause: cause, Hint: hint} }

// A table is text for stdout, in aligned columns.
type table struct{ text display.Table }

func (t *table) row(cells ...string) { t.text.Row(cells...) }

// lines adds a row for each line of text.
func (t *table) lines(lines []string) {
	for _, line := range lines {
		t.row(line)
	}
}

func (t *table) print() error { return t.text.Print(os.Stdout) }
