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

// QuotePortable returns text as one word for sh, bash, zsh and fish alike. It keeps every byte as it is, so the result
// is for a shell to run, and not for a terminal to show. Agents' settings store such words, so the spelling is fixed.
func QuotePortable(text string) string {
	isPlain := func(r rune) bool { return IsNameRune(r) || strings.ContainsRune("-./", r) }
	if text == "" {
		return "''"
	}
	if strings.TrimFunc(text, isPlain) == "" {
		return text
	}
	var word strings.Builder
	for text != "" {
		// In fish a backslash escapes even between single quotes. So it goes outside them, as a single quote must.
		end := strings.IndexAny(text, `'\`)
		if end < 0 {
			end = len(text)
		}
		if end == 0 {
			end = 1
			word.WriteString(`\` + text[:end])
		} else {
			word.WriteString("'" + text[:end] + "'")
		}
		text = text[end:]
	}
	return word.String()
}

// UnquotePortable is the inverse of [QuotePortable]. Its result means nothing for a word from anywhere else, so a
// caller that is not sure must quote it again and compare.
func UnquotePortable(word string) string {
	var text strings.Builder
	isQuoted := false
	for i := 0; i < len(word); i++ {
		switch {
		case word[i] == '\'':
			isQuoted = !isQuoted
		case word[i] == '\\' && !isQuoted && i+1 < len(word):
			i++
			text.WriteByte(word[i])
		default:
			text.WriteByte(word[i])
		}
	}
	return text.String()
}
