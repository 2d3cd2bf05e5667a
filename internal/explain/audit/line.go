package audit

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	// version is that of the log's format.
	version = 1

	typeStart = "start"
	typeEnd   = "end"

	// Every line ends with hashPrefix, its hash and hashSuffix. The hash covers all that comes before hashPrefix.
	hashPrefix = `,"hash":"`
	hashSuffix = `"}`
	hashDigits = 2 * sha256.Size

	// maxLine bounds the memory for reading one line. The bounds on a run's lists keep real entries well below it.
	maxLine = 32 << 20
)

// A link identifies an entry in the chain. The zero link comes before the first entry.
type link struct {
	seq  int64
	hash string
}

// A header holds the fields that chain an entry to the one before it. They come first in its line.
type header struct {
	Version int   `json:"version"`
	Seq     int64 `json:"seq"`
	// Prev is the hash of the entry before.
	Prev string `json:"prev"`
	// Torn counts the lines directly before this one that a crash left unfinished.
	Torn int    `json:"torn,omitempty"`
	Type string `json:"type"`
}

// encodeFields returns the members of a struct's JSON object, without the braces around them.
func encodeFields[T header | Start | endEntry](value T) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // so that grep finds a script's > and &
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return buffer.Bytes()[len("{") : buffer.Len()-len("}\n")], nil
}

// encodeLine returns the line of an entry, with its newline, and the entry's link. fields is from [encodeFields].
func encodeLine(h header, fields []byte) ([]byte, link, error) {
	headerFields, err := encodeFields(h)
	if err != nil {
		return nil, link{}, err
	}
	text := fmt.Appendf(nil, "{%s,%s", headerFields, fields)
	hash := hashOf(text)
	return append(text, hashPrefix+hash+hashSuffix+"\n"...), link{h.Seq, hash}, nil
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A line is one line of a log file, without its newline.
type line struct {
	text []byte
	// number counts from 1 in each file.
	number     int
	hasNewline bool
}

// checkHash returns the hash at the end of a line, if it matches the rest of the line.
func (l line) checkHash() (hash string, matches bool) {
	split := max(len(l.text)-len(hashPrefix)-hashDigits-len(hashSuffix), 0)
	hash = hashOf(l.text[:split])
	return hash, string(l.text[split:]) == hashPrefix+hash+hashSuffix
}

// A chainedEntry is the part of an entry that matters to the chain.
type chainedEntry struct {
	header
	hash string
}

// parse reports whether a line is an entry, and exactly as it was written.
func (l line) parse() (entry chainedEntry, isIntact bool) {
	hash, matches := l.checkHash()
	if !matches {
		return entry, false
	}
	entry.hash = hash
	err := json.Unmarshal(l.text, &entry.header)
	return entry, err == nil
}

// eachLine calls visit for every line, including a last one that has no newline. The line's text is valid only until
// visit returns. A line longer than maxLine is cut short.
func eachLine(file io.Reader, visit func(line) error) error {
	reader := bufio.NewReaderSize(file, 64<<10)
	var text []byte
	for number := 1; ; {
		part, err := reader.ReadSlice('\n')
		if len(text) < maxLine {
			text = append(text, part...)
		}
		isAtEnd := errors.Is(err, io.EOF)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue // the line goes on
		case isAtEnd && len(text) == 0:
			return nil
		case err != nil && !isAtEnd:
			return err
		}
		err = visit(line{text: bytes.TrimSuffix(text, []byte("\n")), number: number, hasNewline: !isAtEnd})
		if err != nil {
			return err
		}
		text = text[:0]
		number++
	}
}
