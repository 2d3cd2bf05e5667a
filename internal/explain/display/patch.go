package display

import (
	"bytes"
	"io"
	"strings"
)

// These are parameters of the terminal's SGR escape sequence.
const (
	bold  = "1"
	red   = "31"
	green = "32"
	cyan  = "36"
)

// A PatchWriter passes a patch in git's format on to a terminal, with its unprintable characters escaped.
// It holds each line back until the line is complete.
type PatchWriter struct {
	To io.Writer
	// Colour turns on the colours that git diff uses.
	Colour bool

	line []byte
	// inHeader is set from a file's "diff" line until its first hunk.
	inHeader bool
}

func (p *PatchWriter) Write(data []byte) (int, error) {
	var out strings.Builder
	for part := range bytes.Lines(data) {
		p.line = append(p.line, part...)
		if line, isComplete := bytes.CutSuffix(p.line, []byte("\n")); isComplete {
			out.WriteString(p.format(string(line)) + "\n")
			p.line = p.line[:0]
		}
	}
	_, err := io.WriteString(p.To, out.String())
	return len(data), err
}

func (p *PatchWriter) format(line string) string {
	if strings.HasPrefix(line, "diff ") {
		p.inHeader = true
	} else if strings.HasPrefix(line, "@@") {
		p.inHeader = false
	}

	// Tabs are harmless, and source code would be unreadable with them escaped.
	parts := strings.Split(line, "\t")
	for i, part := range parts {
		parts[i] = Printable(part)
	}
	escaped := strings.Join(parts, "\t")

	colour := p.colourOf(line)
	if colour == "" {
		return escaped
	}
	return "\x1b[" + colour + "m" + escaped + "\x1b[m"
}

func (p *PatchWriter) colourOf(line string) string {
	switch {
	case !p.Colour:
		return ""
	case p.inHeader:
		return bold
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, "@"):
		return cyan
	}
	return ""
}
