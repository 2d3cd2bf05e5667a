package config

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/policy"
)

// maxNesting bounds lists, inline tables and dotted keys, on which the TOML library recurses without a limit.
// A valid policy stays well below it.
const maxNesting = 8

// A position holds the line of one key or table header, and the line of each string in the key's value.
type position struct {
	line        int
	stringLines []int
}

// findPositions does two things that the TOML library cannot. It finds the position of every key, in the order of the
// library's own list of keys, and it refuses deep nesting. It leaves all other syntax to the library.
func findPositions(source, text string) ([]position, error) {
	var (
		positions []position
		line      = 1
		depth     int  // the number of open brackets and braces
		dots      int  // the number of dots in the current key
		inValue   bool // whether the text is on the right of an equals sign
	)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\n':
			line++
			dots, inValue = 0, depth > 0
		case '#':
			for i+1 < len(text) && text[i+1] != '\n' {
				i++
			}
		case '"', '\'':
			if inValue && len(positions) > 0 {
				last := &positions[len(positions)-1]
				last.stringLines = append(last.stringLines, line)
			}
			end := endOfString(text, i)
			line += strings.Count(text[i:end], "\n")
			i = end - 1
		case '=':
			positions = append(positions, position{line: line})
			dots, inValue = 0, true
		case '[', '{':
			if isHeader := !inValue && depth == 0; isHeader {
				positions = append(positions, position{line: line})
			}
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case ',':
			dots = 0
		default:
			r, _ := utf8.DecodeRuneInString(text[i:])
			if r >= utf8.RuneSelf && strings.ContainsRune(TypographicQuotes, r) {
				cause := fmt.Sprintf("typographic quote %c", r)
				return nil, policy.Mistake(policy.FileOrigin(source, line, ""), cause, straightQuotesHint)
			}
		}
		if depth > maxNesting || dots >= maxNesting {
			return nil, policy.Mistake(policy.FileOrigin(source, line, ""),
				fmt.Sprintf("nested more than %d levels deep", maxNesting),
				`a value is a string in quotes or one list of them, as in read = ["a", "b"]`)
		}
	}
	return positions, nil
}

// endOfString returns the index after the string that opens at start.
// A string that is never closed ends where the TOML library will report the mistake.
func endOfString(text string, start int) int {
	quote := text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(text[i:], quote):
			end := i + len(quote)
			for len(quote) == 3 && end < len(text) && text[end] == quote[0] {
				end++ // A multi-line string may end in quotes of its own.
			}
			return end
		}
	}
	return len(text)
}
