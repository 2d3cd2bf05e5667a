// Package jsonfile edits another program's JSON file, such as an agent's settings, and keeps every byte that it need
// not change: comments, trailing commas, indentation and line endings.
//
// jsonfile.go parses a file and reads values from it, edit.go changes it, and syntax.go wraps the syntax tree of
// hujson, in which the whitespace and comments around a value are called its "extra".
package jsonfile

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\ufeff"

// A File is a parsed JSON object, with the layout in which it was written.
type File struct {
	root hujson.Value
	// mark is the byte order mark with which the file starts, or "".
	mark string
	// newline is the file's line ending, and indent is one level of its indentation. New values use both.
	newline, indent string
}

// A Path leads to a value. Each step is the key of an object's member, or the decimal index of a list's element.
type Path []string

// String joins the steps with dots, for a message.
func (p Path) String() string { return strings.Join(p, ".") }

// With returns a new path that continues p with more steps.
func (p Path) With(more ...string) Path { return slices.Concat(p, more) }

// Parse parses the text of a file, which must hold an object. A blank file counts as an empty object.
func Parse(text string) (*File, error) {
	f := &File{newline: "\n", indent: "  "}
	if rest, hasMark := strings.CutPrefix(text, byteOrderMark); hasMark {
		f.mark, text = byteOrderMark, rest
	}
	if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	if strings.TrimSpace(text) == "" {
		text = "{}" + f.newline
	}
	if strings.Contains(text[:min(len(text), 4)], "\x00") {
		return nil, errors.New("it is UTF-16, not UTF-8")
	}
	const mostBrackets = 10_000 // The parser recurses without a limit of its own.
	if strings.Contains(text, strings.Repeat("[", mostBrackets)) {
		return nil, errors.New("it is nested too deep")
	}

	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	f.root = root
	top, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it is not a JSON object")
	}
	if len(top.Members) > 0 {
		if indent, onOwnLine := indentOf(top.Members[0].Name.BeforeExtra); onOwnLine {
			f.indent = indent
		}
	}
	return f, nil
}

// Of returns a new file whose object has these members.
func Of[T any](members map[string]T) (*File, error) {
	text, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	return Parse(string(text))
}

// String returns the text of the file.
func (f *File) String() string { return f.mark + string(f.root.Pack()) }

// find returns the value at path, or nil if there is none.
func (f *File) find(path Path) *hujson.Value {
	value := &f.root
	for _, step := range path {
		items := itemsOf(value)
		at := indexOf(items, step)
		if at < 0 {
			return nil
		}
		value = items[at].value
	}
	return value
}

// Get returns the value at path in the form that [Canonical] gives, or "" if there is none.
func (f *File) Get(path Path) string {
	value := f.find(path)
	if value == nil {
		return ""
	}
	return Canonical(standardJSON(value))
}

// Text returns the content of the string at path. For any other value it returns what [File.Get] does.
func (f *File) Text(path Path) string {
	text := f.Get(path)
	_ = json.Unmarshal([]byte(text), &text) // This leaves text as it is unless it is a string.
	return text
}

// Keys returns the keys of the object at path, or the indexes of the list there.
func (f *File) Keys(path Path) []string {
	var keys []string
	for _, item := range itemsOf(f.find(path)) {
		keys = append(keys, item.key)
	}
	return keys
}

// ObjectsWith returns, as standard JSON, each object at or beneath path that has a member named key.
func (f *File) ObjectsWith(path Path, key string) []string {
	top := f.find(path)
	if top == nil {
		return nil
	}
	var objects []string
	for value := range top.All() {
		if isObject(value) && indexOf(itemsOf(value), key) >= 0 {
			objects = append(objects, standardJSON(value))
		}
	}
	return objects
}

// Canonical returns JSON text without whitespace and with sorted keys, so that equal values have equal text.
// It returns text that is not JSON unchanged.
func Canonical(text string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	return Encode(value)
}

// Encode returns a value as compact JSON, without escaping <, > and &. It panics if JSON cannot hold the value.
func Encode[T any](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
