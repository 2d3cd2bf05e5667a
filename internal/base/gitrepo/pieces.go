package gitrepo

import "strings"

type pieceKind int

const (
	headerPiece pieceKind = iota
	valuePiece
	commentPiece
	// invalidPiece is text that git would refuse.
	invalidPiece
)

// A piece is a part of a config file that can hold a credential.
type piece struct {
	kind pieceKind
	// raw is the piece as it is spelled in the file, from the offset start on. For a setting it is only the value.
	raw   string
	start int
	// entry is the setting. A header has only its Section and Subsection, and other pieces have nothing.
	entry Entry
}

// text returns what the piece says, without quotes and escapes.
func (p piece) text() string {
	switch p.kind {
	case headerPiece:
		return p.entry.Subsection
	case valuePiece:
		return p.entry.Value
	default:
		return p.raw
	}
}

// splitConfig returns the pieces of a config file. Unlike [ParseConfig], it goes on after a line that git would refuse.
func splitConfig(text string) (pieces []piece) {
	var header Entry
	isDamaged := false
	rest := strings.TrimPrefix(text, "\ufeff")
	for {
		rest = strings.TrimLeft(rest, blanks+"\n")
		if rest == "" {
			return pieces
		}
		p := firstPiece(rest, header)
		// A word alone after an invalid line may be more of that line's value.
		mayBeFragment := isDamaged && p.kind == valuePiece && strings.Trim(p.entry.Value, "=") == ""
		if p.kind == invalidPiece || mayBeFragment || strings.Contains(p.raw, "\x00") {
			p = piece{kind: invalidPiece, raw: continuedLine(rest)}
			isDamaged = true
		}
		if p.kind == headerPiece {
			header = p.entry
		}
		length := p.start + len(p.raw)
		p.start += len(text) - len(rest)
		pieces = append(pieces, p)
		rest = rest[length:]
	}
}

// firstPiece returns the piece with which text starts, in the section that has the given header.
func firstPiece(text string, header Entry) piece {
	switch text[0] {
	case '#', ';':
		line, _, _ := strings.Cut(text, "\n")
		return piece{kind: commentPiece, raw: strings.TrimRight(line, blanks)}
	case '[':
		section, subsection, rest, ok := cutHeader(text[1:])
		if !ok {
			return piece{kind: invalidPiece}
		}
		entry := Entry{Section: section, Subsection: subsection}
		return piece{kind: headerPiece, raw: text[:len(text)-len(rest)], entry: entry}
	}
	setting := strings.TrimRight(text[:settingLength(text)], blanks)
	entry := header
	if _, ok := cutEntry(strings.ReplaceAll(setting, "\r\n", "\n"), &entry); !ok {
		return piece{kind: invalidPiece}
	}
	_, raw, _ := strings.Cut(setting, "=")
	raw = strings.TrimLeft(raw, blanks)
	return piece{kind: valuePiece, raw: raw, start: len(setting) - len(raw), entry: entry}
}

// settingLength returns the length of the setting with which text starts, without its comment.
func settingLength(text string) int {
	inQuotes := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !inQuotes && (c == '#' || c == ';'):
			return i
		case c == '"':
			inQuotes = !inQuotes
		case strings.HasPrefix(text[i:], "\\\r\n"):
			i += 2
		case c == '\\':
			i++
		}
	}
	return len(text)
}

// continuedLine returns the first line of text, with those that a backslash joins to it.
func continuedLine(text string) string {
	length := 0
	for line := range strings.Lines(text) {
		length += len(line)
		if !strings.HasSuffix(strings.TrimRight(line, "\r\n"), `\`) {
			break
		}
	}
	return strings.TrimRight(text[:length], "\r\n")
}

// spell returns what to write in place of p.raw so that the piece says text. It has as many lines as p.raw.
func (p piece) spell(text string) string {
	var lineEnds []string
	for line := range strings.Lines(p.raw) {
		if strings.HasSuffix(line, "\r\n") {
			lineEnds = append(lineEnds, "\r\n")
		} else if strings.HasSuffix(line, "\n") {
			lineEnds = append(lineEnds, "\n")
		}
	}
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text)
	switch p.kind {
	case headerPiece:
		return p.raw[:strings.IndexAny(p.raw, blanks+".")] + ` "` + escaped + `"]`
	case valuePiece:
		if escaped != text || strings.ContainsAny(text, "#;\t\r") || strings.TrimSpace(text) != text {
			escaped = `"` + escaped + `"`
		}
		return strings.Join(append([]string{""}, lineEnds...), `\`) + escaped
	default:
		return text + strings.Join(lineEnds, "")
	}
}

// respell returns text with the pieces whose indexes are in spellings replaced.
func respell(text string, pieces []piece, spellings map[int]string) string {
	var out strings.Builder
	done := 0
	for i, p := range pieces {
		if spelling, ok := spellings[i]; ok {
			out.WriteString(text[done:p.start])
			out.WriteString(spelling)
			done = p.start + len(p.raw)
		}
	}
	out.WriteString(text[done:])
	return out.String()
}
