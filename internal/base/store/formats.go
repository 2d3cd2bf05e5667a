package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
)

// The version of the stored formats, as a number for JSON and as the text that starts a line.
const (
	Version     = 1
	VersionText = "1"
)

// ErrLineFormat is the error for a line that is damaged, or that a later release has written.
var ErrLineFormat = errors.New("it has a line of another format")

// Line returns the version and then each field in Go's quotes, with spaces between them and a newline at the end.
func Line(fields ...string) string {
	line := []byte(VersionText)
	for _, field := range fields {
		line = append(line, ' ')
		line = strconv.AppendQuote(line, field)
	}
	return string(line) + "\n"
}

// ParseLine is the inverse of [Line]. Unless the line has this version and exactly as many fields as are given,
// it returns [ErrLineFormat] and sets none of them.
func ParseLine(line string, fields ...*string) error {
	rest, hasVersion := strings.CutPrefix(strings.TrimSpace(line), VersionText+" ")
	if !hasVersion {
		return ErrLineFormat
	}
	var values []string
	for rest != "" {
		rest = strings.TrimLeft(rest, " ")
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return ErrLineFormat
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked the syntax.
		values = append(values, value)
		rest = rest[len(quoted):]
	}
	if len(values) != len(fields) {
		return ErrLineFormat
	}
	for i, value := range values {
		*fields[i] = value
	}
	return nil
}

// A Header is embedded as the first field of every struct that is stored as JSON.
type Header struct {
	Version int `json:"version"`
}

// NewHeader returns the header of a file that this release writes.
func NewHeader() Header { return Header{Version: Version} }

// CheckVersion fails if the file has a version that this release cannot read.
func (h Header) CheckVersion() error {
	if h.Version != Version {
		return fmt.Errorf("its format is version %d, and this cordon reads version %d", h.Version, Version)
	}
	return nil
}

// A Document is a pointer to a struct that embeds a [Header].
type Document interface{ CheckVersion() error }

// ReadJSON decodes a file of at most limit bytes into doc, and checks its version.
// If the file does not exist, the error matches fs.ErrNotExist.
func ReadJSON(path string, limit int64, doc Document) error {
	text, err := hostfs.Read(path, limit)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), doc); err != nil {
		return err
	}
	return doc.CheckVersion()
}
