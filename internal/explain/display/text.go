// Package display makes text safe to show on a terminal, and lays it out.
//
// Much of what cordon prints was chosen by a confined command, such as the names of its files. Printed as it is, such
// text could send escape sequences to the user's terminal, or forge a line of cordon's own. So tables, JSON and patches
// are all written by this package, which escapes every character that is not printable.
package display

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Printable replaces each unprintable character, and each byte of invalid UTF-8, by its escape in Go's syntax.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		isInvalid := r == utf8.RuneError && size == 1
		if strconv.IsPrint(r) && !isInvalid {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// Size writes a number of bytes with one decimal, in kB or a larger decimal unit.
func Size(bytes int64) string {
	const roundsToThousand = 999.95
	size, units := float64(bytes)/1e3, []string{"kB", "MB", "GB", "TB"}
	for size >= roundsToThousand && len(units) > 1 {
		size, units = size/1e3, units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

// A Table is text in aligned columns. Its zero value is an empty table.
type Table struct{ lines []string }

// Row adds a row. A row of one cell is a heading, after which the columns are aligned anew.
// An empty first cell indents the row.
func (t *Table) Row(cells ...string) {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = Printable(cell)
	}
	t.lines = append(t.lines, strings.Join(escaped, "\t")+"\n")
}

// Print writes the table to w.
func (t *Table) Print(w io.Writer) error {
	const padding = 2
	aligned := tabwriter.NewWriter(w, 0, 0, padding, ' ', 0)
	_, err := io.WriteString(aligned, strings.Join(t.lines, ""))
	return errors.Join(err, aligned.Flush())
}
