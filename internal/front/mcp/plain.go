package mcp

import (
	"strings"
	"unicode"

	"cordon/internal/base/event"
	"cordon/internal/base/jsonfile"
	"cordon/internal/explain/report"
)

// plainReport prepares a result for a model. It shortens the lists, and applies [plain] to every text that the script
// can influence.
func plainReport(r report.Report) report.Report {
	lists := event.Summary{
		Written:     firstFew(r.Written, "written", r.LeftOut),
		Removed:     firstFew(r.Removed, "removed", r.LeftOut),
		Denials:     firstFew(r.Denials, "denials", r.LeftOut),
		Connections: firstFew(r.Connections, "connections", r.LeftOut),
		// A Summary has no notes. They travel in this field, so that they are treated like the other lists.
		Programs: r.Notes,
	}.Map(plain)
	r.Written = lists.Written
	r.Removed = lists.Removed
	r.Denials = lists.Denials
	r.Connections = lists.Connections
	r.Notes = lists.Programs
	r.Stdout = plain(r.Stdout)
	r.Stderr = plain(r.Stderr)
	r.Error = plain(r.Error)
	return r
}

// firstFew keeps a list short enough for a model's context. It counts what it drops in leftOut[name].
func firstFew[T string | event.Denial | event.Connection](items []T, name string, leftOut map[string]int) []T {
	const maxItems, maxBytes = 50, 8 << 10
	size := 0
	for i, item := range items {
		size += len(jsonfile.Encode(item))
		if i == maxItems || size > maxBytes {
			leftOut[name] += len(items) - i
			return items[:i]
		}
	}
	return items
}

const (
	escape = 0x1b
	// stringTerminator is the one-character form of ESC \.
	stringTerminator = 0x9c
)

// plain returns text as valid UTF-8, without terminal escape sequences and without the characters that a model reads
// but a person does not see.
func plain(text string) string {
	var out strings.Builder
	runes := []rune(strings.ReplaceAll(text, "\r\n", "\n"))
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == escape && i+1 < len(runes):
			i += sequenceLength(runes[i+1:])
		case r >= 0x90 && r <= 0x9f:
			// Each of these C1 controls is short for ESC and the character that is 0x40 below it.
			runes[i] = r - 0x40
			i += sequenceLength(runes[i:]) - 1
		case r == '\r':
			out.WriteByte('\n')
		case r == '\n', r == '\t', !isInvisible(r):
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isInvisible is true of control characters, of those that change the direction of text, and of Unicode's tag
// characters, which can spell out a hidden message.
func isInvisible(r rune) bool {
	isTag := r >= 0xe0000 && r <= 0xe007f
	return isTag || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// sequenceLength returns how much of rest, which follows an ESC, belongs to the escape sequence, as in ECMA-48.
func sequenceLength(rest []rune) int {
	if strings.ContainsRune("]PX^_", rest[0]) {
		return controlStringLength(rest)
	}
	n := 0
	lowestFinal := '0'
	if rest[0] == '[' {
		// A CSI sequence has parameters, such as digits, before its final character.
		n = 1
		lowestFinal = '@'
	}
	for n < len(rest) && rest[n] >= ' ' && rest[n] < lowestFinal {
		n++
	}
	if n < len(rest) && rest[n] >= lowestFinal && rest[n] <= '~' {
		n++
	}
	return n
}

// controlStringLength measures a sequence that carries a string, such as a window title. One without a terminator
// stops at the end of the line, so that it cannot hide the rest of the output.
func controlStringLength(rest []rune) int {
	for n := 1; n < len(rest); n++ {
		switch rest[n] {
		case '\n', escape:
			return n
		case '\a', stringTerminator:
			return n + 1
		}
	}
	return len(rest)
}
