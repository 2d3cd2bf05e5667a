package hint

import (
	"fmt"
	"strings"
)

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

func DidYouMean(choice string) string { return fmt.Sprintf("did you mean %q?", choice) }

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
