package mask

import (
	"strings"

	"cordon/internal/base/secret"
)

// commentSpans returns the span that hides text[start:end], which is a comment less its sign, or none if it is prose.
func commentSpans(text string, start, end int, isNearSecret bool) []span {
	start = skip(text[:end], start, blanks)
	comment := strings.TrimRight(text[start:end], whitespace)
	if comment == Marker || secret.IsProse(comment, isNearSecret) {
		return nil
	}
	return []span{{Setting: Setting{CommentKey, comment}, start: start, end: start + len(comment), placeholder: Marker}}
}

// unquote returns what lies between the quotes of raw, or raw itself if it has none.
func unquote(raw string) (value, quote string) {
	if len(raw) >= 2 && isQuote(raw[0]) && raw[len(raw)-1] == raw[0] {
		return raw[1 : len(raw)-1], raw[:1]
	}
	return raw, ""
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// isMadeOf reports whether text is not empty, and has only ASCII letters, digits and these signs.
func isMadeOf(text, signs string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isWordRune(r, signs) })
}

func isWordRune(r rune, signs string) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(signs, r)
}

// wordAt returns the ASCII letters, digits and signs that start at i.
func wordAt(text string, i int, signs string) string {
	end := i
	for end < len(text) && isWordRune(rune(text[end]), signs) {
		end++
	}
	return text[i:end]
}
