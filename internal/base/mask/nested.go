package mask

import (
	"encoding/json"
	"strings"

	"cordon/internal/base/secret"
)

// A nestedScanner scans JSON and Terraform's variables. It masks each string and number on its own, so that lists and
// maps keep their types. The key of a value in a map is the keys that lead to it, joined by dots.
type nestedScanner struct {
	extentFinder
	spans []span
	// key is that of the next value, and parents holds those of the lists and maps that are open.
	key     string
	parents []string
	// numbers counts the numbers since the last key.
	numbers int
}

// scanNested fails at anything that is not a key, a literal value, punctuation or a comment.
func scanNested(text string) (spans []span, ok bool) {
	s := nestedScanner{extentFinder: extentFinder{text, 20 * MaxSize}}
	for i := skip(text, 0, whitespace); i < len(text); i = skip(text, i, whitespace) {
		i, ok = s.scanToken(i)
		if !ok || s.budget <= 0 {
			return nil, false
		}
	}
	return s.spans, true
}

func (s *nestedScanner) scanToken(i int) (end int, ok bool) {
	rest := s.text[i:]
	switch {
	case rest[0] == '#' || strings.HasPrefix(rest, "//"):
		end = lineEnd(s.text, i)
		s.spans = append(s.spans, commentSpans(s.text, skip(s.text, i, "#/"), end, s.isNearSecret())...)
		return end, true
	case strings.HasPrefix(rest, "/*"):
		end = s.search(i+len("/*"), "*/")
		s.spans = append(s.spans, commentSpans(s.text, i+len("/*"), end, s.isNearSecret())...)
		return end + len("*/"), end < len(s.text)
	case strings.HasPrefix(rest, "<<"):
		end = s.heredocEnd(i)
		s.addUnquoted(i, end)
		return end, end > i
	case rest[0] == '{' || rest[0] == '[':
		s.parents = append(s.parents, s.key)
		return i + 1, true
	case (rest[0] == '}' || rest[0] == ']') && len(s.parents) > 0:
		s.key = s.parents[len(s.parents)-1]
		s.parents = s.parents[:len(s.parents)-1]
		return i + 1, true
	case rest[0] == ',':
		return i + 1, true
	}
	return s.scanWord(i)
}

func (s *nestedScanner) isNearSecret() bool {
	s.budget -= len(s.key)
	return secret.SuggestsSecret(s.key) || len(s.spans) > 0 && !s.spans[len(s.spans)-1].isHarmless
}

// scanWord scans a key with its separator, or a value.
func (s *nestedScanner) scanWord(start int) (end int, ok bool) {
	raw := wordAt(s.text, start, "_-+.")
	if s.text[start] == '"' {
		raw = stringAt(s.text, start)
	}
	if raw == "" {
		return 0, false
	}
	end = start + len(raw)
	word, quote := unquote(raw)
	if next := skip(s.text, end, whitespace); next < len(s.text) && (s.text[next] == '=' || s.text[next] == ':') {
		s.setKey(word, start+len(quote))
		return next + 1, true
	}
	s.budget -= len(s.key)
	if quote != "" {
		s.spans = append(s.spans, valueSpan(s.keyOfValue(), word, start+1, quote))
		return end, true
	}
	s.addUnquoted(start, end)
	return end, json.Valid([]byte(raw))
}

// setKey notes the key of the values that follow. A map may have secrets for keys, which are hidden like values.
func (s *nestedScanner) setKey(key string, start int) {
	if !isPlainKey(key) {
		setting := Setting{UnparsedKey, key}
		s.spans = append(s.spans, span{Setting: setting, start: start, end: start + len(key), placeholder: Marker})
		// With this word in their key, the values that follow are hidden too.
		key = "(secret)"
	}
	if len(s.parents) > 0 && s.parents[len(s.parents)-1] != "" {
		key = s.parents[len(s.parents)-1] + "." + key
	}
	s.key, s.numbers = key, 0
	s.budget -= len(key)
}

func (s *nestedScanner) keyOfValue() string {
	if s.key == "" {
		return UnparsedKey
	}
	return s.key
}

// addUnquoted adds a number, a boolean or a here-document, whose placeholder is a string.
func (s *nestedScanner) addUnquoted(start, end int) {
	v := valueSpan(s.keyOfValue(), s.text[start:end], start, "")
	v.quote = `"`
	v.placeholder = v.quote + plainPlaceholder + v.quote
	// A long list of small numbers may be the bytes of a key.
	const mostNumbers = 8
	s.numbers++
	v.isHarmless = v.isHarmless && s.numbers <= mostNumbers
	s.spans = append(s.spans, v)
}

// stringAt returns the string in double quotes that starts at start, or nothing if it does not end in its line.
func stringAt(text string, start int) string {
	for i := start + 1; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[start : i+1]
		}
	}
	return ""
}
