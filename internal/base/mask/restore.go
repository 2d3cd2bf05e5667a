package mask

import (
	"slices"
	"strings"
)

// Restore takes the earlier text of a file, and a later one that may come from a masked copy. It returns the latter
// with the earlier values in place of their placeholders. isWhole is false if the result lacks something that the
// earlier text hid, unless that was plainly given a new value.
func Restore(f Format, earlier, text string) (restored string, isWhole bool) {
	if text == Copy(f, earlier, Options{}).Text {
		return earlier, true
	}
	earlier, oldSpans, isClosed := scan(f, earlier)
	decoded, spans, _ := scan(f, text)
	before, after := bySlot(oldSpans), bySlot(spans)

	var out strings.Builder
	copied, isWhole := 0, !isClosed
	position := map[slot]int{}
	for _, s := range spans {
		at := slot{s.Key, s.isLive}
		index := position[at]
		position[at]++
		if len(before[at]) != len(after[at]) || !s.standsFor(before[at][index]) {
			continue
		}
		// Only their order tells the values of one key apart, and that may have changed.
		isWhole = isWhole && len(before[at]) == 1
		// A formatter may have chosen quotes that suit the placeholder, and not the value.
		start, end := s.withQuotes(decoded)
		oldStart, oldEnd := before[at][index].withQuotes(earlier)
		out.WriteString(decoded[copied:start] + earlier[oldStart:oldEnd])
		copied = end
	}
	restored = text
	if copied > 0 {
		restored = out.String() + decoded[copied:]
	}
	return restored, isWhole && Supersedes(f, earlier, restored)
}

// Supersedes reports whether text has everything that the earlier text hid, or else a real value for the same key.
func Supersedes(f Format, earlier, text string) bool {
	_, oldSpans, _ := scan(f, earlier)
	_, spans, _ := scan(f, text)
	before, after := bySlot(oldSpans), bySlot(spans)
	isKept := map[Setting]bool{}
	for _, s := range spans {
		isKept[s.Setting] = true
	}
	return !slices.ContainsFunc(oldSpans, func(old span) bool {
		at := slot{old.Key, old.isLive}
		isSetAnew := old.isLive && len(before[at]) == 1 && len(after[at]) == 1 &&
			after[at][0].Value != "" && CountPlaceholders(after[at][0].Value) == 0
		return !old.isHarmless && !isKept[old.Setting] && !isSetAnew
	})
}

// A slot is what the spans of two versions of a file are matched by.
type slot struct {
	key    string
	isLive bool
}

func bySlot(spans []span) map[slot][]span {
	slots := map[slot][]span{}
	for _, s := range spans {
		at := slot{s.Key, s.isLive}
		slots[at] = append(slots[at], s)
	}
	return slots
}

// standsFor reports whether s is a placeholder that a masked copy may have for old. One that was edited is not.
func (s span) standsFor(old span) bool {
	if old.Value == "" || CountPlaceholders(old.Value) > 0 || CountPlaceholders(s.Value) == 0 {
		return false
	}
	placeholder, _ := unquote(old.placeholder)
	isToken := len(s.Value) == tokenLength && startsToken(s.Value)
	return s.Value == placeholder || s.Value == plainPlaceholder || isToken
}

// withQuotes returns the extent of s in text, with the quotes around it.
func (s span) withQuotes(text string) (start, end int) {
	if s.start > 0 && s.end < len(text) && isQuote(text[s.end]) && text[s.start-1] == text[s.end] {
		return s.start - 1, s.end + 1
	}
	return s.start, s.end
}
