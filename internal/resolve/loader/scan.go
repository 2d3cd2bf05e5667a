package loader

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cordon/internal/base/policy"
)

// maxNesting bounds lists, inline tables and dotted keys, on which the TOML
// library recurses without a limit. No valid policy goes deeper than three.
const maxNesting = 8

// A mark is the line of one key or table header, and of each string after it.
type mark struct {
	line    int
	strings []int
}

// scan does what the TOML library cannot: it finds the line of every key and
// list item, in the order of the library's own list of keys, and refuses deep
// nesting. It leaves all other syntax to the library.
func scan(source, text string) ([]mark, error) {
	var marks []mark
	line, depth, dots, inValue := 1, 0, 0, false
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
			if inValue && len(marks) > 0 {
				last := &marks[len(marks)-1]
				last.strings = append(last.strings, line)
			}
			end := endOfString(text, i)
			line += strings.Count(text[i:end], "\n")
			i = end - 1
		case '=':
			marks = append(marks, mark{line: line})
			dots, inValue = 0, true
		case '[', '{':
			if !inValue && depth == 0 {
				marks = append(marks, mark{line: line})
			}
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case ',':
			dots = 0
		default:
			if r, _ := utf8.DecodeRuneInString(text[i:]); r >= utf8.RuneSelf && strings.ContainsRune(typographicQuotes, r) {
				return nil, policy.Mistake(policy.Origin{Kind: policy.FromFile, Source: source, Line: line}, fmt.Sprintf("typographic quote %c", r), straightQuotes)
			}
		}
		if depth > maxNesting || dots >= maxNesting {
			return nil, policy.Mistake(policy.Origin{Kind: policy.FromFile, Source: source, Line: line}, fmt.Sprintf("nested more than %d levels deep", maxNesting),
				`a value is a string in quotes or one list of them, as in read = ["a", "b"]`)
		}
	}
	return marks, nil
}

const (
	typographicQuotes = "“”„‟‘’‚‛«»"
	straightQuotes    = `write straight quotes, as in read = ["data"]`
)

// endOfString returns the index after the string that opens at start. One that
// is not closed ends where the library will report it.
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
				end++ // a long string may end in quotes of its own
			}
			return end
		}
	}
	return len(text)
}
