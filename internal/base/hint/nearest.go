package hint

import (
	"fmt"
	"strings"
)

// Nearest returns the choice of which word is most probably a misspelling, or "" if none is close. Of equally close
// choices it returns the first. It ignores the case of word, and expects the choices in lower case.
func Nearest(word string, choices []string) string {
	best := ""
	mostEdits := 1 + len(word)/3
	for _, choice := range choices {
		if len(word) > 2*len(choice)+2 {
			continue // The word is too long to be close, and comparing a huge one would be slow.
		}
		if edits := editDistance(strings.ToLower(word), choice); edits <= mostEdits {
			best = choice
			mostEdits = edits - 1
		}
	}
	return best
}

// DidYouMean returns the advice that proposes choice.
func DidYouMean(choice string) string { return fmt.Sprintf("did you mean %q?", choice) }

// editDistance returns the Levenshtein distance: how many bytes must be inserted, deleted or replaced to turn a
// into b.
func editDistance(a, b string) int {
	// After i rounds, previous[j] is the distance from a[:i] to b[:j].
	previous, current := make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		current[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			insert, remove := current[j]+1, previous[j+1]+1
			current[j+1] = min(replace, insert, remove)
		}
		previous, current = current, previous
	}
	return previous[len(b)]
}
