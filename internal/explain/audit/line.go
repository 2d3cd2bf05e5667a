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
	version = 1
	// maxLine is well above what the caps on a run's lists let an entry grow to.
	maxLine = 32 << 20

	typeStart, typeEnd = "start", "end"
	// Every line ends with its hash, which covers all that stands before hashField.
	hashField  = `,"hash":"`
	hashSuffix = len(hashField) + 2*sha256.Size + len(`"}`)
)

// A link is an entry's place in the chain.
type link struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// A header is what every entry has.
type header struct {
	link
	Version int    `json:"version"`
	Prev    string `json:"prev"`
	// Torn counts the lines directly before this one that a crash left unfinished.
	Torn int    `json:"torn"`
	Type string `json:"type"`
	ID   string `json:"id"`
}

// seal makes the line that follows last. own holds the entry's own fields.
func seal(last link, torn int, kind string, own []byte) ([]byte, link) {
	line := fmt.Appendf(make([]byte, 0, len(own)+256), `{"version":%d,"seq":%d,"prev":"%s",`, version, last.Seq+1, last.Hash)
	if torn > 0 {
		line = fmt.Appendf(line, `"torn":%d,`, torn)
	}
	line = append(append(line, `"type":"`+kind+`"`...), own...)
	next := link{last.Seq + 1, hashOf(line)}
	return append(line, hashField+next.Hash+"\"}\n"...), next
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A line is one of a file's, without its newline.
type line struct {
	text     []byte
	number   int
	finished bool
}

// sealed reports whether a line is as it was written.
func (l line) sealed() bool {
	covered := l.text[:max(len(l.text)-hashSuffix, 0)]
	return string(l.text[len(covered):]) == hashField+hashOf(covered)+`"}`
}

func (l line) unseal() (h header, intact bool) {
	intact = l.sealed() && json.Unmarshal(l.text, &h) == nil
	return h, intact
}

// eachLine visits every line. The text lasts until visit returns; that of an endless line is cut.
func eachLine(file io.Reader, visit func(line) error) error {
	reader := bufio.NewReaderSize(file, 64<<10)
	for l := (line{}); ; {
		part, err := reader.ReadSlice('\n')
		if len(l.text) < maxLine {
			l.text = append(l.text, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (!errors.Is(err, io.EOF) || len(l.text) == 0):
			return ignoring(io.EOF, err)
		}
		l.text, l.number, l.finished = bytes.TrimSuffix(l.text, []byte("\n")), l.number+1, err == nil
		if err := visit(l); err != nil {
			return err
		}
		l.text = l.text[:0]
	}
}

func ignoring(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
