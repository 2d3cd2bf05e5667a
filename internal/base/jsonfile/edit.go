package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// A layout says how the items of one container are written.
type layout struct {
	// onOwnLine is set if each item starts a line, after indent.
	onOwnLine bool
	indent    string
}

// Set gives path the value in text, which is JSON. The object or list that is to hold the value must exist.
// In a list, an index past the end appends.
func (f *File) Set(path Path, text string) error {
	parent, key := path[:len(path)-1], path[len(path)-1]
	container := f.find(parent)
	_, err := strconv.Atoi(key)
	isIndex := err == nil
	switch {
	case container == nil, !isIndex && !isObject(container):
		return fmt.Errorf("%s is not an object", parent)
	case isIndex && !isList(container):
		return fmt.Errorf("%s is not a list", parent)
	}

	// The value is laid out like the container's last item, if there is one.
	items := itemsOf(container)
	style := layout{onOwnLine: true, indent: strings.Repeat(f.indent, len(path))}
	if len(items) > 0 {
		style.indent, style.onOwnLine = indentOf(*items[len(items)-1].before)
	}
	value, err := f.parseValue(text, style)
	if err != nil {
		return err
	}
	if at := indexOf(items, key); at >= 0 {
		items[at].value.Value = value.Value
		return nil
	}
	f.appendItem(container, key, value, style)
	return nil
}

// parseValue parses JSON text, after spreading it over indented lines if the layout has such.
func (f *File) parseValue(text string, style layout) (hujson.Value, error) {
	if style.onOwnLine {
		var spread bytes.Buffer
		if err := json.Indent(&spread, []byte(text), style.indent, f.indent); err != nil {
			return hujson.Value{}, err
		}
		text = strings.ReplaceAll(spread.String(), "\n", f.newline)
	}
	return hujson.Parse([]byte(text))
}

// appendItem adds an item at the end of an object or a list. For a list, key is ignored.
func (f *File) appendItem(container *hujson.Value, key string, value hujson.Value, style layout) {
	items := itemsOf(container)
	closing := beforeClosing(container)

	// Comments before the closing bracket belong to the item that they follow, so the new item goes after them.
	comments, space := cutSpace(*closing)
	var before hujson.Extra
	switch {
	case style.onOwnLine:
		before = hujson.Extra(comments + f.newline + style.indent)
	case hasLineComment(comments):
		before = hujson.Extra(comments + f.newline)
	default:
		before = hujson.Extra(comments + " ")
	}
	if len(items) == 0 && !strings.Contains(space, "\n") {
		// The closing bracket of {} or [] moves to a line of its own, one level further out than the item.
		space = f.newline + strings.TrimPrefix(style.indent, f.indent)
	}
	*closing = hujson.Extra(space)
	if len(items) > 0 && items[len(items)-1].hasTrailingComma() {
		value.AfterExtra = hujson.Extra{} // The new last item gets a trailing comma too.
	}

	switch c := container.Value.(type) {
	case *hujson.Object:
		name := hujson.Value{BeforeExtra: before, Value: hujson.String(key)}
		value.BeforeExtra = hujson.Extra(" ")
		c.Members = append(c.Members, hujson.ObjectMember{Name: name, Value: value})
	case *hujson.Array:
		value.BeforeExtra = before
		c.Elements = append(c.Elements, value)
	}
}

// Remove removes the value at path, if there is one. It keeps the comments in front of it.
func (f *File) Remove(path Path) {
	container := f.find(path[:len(path)-1])
	items := itemsOf(container)
	at := indexOf(items, path[len(path)-1])
	if at < 0 {
		return
	}
	removed, isLast := items[at], at == len(items)-1

	// following is the whitespace and the comments that come after the removed item.
	following := beforeClosing(container)
	if !isLast {
		following = items[at+1].before
	}
	if isLast && at > 0 {
		makeLast(items[at-1], removed.hasTrailingComma(), following)
	}

	comments, _ := cutSpace(*removed.before)
	if hasLineComment(comments) && !bytes.ContainsRune(*following, '\n') {
		comments += f.newline
	}
	*following = append(hujson.Extra(comments), *following...)
	if len(items) == 1 && len(bytes.TrimSpace(*following)) == 0 {
		*following = nil // The container is now empty, and is written as {} or [].
	}

	switch c := container.Value.(type) {
	case *hujson.Object:
		c.Members = slices.Delete(c.Members, at, at+1)
	case *hujson.Array:
		c.Elements = slices.Delete(c.Elements, at, at+1)
	}
}

// makeLast prepares an item for becoming the last in its container, with or without a trailing comma. Without one,
// what stood between the item and its comma moves to closing, in front of the closing bracket.
func makeLast(last item, withComma bool, closing *hujson.Extra) {
	after := append(hujson.Extra{}, last.value.AfterExtra...)
	if withComma {
		last.value.AfterExtra = after
		return
	}
	last.value.AfterExtra = nil
	*closing = append(after, *closing...)
}
