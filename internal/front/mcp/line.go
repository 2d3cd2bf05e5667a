package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// maxLineSize bounds a request, and so the memory that it takes.
const maxLineSize = 16 << 20

// A line is one line of the client's input. If it is too long, only its outline is kept.
type line struct {
	text      []byte
	isTooLong bool
	outline   outline
}

// readLine reads up to the next newline, or to the end of the input. It returns io.EOF if nothing is left.
func readLine(in *bufio.Reader) (line, error) {
	var l line
	size := 0
	for {
		part, err := in.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		size += len(part)
		l.outline.add(part)
		l.isTooLong = size > maxLineSize
		if l.isTooLong {
			l.text = nil
		} else {
			l.text = append(l.text, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && size > 0:
			return l, nil
		default:
			return l, err
		}
	}
}

// An outline is a JSON object with the objects and arrays in it emptied, such as {"params":{},"id":7}.
// It gives the id of a request that is too long to keep or that has a mistake in its parameters. A client needs that
// to tell which call has failed, and many clients put it last.
type outline struct {
	text                []byte
	depth               int
	inString, isEscaped bool
}

func (o *outline) add(part []byte) {
	const maxSize = 4 << 10
	for _, char := range part {
		depthBefore := o.depth
		switch {
		case o.isEscaped:
			o.isEscaped = false
		case o.inString:
			o.isEscaped = char == '\\'
			o.inString = char != '"'
		case char == '"':
			o.inString = true
		case char == '{' || char == '[':
			o.depth++
		case char == '}' || char == ']':
			o.depth--
		}
		if min(depthBefore, o.depth) <= 1 && len(o.text) < maxSize {
			o.text = append(o.text, char)
		}
	}
}

func (o *outline) id() json.RawMessage { return idOf(o.text) }

// idOf returns the id in a JSON object if that is a string or a number, and otherwise nil.
func idOf(text []byte) json.RawMessage {
	var message struct {
		ID json.RawMessage `json:"id"`
	}
	if err := json.Unmarshal(text, &message); err != nil || len(message.ID) == 0 {
		return nil
	}
	if first := message.ID[0]; first == '"' || first == '-' || '0' <= first && first <= '9' {
		return message.ID
	}
	return nil
}
