package jsonfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// An item is a member of an object or an element of a list, so that one piece of code can handle both.
type item struct {
	// key is the member's name or the element's index.
	key string
	// before is the whitespace and the comments in front of the item.
	before *hujson.Extra
	value  *hujson.Value
}

// hasTrailingComma reports whether a comma follows an item that is the last in its container.
// hujson records that as an AfterExtra which is not nil, even if it is empty.
func (i item) hasTrailingComma() bool { return i.value.AfterExtra != nil }

func isObject(value *hujson.Value) bool { return value != nil && value.Value.Kind() == '{' }

func isList(value *hujson.Value) bool { return value != nil && value.Value.Kind() == '[' }

// itemsOf returns the items of an object or a list. Any other value has none, and container may be nil.
func itemsOf(container *hujson.Value) []item {
	if container == nil {
		return nil
	}
	var items []item
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			member := &c.Members[i]
			name, _ := member.Name.Value.(hujson.Literal) // The parser accepts only a string as a name.
			items = append(items, item{key: name.String(), before: &member.Name.BeforeExtra, value: &member.Value})
		}
	case *hujson.Array:
		for i := range c.Elements {
			element := &c.Elements[i]
			items = append(items, item{key: strconv.Itoa(i), before: &element.BeforeExtra, value: element})
		}
	}
	return items
}

// indexOf returns the position of the item with this key, or -1. If a key is repeated the last one counts, as it
// does for the agents that read the file.
func indexOf(items []item, key string) int {
	for i, item := range slices.Backward(items) {
		if item.key == key {
			return i
		}
	}
	return -1
}

// beforeClosing returns the whitespace and the comments in front of the closing bracket of an object or a list.
func beforeClosing(container *hujson.Value) *hujson.Extra {
	if list, ok := container.Value.(*hujson.Array); ok {
		return &list.AfterExtra
	}
	object, _ := container.Value.(*hujson.Object)
	return &object.AfterExtra
}

// cutSpace splits extra into everything up to the end of its last comment, and the whitespace after that.
func cutSpace(extra hujson.Extra) (comments, space string) {
	comments = strings.TrimRight(string(extra), " \t\r\n")
	return comments, string(extra[len(comments):])
}

// hasLineComment reports whether comments may end in a // comment, which would swallow the rest of its line.
func hasLineComment(comments string) bool { return strings.Contains(comments, "//") }

// indentOf takes what is in front of an item. It returns the item's indentation, and reports whether the item starts
// a line.
func indentOf(before hujson.Extra) (indent string, onOwnLine bool) {
	_, space := cutSpace(before)
	lastNewline := strings.LastIndexByte(space, '\n')
	return space[lastNewline+1:], lastNewline >= 0
}

// standardJSON returns the text of a value without its comments and trailing commas.
func standardJSON(value *hujson.Value) string {
	standard := value.Clone()
	standard.Standardize()
	return string(standard.Pack())
}
