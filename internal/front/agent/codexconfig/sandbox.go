package codexconfig

import (
	"errors"
	"regexp"
	"strings"

	"cordon/internal/base/jsonfile"
)

const (
	// NoSandbox is the name of the mode, and of the profile, in which Codex has no sandbox of its own.
	NoSandbox = "danger-full-access"

	// Two keys choose the sandbox. In one file the profile prevails.
	modeKey    = "sandbox_mode"
	profileKey = "default_permissions"

	// ownComment follows the key where cordon has added it.
	ownComment = " # cordon confines the commands; `cordon agent remove codex` takes this line out"
	// byteOrderMark and a line that begins with schemaMark must stay at the top of the file.
	byteOrderMark = "\ufeff"
	schemaMark    = "#:schema"
)

// A Setting is a key at the top of the file, and its value as that was written, with its quotes.
type Setting struct {
	Key string `json:"key"`
	// Value is empty if the file did not have the key.
	Value string `json:"value"`
}

func (s Setting) uneditableError() error {
	return errors.New("cordon cannot edit " + s.Key + " as it is written there; give it a plain line")
}

// offValue returns the value with which a key switches the sandbox off.
func offValue(key string) string {
	if key == profileKey {
		return `":` + NoSandbox + `"`
	}
	return `"` + NoSandbox + `"`
}

// SandboxIn returns the key by which the values of a config.toml choose the sandbox, or "" if they do not.
// isOff is set if they choose none.
func SandboxIn(values *jsonfile.File) (key string, isOff bool) {
	for _, key := range []string{profileKey, modeKey} {
		if value := values.Get(jsonfile.Path{key}); value != "" {
			return key, value == offValue(key)
		}
	}
	return "", false
}

// HasNoSandbox reports whether the file switches Codex's own sandbox off.
func (c *Config) HasNoSandbox() bool {
	_, isOff := SandboxIn(c.values)
	return isOff
}

// SwitchSandboxOff sets the key that prevails, and returns what that was.
func (c *Config) SwitchSandboxOff() (former Setting, err error) {
	key, _ := SandboxIn(c.values)
	if key == "" {
		key = modeKey
		top := c.top()
		text := c.text[:top] + key + " = " + offValue(key) + ownComment + c.newline() + c.text[top:]
		if c.accept(text, jsonfile.Path{key}, (*Config).HasNoSandbox) {
			return Setting{Key: key}, nil
		}
	}
	for _, line := range c.assignments(key) {
		if c.accept(line.before+line.key+offValue(key)+line.after, jsonfile.Path{key}, (*Config).HasNoSandbox) {
			return Setting{Key: key, Value: line.value}, nil
		}
	}
	return Setting{}, Setting{Key: key}.uneditableError()
}

// RestoreSandbox undoes [Config.SwitchSandboxOff], which has returned former. A value that the user has set since stays.
func (c *Config) RestoreSandbox(former Setting) error {
	key := jsonfile.Path{former.Key}
	isRestored := func(config *Config) bool { return config.values.Get(key) != offValue(former.Key) }
	if isRestored(c) {
		return nil
	}
	for _, line := range c.assignments(former.Key) {
		text := line.before + line.key + former.Value + line.after
		if former.Value == "" {
			// The rest of the line goes too, unless it is a comment of the user's.
			rest := strings.TrimLeft(strings.TrimPrefix(line.after, ownComment), " \t")
			text = line.before + strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
		}
		if c.accept(text, key, isRestored) {
			return nil
		}
	}
	return former.uneditableError()
}

// top returns the first offset at which a line can be inserted.
func (c *Config) top() int {
	rest := strings.TrimPrefix(c.text, byteOrderMark)
	if first, others, isWhole := strings.Cut(rest, "\n"); isWhole && strings.HasPrefix(first, schemaMark) {
		rest = others
	}
	return len(c.text) - len(rest)
}

// An assignment is the text of a file, cut around one key with its equals sign, and that key's value.
type assignment struct{ before, key, value, after string }

// assignments returns all that looks as if it set a key. Some of it may belong to a table, or lie within a string.
func (c *Config) assignments(key string) (found []assignment) {
	pattern := regexp.MustCompile(`(?m)^` + byteOrderMark + `?([ \t]*["']?` + regexp.QuoteMeta(key) +
		`["']?[ \t]*=[ \t]*)("""[^"]*"""|'''[^']*'''|"[^"\n]*"|'[^'\n]*')`)
	for _, at := range pattern.FindAllStringSubmatchIndex(c.text, -1) {
		keyStart, valueStart, valueEnd := at[2], at[4], at[5]
		found = append(found, assignment{
			before: c.text[:keyStart],
			key:    c.text[keyStart:valueStart],
			value:  c.text[valueStart:valueEnd],
			after:  c.text[valueEnd:],
		})
	}
	return found
}
