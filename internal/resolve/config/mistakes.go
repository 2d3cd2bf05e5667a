package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
)

// TypographicQuotes are what word processors and chat programs make of straight quotes.
const TypographicQuotes = "“”„‟‘’‚‛«»"

const straightQuotesHint = `write straight quotes, as in read = ["data"]`

// syntaxError words an error of the TOML library. The library has no types for its errors, so the hint, and only the
// hint, is chosen by the library's message.
func syntaxError(source, text string, err error) error {
	parseErr, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return policy.Mistake(policy.FileOrigin(source, 0, ""), err.Error(), "")
	}
	origin := policy.FileOrigin(source, parseErr.Position.Line, "")
	var line string
	if lines := strings.Split(text, "\n"); origin.Line >= 1 && origin.Line <= len(lines) {
		line = lines[origin.Line-1]
	}
	advice := `a policy is TOML, with strings in quotes: read = ["~/data"], timeout = "30s"`
	switch {
	case strings.Contains(parseErr.Message, "UTF-8"):
		advice = "save the file as UTF-8"
	case strings.Contains(parseErr.Message, "already"):
		advice = "write each key and each [table] once, with all its values in one list"
	case strings.ContainsAny(line, TypographicQuotes):
		return policy.Mistake(origin, "a typographic quote does not end a string", straightQuotesHint)
	case strings.Contains(line, "\u00a0"):
		return policy.Mistake(origin, "a no-break space stands where a space belongs", "type the line's spaces again")
	}
	return policy.Mistake(origin, parseErr.Message, advice)
}

func wrongType(origin policy.Origin, value tomlValue, wanted, example string) error {
	found := "a table"
	switch value.(type) {
	case string:
		found = "a string"
	case int64, float64:
		found = "a number"
	case bool:
		found = "true or false"
	case time.Time:
		found = "a date or a time"
	case []tomlValue, []tomlTable:
		found = "a list"
	}
	cause := fmt.Sprintf("%s takes %s, but here is %s", origin.Key, wanted, found)
	return policy.Mistake(origin, cause, "write "+example)
}

// unknownKey reports a key that is not in the table of keys. startsWithTable says whether path[0] is used as a table.
func unknownKey(origin policy.Origin, path []string, startsWithTable bool) error {
	cause := fmt.Sprintf("unknown key %q", strings.Join(path, "."))
	return policy.Mistake(origin, cause, guessKey(path, startsWithTable))
}

// guessKey returns a hint at the key that was probably meant.
func guessKey(path []string, startsWithTable bool) string {
	if list := hint.Nearest(path[0], []string{keyCredential, keyApproval}); list != "" {
		return "did you mean [[" + list + "]]?"
	}
	if table := hint.Nearest(path[0], tableNames()); table != "" && table != path[0] && startsWithTable {
		return fmt.Sprintf("did you mean [%s]?", table)
	}

	// A key is as often in the wrong table as it is misspelt, so only the last parts are compared.
	names := userKeyNames()
	var words []string
	for _, name := range names {
		words = append(words, lastPart(name))
	}
	word := hint.Nearest(path[len(path)-1], words)
	if word == "" {
		return "the keys are " + strings.Join(names, ", ")
	}
	table, _, belongsInTable := strings.Cut(names[slices.Index(words, word)], ".")
	isInRightTable := len(path) == 2 && slices.Contains(names, path[0]+"."+word)
	switch {
	case isInRightTable:
		return hint.DidYouMean(word)
	case belongsInTable:
		return fmt.Sprintf("did you mean %q, under [%s]?", word, table)
	case len(path) > 1:
		return fmt.Sprintf("did you mean %q, above the first [table]?", word)
	}
	return hint.DidYouMean(word)
}

// unknownSubkey reports a key that is not among those of a [[credential]] or an [[approval]].
func unknownSubkey(origin policy.Origin, name string, known []string) error {
	advice := "the keys are " + strings.Join(known, ", ")
	if near := hint.Nearest(name, known); near != "" {
		advice = hint.DidYouMean(near)
	}
	return policy.Mistake(origin, fmt.Sprintf("unknown key %q", origin.Key), advice)
}
