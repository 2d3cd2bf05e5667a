// Package policies holds cordon's built-in policies, and all that cordon knows about systems, secrets, toolchains, git
// and coding agents. The knowledge is written in the TOML files of this directory, whose comments explain each key.
//
// cordon does not parse those files when it starts. "go generate ./policies" turns them into the variables of
// generated.go, which the linker initialises. Run it after every change to a TOML file; a test fails until you do.
// A new key also needs a field, in rules.go, knowledge.go or agents.go. Nothing may change the variables.
package policies

import (
	_ "embed" // for the two text files below
	"slices"

	"cordon/internal/base/glob"
)

// The build tag leaves generated.go out of the generator, which must build even if that file no longer fits the types.
//go:generate go run -tags regenerate ./generate

// AgentNotice is what "cordon agent run" tells the model about its sandbox.
//
//go:embed agents/notice.md
var AgentNotice string

// OpencodePlugin is the source of the plugin that "cordon agent add opencode" installs.
//
//go:embed agents/opencode.js
var OpencodePlugin string

// An Entry is one string of a TOML file, with its place, so that cordon can say where a rule comes from.
// The zero Entry stands for a key that the file does not have.
type Entry struct {
	Value string
	// File is relative to this directory, as in "data/system.toml".
	File string
	// Key is the full dotted key, as in "fs.read".
	Key  string
	Line int
}

// A List holds the strings of one key, in the order in which they are written.
type List []Entry

// Values returns the strings without their places.
func (l List) Values() []string {
	var values []string
	for _, e := range l {
		values = append(values, e.Value)
	}
	return values
}

// First returns the first string, or "" if the list is empty.
func (l List) First() string {
	if len(l) == 0 {
		return ""
	}
	return l[0].Value
}

// Contains reports whether the list has exactly this string.
func (l List) Contains(value string) bool {
	return slices.ContainsFunc(l, func(e Entry) bool { return e.Value == value })
}

// Matches reports whether word fits one of the strings, in which a * stands for any text, slashes included.
func (l List) Matches(word string) bool {
	return slices.ContainsFunc(l, func(e Entry) bool { return glob.Match(e.Value, "*", word) })
}

// Settings are entries under the keys that users write in their own policies. Such keys have no fields here:
// internal/resolve/config checks them against its table of keys.
type Settings []Entry

// A Policy is a built-in policy that "extends" and --policy can name, such as strict.toml.
type Policy struct {
	Name     string
	Settings Settings
}
