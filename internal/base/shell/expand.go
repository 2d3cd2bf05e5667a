package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown replaces each part of a word that only a running shell can work out, such as a command substitution.
// It is a NUL byte, which no real argument can hold.
const Unknown = "\x00"

// IsKnown reports whether a word has no [Unknown] part.
func IsKnown(word string) bool { return !strings.Contains(word, Unknown) }

// A Guess lets [Walk] fill in a plain $NAME and a leading ~, and leave wildcards and braces as they are written.
// It takes no account of branches, loops or functions, so the result may be wrong: use it to explain, never to decide.
type Guess struct {
	// Home is what ~ stands for.
	Home string
	// Getenv returns the value that the script inherits for a variable, or "" if that is not known.
	Getenv func(name string) string
	// Budget pays for the bytes of each word, since a short script can double a variable again and again.
	// Once it is spent, all words are unknown.
	Budget *Budget
}

// A Budget is an amount of work that is left, in bytes.
type Budget int

// Spend takes cost from the budget, and reports whether there was that much. After one failure, all calls fail.
func (b *Budget) Spend(cost int) bool {
	*b -= Budget(cost)
	return *b >= 0
}

// An expander turns the words of one script into text.
//
// The parser's sister package, expand, cannot do this job. It needs a value for everything, where a rule on commands
// must see which parts of a word are open. The tests check that the two agree on the words that are known.
type expander struct {
	// guess is nil if only certain text is wanted.
	guess *Guess
	// assigned holds the variables that the script has set so far. It stays empty without a guess.
	assigned map[string]string
}

func newExpander(guess *Guess) *expander {
	return &expander{guess: guess, assigned: map[string]string{}}
}

func (e *expander) isGuessing() bool { return e.guess != nil }

// assign records NAME=value. value is nil for an empty one, and for an array.
func (e *expander) assign(name string, value *syntax.Word) {
	if e.isGuessing() {
		e.assigned[name] = e.word(value)
	}
}

func (e *expander) assignUnknown(name string) { e.assign(name, nil) }

func (e *expander) isAssigned(name string) bool {
	_, found := e.assigned[name]
	return found
}

func (e *expander) words(words []*syntax.Word) []string {
	var texts []string
	for _, word := range words {
		texts = append(texts, e.word(word))
	}
	return texts
}

// word returns one text for a word, even where the shell would split it into several.
func (e *expander) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	if !e.isGuessing() {
		// SplitBraces makes {a,b} a part of its own, which is then unknown. It gets a copy, because syntax.Walk
		// panics on such a part.
		split := &syntax.Word{Parts: slices.Clone(word.Parts)}
		syntax.SplitBraces(split)
		return e.parts(split.Parts, false)
	}
	text := e.parts(word.Parts, false)
	if _, startsUnquoted := word.Parts[0].(*syntax.Lit); startsUnquoted {
		return ExpandHome(text, e.guess.Home)
	}
	return text
}

func (e *expander) parts(parts []syntax.WordPart, inDoubleQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		piece := Unknown
		switch p := part.(type) {
		case *syntax.Lit:
			piece = e.literal(p.Value, inDoubleQuotes)
		case *syntax.DblQuoted:
			piece = e.parts(p.Parts, true)
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				return Unknown // shells differ on the escapes in $'...'
			}
			piece = p.Value
		case *syntax.ParamExp:
			piece = e.variable(p)
		}
		if e.isGuessing() && !e.guess.Budget.Spend(len(piece)) {
			return Unknown
		}
		text.WriteString(piece)
	}
	return text.String()
}

// literal removes the backslashes that escape a character. Without a guess, it also replaces the characters that the
// shell would expand.
func (e *expander) literal(literal string, inDoubleQuotes bool) string {
	var text strings.Builder
	for i := 0; i < len(literal); i++ {
		switch {
		case startsEscape(literal[i:], inDoubleQuotes):
			i++
			text.WriteByte(literal[i])
		case !inDoubleQuotes && !e.isGuessing() && isWildcardOrTilde(literal, i):
			text.WriteString(Unknown)
		default:
			text.WriteByte(literal[i])
		}
	}
	return text.String()
}

// startsEscape reports whether text starts with a backslash that escapes the next character. Between double quotes,
// a backslash does that only to a dollar sign, a backquote, a double quote and another backslash.
func startsEscape(text string, inDoubleQuotes bool) bool {
	if len(text) < 2 || text[0] != '\\' {
		return false
	}
	return !inDoubleQuotes || strings.IndexByte("$`\"\\", text[1]) >= 0
}

// isWildcardOrTilde reports whether the shell may expand the character at i in unquoted text.
func isWildcardOrTilde(literal string, i int) bool {
	switch literal[i] {
	case '*', '?':
		return true
	case '[':
		return literal != "[" // by itself it is the test command
	case '~':
		return i == 0 || literal[i-1] == '='
	}
	return false
}

// variable returns the value of $NAME or ${NAME}. Any other form is unknown, and so is an empty value.
func (e *expander) variable(p *syntax.ParamExp) string {
	hasModifier := p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil
	if !e.isGuessing() || p.Param == nil || hasModifier {
		return Unknown
	}
	value, isAssigned := e.assigned[p.Param.Value]
	if !isAssigned {
		value = e.guess.Getenv(p.Param.Value)
	}
	if value == "" || !IsKnown(value) {
		return Unknown
	}
	return value
}

// ExpandHome replaces the ~ in "~" and "~/PATH" by home. It returns any other text unchanged.
func ExpandHome(text, home string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		return home + text[1:]
	}
	return text
}
