package config

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// GrantingFlags returns the flags whose values "cordon allow" can store, in the order of the help.
func GrantingFlags() []Flag {
	return slices.DeleteFunc(AllFlags(), func(flag Flag) bool { return !keyNamed(flag.Key).grantable })
}

// NewGrantLayer returns an empty layer for stored grants.
func NewGrantLayer() *Layer {
	return &Layer{Document: NewDocument("stored grants"), Dir: "/", Syntax: GrantSyntax}
}

// AddGrant checks a stored grant, and adds it to the document.
func (d *Document) AddGrant(g policy.Grant, origin policy.Origin) error {
	k := keyNamed(string(g.Key))
	if k == nil || !k.grantable {
		return policy.Mistake(origin, fmt.Sprintf("%q cannot be stored as a grant", g.Key), "put it in a policy file")
	}
	if g.Key == policy.GrantSetEnv {
		name, value, _ := strings.Cut(g.Value, "=")
		return d.addVariable(name, value, origin)
	}
	return d.Add(k.name, g.Value, origin)
}

// WithGrants returns the layers with that of the stored grants above the files, and beneath --policy and the flags.
// The flags must be the last layer.
func WithGrants(layers []*Layer, grants *Layer) []*Layer {
	at := slices.IndexFunc(layers, func(l *Layer) bool { return l.isFromPolicyFlag || l.Syntax == FlagSyntax })
	return slices.Insert(layers, at, grants)
}
