package mcp

import (
	"strings"
	"unicode"

	"cordon/internal/base/event"
	"cordon/internal/base/jsonfile"
	"cordon/internal/explain/report"
)

// plainReport applies plain to every text that the script has a say in.
func plainReport(r report.Report) report.Report {
	r.Written, r.Removed = firstFew(r.Written, "written", r.LeftOut), firstFew(r.Removed, "removed", r.LeftOut)
	r.Denials, r.Connections = firstFew(r.Denials, "denials", r.LeftOut), firstFew(r.Connections, "connections", r.LeftOut)
	s := event.Summary{Written: r.Written, Removed: r.Removed, Denials: r.Denials, Connections: r.Connections, Programs: r.Notes}.Map(plain)
	r.Written, r.Removed, r.Denials, r.Connections, r.Notes = s.Written, s.Removed, s.Denials, s.Connections, s.Programs
	r.Stdout, r.Stderr, r.Error = plain(r.Stdout), plain(r.Stderr), plain(r.Error)
	return r
}

// firstFew keeps a list short enough for a model's context.
func firstFew[T string | event.Denial | event.Connection](items []T, name string, leftOut map[string]int) []T {
	const most, room = 50, 8 << 10
	for i, size := 0, 0; i < len(items); i++ {
		if size += len(jsonfile.Encode(items[i])); i == most || size > room {
			leftOut[name] += len(items) - i
			return items[:i]
		}
	}
	return items
}

// plain returns valid UTF-8 with nothing in it that steers a terminal, or that a model reads and a person does not see.
func plain(text string) string {
	const escape, firstTag, lastTag = 0x1b, 0xe0000, 0xe007f
	var out strings.Builder
	runes := []rune(strings.ReplaceAll(text, "\r\n", "\n"))
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == escape && i+1 < len(runes):
			i += sequenceLength(runes[i+1:])
		case r >= 0x90 && r <= 0x9f: // the same in one character
			runes[i] = r - 0x40
			i += sequenceLength(runes[i:]) - 1
		case r == '\r':
			out.WriteByte('\n')
		case r == '\n' || r == '\t' || !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r) && (r < firstTag || r > lastTag):
			out.WriteRune(r)
		}
	}
	return out.String()
}

// sequenceLength measures what follows an escape. One that is not ended stops at the line's end, so that it hides no more.
func sequenceLength(rest []rune) int {
	n, lowestFinal := 0, '0'
	switch {
	case strings.ContainsRune("]PX^_", rest[0]): // a string
		for n++; n < len(rest) && rest[n] != '\n' && rest[n] != 0x1b; n++ {
			if rest[n] == '\a' || rest[n] == 0x9c {
				return n + 1
			}
		}
		return n
	case rest[0] == '[':
		n, lowestFinal = 1, '@'
	}
	for n < len(rest) && rest[n] >= ' ' && rest[n] < lowestFinal {
		n++
	}
	if n < len(rest) && rest[n] >= lowestFinal && rest[n] <= '~' {
		n++
	}
	return n
}
