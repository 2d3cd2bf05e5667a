package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
)

// cordon's own lines go to stderr, start with "cordon: ", and end without a
// period. They quote paths and arguments, so all of them pass through printable.

func line(kind, text string) string { return "cordon: " + kind + ": " + printable(text) }

func printLine(kind, text string) { fmt.Fprintln(os.Stderr, line(kind, text)) }

func (o *options) printNotes(lines []string) {
	for _, note := range lines {
		if !o.quiet || strings.HasPrefix(note, notes.Warning) {
			printLine("note", note)
		}
	}
}

func printError(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		for _, each := range joined.Unwrap() {
			printError(each)
		}
		return
	}
	printLine("error", err.Error())
	if hint := hintOf(err); hint != "" {
		printLine("hint", hint)
	}
}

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

// printable escapes whatever could steer a terminal or forge a line.
func printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// A table is text for stdout, in aligned columns. A row of one cell is a heading.
type table struct{ rows [][]string }

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	t.rows = append(t.rows, cells)
}

func (t *table) print() error {
	var text strings.Builder
	for _, cells := range t.rows {
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := out.Write([]byte(text.String()))
	return errors.Join(err, out.Flush())
}
