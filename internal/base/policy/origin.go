package policy

import (
	"strconv"
	"strings"
)

// An Origin says where a setting comes from.
type Origin struct {
	// Source is a file, a flag, or the name of something that cordon does itself.
	Source string
	Line   int
	Key    string
}

func (o Origin) String() string {
	if o.Key == "" {
		return o.Place()
	}
	return o.Key + ", " + o.Place()
}

// IsBuiltin reports whether the setting is from one of cordon's own files.
func (o Origin) IsBuiltin() bool { return strings.HasPrefix(o.Source, BuiltinSource) }

func (o Origin) Place() string {
	if o.Line == 0 {
		return o.Source
	}
	return o.Source + ":" + strconv.Itoa(o.Line)
}

// IsFlag reports whether the setting is from a flag.
func (o Origin) IsFlag() bool { return strings.HasPrefix(o.Source, "--") }

// IsUsers reports whether the user wrote the setting, in a policy file or as a flag.
func (o Origin) IsUsers() bool { return o.Line > 0 && !o.IsBuiltin() || o.IsFlag() }
