package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// An Error is a mistake in a policy or a flag.
type Error struct {
	Origin Origin
	Cause  string
	// Hint says what to write instead.
	Hint string
}

func (e *Error) Error() string {
	if e.Origin.Source == "" {
		return e.Cause
	}
	return e.Origin.place() + ": " + e.Cause
}

func mistake(origin Origin, cause, hint string) error {
	return &Error{Origin: origin, Cause: cause, Hint: hint}
}

// reason is an error's text without the operation and the path.
func reason(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// Nearest returns the choice that word is probably a misspelling of, or "".
func Nearest(word string, choices []string) string {
	best, limit := "", 1+len(word)/3
	for _, choice := range choices {
		if len(word) > 2*len(choice)+2 {
			continue
		}
		if d := editDistance(strings.ToLower(word), choice); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

func didYouMean(choice string) string { return fmt.Sprintf("did you mean %q?", choice) }

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
