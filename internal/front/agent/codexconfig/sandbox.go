package codexconfig

import (
	"errors"
	"regexp"
	"strings"

	"cordon/internal/base/jsonfile"
)

const (
	// SandboxKey is the key that chooses Codex's own sandbox.
	SandboxKey = "sandbox_mode"
	// NoSandbox is its value that switches the sandbox off.
	NoSandbox = "danger-full-access"

	// ownComment follows the key where cordon has added it.
	ownComment = " # cordon confines the commands; `cordon agent remove codex` takes this line out"
	// byteOrderMark and a line that begins with schemaMark must stay at the top of the file.
	byteOrderMark = "\ufeff"
	schemaMark    = "#:schema"
)

var errSandboxKey = errors.New("cordon cannot edit " + SandboxKey + " as it is written there; give it a plain line")

// HasNoSandbox reports whether the file switches Codex's own sandbox off.
func (c *Config) HasNoSandbox() bool { return c.values.Text(jsonfile.Path{SandboxKey}) == NoSandbox }

// SwitchSandboxOff sets the key. It returns the former value as it was written, with its quotes, or "" if it had none.
func (c *Config) SwitchSandboxOff() (former string, err error) {
	const value = `"` + NoSandbox + `"`
	key := jsonfile.Path{SandboxKey}
	if c.values.Get(key) == "" {
		top := c.top()
		text := c.text[:top] + SandboxKey + " = " + value + ownComment + c.newline() + c.text[top:]
		if c.accept(text, key, (*Config).HasNoSandbox) {
			return "", nil
		}
	}
	for _, line := range c.sandboxLines() {
		if c.accept(line.before+line.key+value+line.after, key, (*Config).HasNoSandbox) {
			return line.value, nil
		}
	}
	return "", errSandboxKey
}

// RestoreSandbox undoes [Config.SwitchSandboxOff], which has returned former. A value that the user has set since stays.
func (c *Config) RestoreSandbox(former string) error {
	if !c.HasNoSandbox() {
		return nil
	}
	hasSandbox := func(edited *Config) bool { return !edited.HasNoSandbox() }
	for _, line := range c.sandboxLines() {
		text := line.before + line.key + former + line.after
		if former == "" {
			// The rest of the line goes too, unless it is a comment of the user's.
			rest := strings.TrimLeft(strings.TrimPrefix(line.after, ownComment), " \t")
			text = line.before + strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
		}
		if c.accept(text, jsonfile.Path{SandboxKey}, hasSandbox) {
			return nil
		}
	}
	return errSandboxKey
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

// sandboxLines returns all that looks as if it set the key. Some of it may belong to a table, or lie within a string.
func (c *Config) sandboxLines() (found []assignment) {
	pattern := regexp.MustCompile(`(?m)^` + byteOrderMark + `?([ \t]*["']?` + SandboxKey + `["']?[ \t]*=[ \t]*)` +
		`("""[^"]*"""|'''[^']*'''|"[^"\n]*"|'[^'\n]*')`)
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
