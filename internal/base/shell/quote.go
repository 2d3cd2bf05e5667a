package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Quote returns text as one word for bash. Unprintable characters are escaped, so that the result cannot steer the
// terminal on which it is shown.
func Quote(text string) string {
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnprintable) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	// Between $' and ', bash takes the same escapes as a Go string.
	goString := strconv.Quote(text)
	escaped := goString[1 : len(goString)-1]
	return "$'" + strings.ReplaceAll(escaped, "'", `\'`) + "'"
}

func needsQuotes(r rune) bool { return !IsNameRune(r) && !strings.ContainsRune("-./:@%+,=", r) }

func isUnprintable(r rune) bool { return !strconv.IsPrint(r) }
