package display

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSONLines writes each object as one line of JSON.
func JSONLines[T any](w io.Writer, objects ...*T) error {
	out := bufio.NewWriter(w)
	for _, object := range objects {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(object); err != nil {
			return err
		}
		if _, err := out.WriteString(escapeJSON(text.String())); err != nil {
			return err
		}
	}
	return out.Flush()
}

// escapeJSON escapes the unprintable characters that encoding/json leaves alone, which are DEL and those beyond ASCII.
func escapeJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < unicode.MaxASCII || strconv.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
