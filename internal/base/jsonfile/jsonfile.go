// Package jsonfile edits another program's JSON, comments allowed, and keeps every byte that it need not change.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const byteOrderMark = "\ufeff"

// A File is a JSON object.
type File struct {
	root hujson.Value
	// mark, newline and indent are how the file is written.
	mark, newline, indent string
}

// A Path leads to a value by keys, and by numbers in a list.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// With returns a longer path.
func (p Path) With(more ...string) Path { return slices.Concat(p, more) }

// Parse reads a file. One with no value in it is an empty object.
func Parse(text string) (*File, error) {
	const mostBrackets = 10_000 // the parser recurses without a limit
	f := &File{newline: "\n", indent: "  "}
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		f.mark, text = byteOrderMark, rest
	}
	if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	if strings.TrimSpace(text) == "" {
		text = "{}" + f.newline
	}
	switch {
	case strings.Contains(text[:min(len(text), 4)], "\x00"):
		return nil, errors.New("it is UTF-16, not UTF-8")
	case strings.Contains(text, strings.Repeat("[", mostBrackets)):
		return nil, errors.New("it is nested too deep")
	}
	var err error
	if f.root, err = hujson.Parse([]byte(text)); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, isObject := f.root.Value.(*hujson.Object)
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

// Of returns the file that holds these values.
func Of[T any](values map[string]T) (*File, error) {
	text, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	return Parse(string(text))
}

func (f *File) String() string { return f.mark + string(f.root.Pack()) }

// find returns nil if there is no such value. Of equal keys the last counts, as it does for the agents.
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

// Get returns a value as compact JSON with sorted keys, or "" if there is none.
func (f *File) Get(path Path) string {
	value := f.find(path)
	if value == nil {
		return ""
	}
	plain := value.Clone()
	plain.Standardize()
	return Canonical(string(plain.Pack()))
}

// Text returns a string's content, or what Get does for any other value.
func (f *File) Text(path Path) string {
	text := f.Get(path)
	_ = json.Unmarshal([]byte(text), &text) // which leaves any other as it is
	return text
}

// Keys lists the steps that lead on from a value.
func (f *File) Keys(path Path) (keys []string) {
	for _, item := range itemsOf(f.find(path)) {
		keys = append(keys, item.key)
	}
	return keys
}

// ObjectsWith returns, as plain JSON, each object at or beneath path that has a member named key.
func (f *File) ObjectsWith(path Path, key string) (objects []string) {
	top := f.find(path)
	if top == nil {
		return nil
	}
	for value := range top.All() {
		if value.Value.Kind() == '{' && indexOf(itemsOf(value), key) >= 0 {
			plain := value.Clone()
			plain.Standardize()
			objects = append(objects, string(plain.Pack()))
		}
	}
	return objects
}

// Canonical returns valid JSON compact, with sorted keys.
func Canonical(text string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	return Encode(value)
}

// Encode returns a value as compact JSON. It must be one that JSON can hold.
func Encode[T any](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Set gives path a value, in JSON. Its container must exist; in a list, a number past the end appends.
func (f *File) Set(path Path, text string) error {
	within, key := path[:len(path)-1], path[len(path)-1]
	container := f.find(within)
	_, numberErr := strconv.Atoi(key)
	switch {
	case container == nil || numberErr != nil && container.Value.Kind() != '{':
		return fmt.Errorf("%s is not an object", within)
	case numberErr == nil && container.Value.Kind() != '[':
		return fmt.Errorf("%s is not a list", within)
	}
	items, lead := itemsOf(container), " "
	indent, onOwnLine := strings.Repeat(f.indent, len(path)), true
	if len(items) > 0 {
		indent, onOwnLine = indentOf(*items[len(items)-1].before)
	}
	if onOwnLine {
		var spread bytes.Buffer
		if err := json.Indent(&spread, []byte(text), indent, f.indent); err != nil {
			return err
		}
		lead, text = f.newline+indent, strings.ReplaceAll(spread.String(), "\n", f.newline)
	}
	value, err := hujson.Parse([]byte(text))
	if err != nil {
		return err
	}
	if at := indexOf(items, key); at >= 0 {
		items[at].value.Value = value.Value
		return nil
	}

	// A comment at the end stays with the item that it follows.
	end := endOf(container)
	comment, space := cutSpace(*end)
	if lead = comment + lead; strings.Contains(comment, "//") && !onOwnLine {
		lead = comment + f.newline
	}
	if len(items) == 0 && !strings.Contains(space, "\n") {
		space = f.newline + strings.TrimPrefix(indent, f.indent)
	}
	if *end = hujson.Extra(space); len(items) > 0 && items[len(items)-1].value.AfterExtra != nil {
		value.AfterExtra = hujson.Extra{} // which stands for a trailing comma
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		value.BeforeExtra = hujson.Extra(" ")
		c.Members = append(c.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: hujson.Extra(lead), Value: hujson.String(key)}, Value: value})
	case *hujson.Array:
		value.BeforeExtra = hujson.Extra(lead)
		c.Elements = append(c.Elements, value)
	}
	return nil
}

// Remove takes a value away, if it is there, and keeps the comments before it.
func (f *File) Remove(path Path) {
	container := f.find(path[:len(path)-1])
	items := itemsOf(container)
	at := indexOf(items, path[len(path)-1])
	if at < 0 {
		return
	}
	next := endOf(container)
	if at+1 < len(items) {
		next = items[at+1].before
	}
	if at > 0 && at+1 == len(items) { // the new last item has a trailing comma if this is not nil
		last := &items[at-1].value.AfterExtra
		if *last = append(hujson.Extra{}, *last...); items[at].value.AfterExtra == nil {
			*next, *last = append(*last, *next...), nil
		}
	}
	comment, _ := cutSpace(*items[at].before)
	if strings.Contains(comment, "//") && !bytes.ContainsAny(*next, "\n") {
		comment += f.newline
	}
	if *next = append(hujson.Extra(comment), *next...); len(items) == 1 && len(bytes.TrimSpace(*next)) == 0 {
		*next = nil
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		c.Members = slices.Delete(c.Members, at, at+1)
	case *hujson.Array:
		c.Elements = slices.Delete(c.Elements, at, at+1)
	}
}

// An item is a member of an object or an element of a list.
type item struct {
	key    string
	before *hujson.Extra
	value  *hujson.Value
}

func itemsOf(container *hujson.Value) (items []item) {
	if container == nil {
		return nil
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			name, _ := c.Members[i].Name.Value.(hujson.Literal) // the parser takes no other
			items = append(items, item{name.String(), &c.Members[i].Name.BeforeExtra, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i := range c.Elements {
			items = append(items, item{strconv.Itoa(i), &c.Elements[i].BeforeExtra, &c.Elements[i]})
		}
	}
	return items
}

func indexOf(items []item, key string) int {
	for i, item := range slices.Backward(items) {
		if item.key == key {
			return i
		}
	}
	return -1
}

// endOf returns what stands before the closing bracket.
func endOf(container *hujson.Value) *hujson.Extra {
	if list, ok := container.Value.(*hujson.Array); ok {
		return &list.AfterExtra
	}
	object, _ := container.Value.(*hujson.Object)
	return &object.AfterExtra
}

func cutSpace(extra hujson.Extra) (comment, space string) {
	comment = strings.TrimRight(string(extra), " \t\r\n")
	return comment, string(extra[len(comment):])
}

func indentOf(before hujson.Extra) (indent string, onOwnLine bool) {
	_, space := cutSpace(before)
	at := strings.LastIndexByte(space, '\n')
	return space[at+1:], at >= 0
}
