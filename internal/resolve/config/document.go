package config

import (
	"fmt"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/policies"
)

// A Document is one policy file, or the flags. Each of its values has been checked.
type Document struct {
	// Source names the document for people.
	Source string
	// IsBuiltin is set for a built-in policy, which has no file on the disk.
	IsBuiltin bool
	// Credentials are the [[credential]] tables. Their secrets have not been looked for yet.
	Credentials []policy.Credential
	// Approvals are the [[approval]] tables.
	Approvals []Approval
	// AllowsCommands is where commands.allow is written, or nil. An empty list has no entries, and allows no command.
	AllowsCommands *policy.Origin

	// entries holds the values of each key. A key that takes no list has one.
	entries map[string][]Entry
}

// An Entry is one value of a key.
type Entry struct {
	Value  string
	Origin policy.Origin

	// The parsed value is in the one field that fits the key's type.
	on       bool
	duration time.Duration
	limit    policy.Limit
	host     policy.HostRule
	port     uint16
	watch    policy.Watch
}

// NewDocument returns an empty document.
func NewDocument(source string) *Document {
	return &Document{Source: source, entries: map[string][]Entry{}}
}

// builtinDocument returns the document for the settings of a built-in file.
func builtinDocument(file string, settings policies.Settings) (*Document, error) {
	doc := NewDocument(policy.BuiltinFileOrigin(file).Source)
	doc.IsBuiltin = true
	for _, e := range settings {
		if err := doc.Add(e.Key, e.Value, policy.BuiltinOrigin(e)); err != nil {
			return nil, fmt.Errorf("cordon was built with a broken policy: %w", err)
		}
	}
	return doc, nil
}

// Add checks one value of a key, and stores it.
func (d *Document) Add(name, text string, origin policy.Origin) error {
	k := keyNamed(name)
	if k == nil {
		return policy.Mistake(origin, fmt.Sprintf("unknown key %q", name), "")
	}
	e := Entry{Value: text, Origin: origin}
	if err := checkNoNUL(text, origin); err != nil {
		return err
	}
	if k.value.isList {
		if err := checkNotEmpty(&e); err != nil {
			return err
		}
	}
	if err := k.value.parse(&e); err != nil {
		return err
	}
	d.entries[name] = append(d.entries[name], e)
	return nil
}

// addVariable stores one value of env.set.
func (d *Document) addVariable(name, value string, origin policy.Origin) error {
	if !shell.IsVariableName(name) {
		return policy.Mistake(origin, fmt.Sprintf("%q is not the name of a variable", name),
			"use letters, digits and _")
	}
	origin.Key = KeySet
	return d.Add(KeySet, name+"="+value, origin)
}

// describe stores a line for "cordon trust" to show under a key that takes a list of tables.
func (d *Document) describe(name, description string, origin policy.Origin) {
	d.entries[name] = append(d.entries[name], Entry{Value: description, Origin: origin})
}

// Values returns the text of every value, by key.
func (d *Document) Values() map[string][]string {
	values := map[string][]string{}
	for name, entries := range d.entries {
		for _, e := range entries {
			values[name] = append(values[name], e.Value)
		}
	}
	return values
}
