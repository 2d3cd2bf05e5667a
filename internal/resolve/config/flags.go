package config

import (
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// A Flag is a command-line flag that stands for a policy key.
type Flag struct {
	// Name has no dashes.
	Name string
	// Usage is the flag's help. A word in backquotes names its value.
	Usage string
	Kind  FlagKind
	// Key is the key that the flag stands for. [AllFlags] fills it in.
	Key string
	// listedLast moves the flag to the end of the help.
	listedLast bool
}

// A FlagKind says whether a flag takes a value, and what happens when it is given again.
type FlagKind uint8

// The kinds of flag.
const (
	Repeated FlagKind = iota // Each value is added to a list.
	Once                     // A second, different value is a mistake.
	Latest                   // The last value counts, so that the flag that a note suggests can simply be appended.
	Switch                   // The flag takes no value, and sets the key to true.
)

// AllFlags returns the flags of all keys, in the order of the help.
func AllFlags() []Flag {
	flags := make([]Flag, 0, len(keys))
	var last []Flag
	for i := range keys {
		flag := keys[i].flag
		flag.Key = keys[i].name
		if flag.listedLast {
			last = append(last, flag)
		} else if flag.Name != "" {
			flags = append(flags, flag)
		}
	}
	return append(flags, last...)
}

// Flags holds the values that were given for [AllFlags]. They are not checked until the layers are read.
//
// The flags that cordon's own code also reads or sets have a field each. A new flag needs none.
type Flags struct {
	Tier, Session, Timeout string
	// Env holds NAME to pass a variable, or NAME=VALUE to set one.
	Env    []string
	Limits map[policy.Resource]string
	// Others holds the values of all other flags, by key. A switch that is on has the value "true".
	Others map[string][]string
}

// Get returns the values of a key's flag.
func (f *Flags) Get(key string) []string {
	var value string
	if field := f.field(key); field != nil {
		value = *field
	} else if resource, isLimit := policy.ResourceOf(key); isLimit {
		value = f.Limits[resource]
	} else if key == KeyPass {
		return f.Env
	} else {
		return f.Others[key]
	}
	if value == "" {
		return nil
	}
	return []string{value}
}

// Set replaces the values of a key's flag. A flag that is not [Repeated] takes one value at most.
func (f *Flags) Set(key string, values ...string) {
	if field := f.field(key); field != nil {
		*field = strings.Join(values, "")
	} else if resource, isLimit := policy.ResourceOf(key); isLimit {
		f.Limits = with(f.Limits, resource, strings.Join(values, ""))
	} else if key == KeyPass {
		f.Env = slices.Clone(values)
	} else {
		f.Others = with(f.Others, key, slices.Clone(values))
	}
}

// field returns the string field that holds a key's flag, or nil if it has none.
func (f *Flags) field(key string) *string {
	switch key {
	case keyTier:
		return &f.Tier
	case KeySession:
		return &f.Session
	case keyTimeout:
		return &f.Timeout
	}
	return nil
}

// with sets one element of a map, which may be nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// document checks the flags' values, and returns them as if they had been written in a file.
func (f *Flags) document() (*Document, error) {
	doc := NewDocument("flags")
	for _, flag := range AllFlags() {
		for _, value := range f.Get(flag.Key) {
			if err := doc.addFlag(flag, value); err != nil {
				return nil, err
			}
		}
	}
	return doc, nil
}

func (d *Document) addFlag(flag Flag, text string) error {
	origin := policy.FlagOrigin(flag.Name, flag.Key)
	if name, value, hasValue := strings.Cut(text, "="); hasValue && flag.Key == KeyPass {
		return d.addVariable(name, value, origin)
	}
	return d.Add(flag.Key, text, origin)
}
