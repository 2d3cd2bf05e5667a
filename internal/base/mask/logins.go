package mask

import (
	"strings"

	"cordon/internal/base/secret"
)

// scanURLs scans the file of git's credential store, which has a URL with a login on each line.
func scanURLs(text string) []span {
	var spans []span
	for i := skip(text, 0, whitespace); i < len(text); i = skip(text, lineEnd(text, i), whitespace) {
		spans = append(spans, valueSpan("credential", text[i:lineEnd(text, i)], i, ""))
	}
	return spans
}

// scanNetrc scans a .netrc, which is a series of keywords with a value each. It fails at anything else, such as a
// macro or the second word of a password.
func scanNetrc(text string) (spans []span, ok bool) {
	for i := skip(text, 0, whitespace); i < len(text); i = skip(text, i, whitespace) {
		if text[i] == '#' {
			end := lineEnd(text, i)
			spans = append(spans, commentSpans(text, i+1, end, true)...)
			i = end
			continue
		}
		keyword := netrcWord(text, i)
		i += len(keyword)
		if keyword == "default" {
			continue
		}
		i = skip(text, i, whitespace)
		word := netrcWord(text, i)
		value, quote := unquote(word)
		s := valueSpan(keyword, value, i+len(quote), quote)
		i += len(word)
		switch keyword {
		case "machine", "port", "protocol":
			s.isHarmless = s.isHarmless || secret.IsPlainHost(value)
		case "login", "user", "password", "account":
		default:
			return nil, false
		}
		spans = append(spans, s)
	}
	return spans, true
}

// netrcWord returns the word that starts at i. Quotes and backslashes keep spaces in it.
func netrcWord(text string, i int) string {
	start := i
	isQuoted := false
	for ; i < len(text) && (isQuoted || !strings.Contains(whitespace, text[i:i+1])); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"' && (isQuoted || i == start):
			isQuoted = !isQuoted
		}
	}
	return text[start:min(i, len(text))]
}
