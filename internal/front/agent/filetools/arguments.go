package filetools

import (
	"encoding/json"
	"fmt"
	"strings"

	"cordon/internal/base/jsonfile"
)

// Arguments are the arguments of a tool call, by name. The model chooses them, so they are hostile.
type Arguments map[string]json.RawMessage

// plainText is the name of the only argument of a tool that takes plain text instead of a JSON object.
const plainText = ""

// ParseArguments reads the JSON in which an agent passes a tool's arguments to its hook.
func ParseArguments(raw json.RawMessage) (Arguments, error) {
	var args Arguments
	var text string
	if json.Unmarshal(raw, &text) != nil {
		err := json.Unmarshal(raw, &args)
		return args, err
	}
	// Some agents pass the object as JSON inside a string. Any other string is plain text.
	if json.Unmarshal([]byte(text), &args) != nil {
		args = Arguments{plainText: raw}
	}
	return args, nil
}

// String returns the arguments as JSON.
func (a Arguments) String() string {
	if text, isPlain := a[plainText]; isPlain {
		return string(text)
	}
	return jsonfile.Encode(a)
}

// Text returns an argument that is a string.
func (a Arguments) Text(name string) (text string, isText bool) {
	// Without this check, null would be read as an empty string.
	if !strings.HasPrefix(string(a[name]), `"`) {
		return "", false
	}
	err := json.Unmarshal(a[name], &text)
	return text, err == nil
}

// firstText returns the first of these arguments that is a string.
func (a Arguments) firstText(names []string) (text string, isText bool) {
	for _, name := range names {
		if text, isText := a.Text(name); isText {
			return text, true
		}
	}
	return "", false
}

// SetText sets an argument to a string.
func (a Arguments) SetText(name, text string) { a[name] = json.RawMessage(jsonfile.Encode(text)) }

// texts returns an argument that is a string or a list of strings. A missing argument or an empty string gives none.
func (a Arguments) texts(name string) (texts []string, isList bool, err error) {
	if text, isText := a.Text(name); isText {
		if text == "" {
			return nil, false, nil
		}
		return []string{text}, false, nil
	}
	if raw, exists := a[name]; exists && json.Unmarshal(raw, &texts) != nil {
		return nil, false, fmt.Errorf("cannot read the tool's argument %s", name)
	}
	return texts, texts != nil, nil
}

func (a Arguments) setTexts(name string, texts []string) {
	a[name] = json.RawMessage(jsonfile.Encode(texts))
}
